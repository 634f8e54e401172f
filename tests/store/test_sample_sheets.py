import random

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bigexpr import InputError, journal
from bigexpr.formats.tables import read_table
from bigexpr.inputs.annotation import gene_symbols
from bigexpr.inputs.sheets import join_sheet
from tests.cohorts import join_genes


def join(names, **columns):
    with journal.recording() as told:
        joined = join_sheet(pd.DataFrame(index=names), pd.DataFrame(columns), "sheet.tsv")
    assert list(joined.index) == names
    return joined, told


@given(st.lists(st.text("ab01", min_size=3, max_size=6), min_size=3, unique=True), st.randoms())
def test_rows_are_joined_by_id_and_both_leftovers_are_listed(ids, rng):
    names, listed = ids[1:], rng.sample(ids[:-1], len(ids) - 1)
    joined, told = join(names, label=[f"of {id_}" for id_ in listed], tube=listed)
    assert list(joined["label"]) == [*(f"of {name}" for name in names[:-1]), ""]
    assert [change.names for change in told.changes] == [(ids[0],), (ids[-1],)]


@pytest.mark.parametrize(
    ("name", "id_"),
    [
        ("TCGA-A7-A0CE-11", "TCGA-A7-A0CE-11A-21R-A089-07"),
        ("TCGA-A7-A0CE-11A-21R-A089-07", "TCGA-A7-A0CE-11"),
        ("TCGA.A7.A0CE.11A", "tcga-a7-a0ce-11"),
        ("TCGA-A7-A0CE-01", "TCGA-A7-A0CE"),
        ("GTEX-1117F-0226-SM-5GZZ7", "GTEX-1117F"),
        ("X01005", "01005"),
        ("12 b-3", "X12.b.3"),
    ],
)
def test_other_spellings_match_and_are_said(name, id_):
    joined, told = join([name], label=["no", "yes"], barcode=["TCGA-A7-A0CF-11", id_])
    assert list(joined["label"]) == ["yes"]
    assert repr(id_) in told.notes[0]


@pytest.mark.parametrize(
    ("names", "id_"),
    [
        (["TCGA-A7-A0CE-01"], "TCGA-A7-A0CE-11A"),
        (["TCGA-A7-A0CE-01A"], "TCGA-A7-A0CE-01B"),
        (["GTEX-1117F-0226"], "GTEX-1117"),
        (["a-1", "a_1"], "a.1"),
        (["S1"], "S10"),
    ],
)
def test_near_misses_stop_with_examples_from_both_sides(names, id_):
    with pytest.raises(InputError, match=f"{names[0]}.*{id_}"):
        join(names, sample=[id_], label=["x"])


def test_a_patients_label_never_reaches_both_tumour_and_normal():
    patients = ["TCGA-AA-0001", "TCGA-AA-0002", "TCGA-AA-0003"]
    names = [f"{patient}-{kind}" for patient in patients for kind in ("01", "11")][:-1]
    joined, told = join(names, patient=patients, label=["LumA", "normal", "Basal"])
    assert list(joined["label"]) == ["LumA", "", "", "", "Basal"]
    assert told.changes[0].names == tuple(names[1:4])


def test_a_column_of_samples_beats_a_column_of_patients_that_matches_more():
    names = ["TCGA-AA-0001-01", "TCGA-AA-0001-06"]
    joined, _ = join(names, patient=["TCGA-AA-0001"], tube=[names[0]], label=["primary"])
    assert list(joined["label"]) == ["primary", ""]


def test_row_numbers_are_not_taken_for_numeric_ids():
    columns = {"n": ["1", "2", "3"], "label": ["c", "a", "b"]}
    joined, _ = join(["1", "2", "3"], **columns, sample_id=["3", "1", "7"])
    assert list(joined["label"]) == ["a", "", "c"]
    joined, _ = join(["1", "2", "3"], id=columns["n"], label=list("cab"), sample=list("312"))
    assert list(joined["label"]) == ["a", "b", "c"]
    with pytest.raises(InputError, match="both 'n' and 'tube'"):
        join(["1", "2", "3"], **columns, tube=["3", "1", "2"])


def test_rows_that_disagree_leave_only_those_cells_blank():
    joined, told = join(["b", "a"], sample=["a", "a", "b"], label=list("xxy"), run=list("123"))
    assert joined.to_numpy().tolist() == [["y", "3"], ["x", ""]]
    assert told.changes[0].names == ("a",)


def test_a_sheet_without_a_header_is_refused():
    with pytest.raises(InputError, match="column names"):
        join(["a", "b"], a=["b"], tumor=["normal"])


def test_a_new_sheet_replaces_stored_columns_but_spares_sources_that_it_does_not_cover():
    stored = pd.DataFrame({"source": ["old", "new", "new"], "label": list("xyz")}, list("abc"))
    joined = join_sheet(stored, pd.DataFrame({"sample": ["b"], "label": ["w"]}), "sheet.tsv")
    assert list(joined["label"]) == ["x", "w", ""]


@pytest.mark.parametrize(
    ("table", "symbols"),
    [
        ({"id": ["ENSG00000000002.9", "ENSG00000000001.1"], "gene": ["B", "A"]}, ["A", "B"]),
        ({"Gene name": ["A", "NA"], "Gene": ["ENSG00000000001", "ENSG00000000002"]}, ["A", ""]),
        ({"x": ["ENSG00000000001", "ENSG00000000002.1_PAR_Y"], "symbol": ["A", "B"]}, ["A", ""]),
    ],
)
def test_gene_tables_join_whatever_the_version_and_column_names(table, symbols):
    genes = pd.DataFrame(index=["ENSG00000000001.1", "ENSG00000000002.2"])
    joined = join_genes(genes, pd.DataFrame(table), "genes.tsv")
    assert list(joined["symbol"]) == symbols
    assert list(gene_symbols(joined)) == ["A", symbols[1] or "ENSG00000000002.2"]


def test_unusable_gene_tables_are_refused():
    genes = pd.DataFrame(index=["a"])
    with pytest.raises(InputError, match=r"'a'.*'b'"):
        join_genes(genes, pd.DataFrame({"id": ["b"], "symbol": ["B"]}), "genes.tsv")
    with pytest.raises(InputError, match="none holds annotation"):
        join_genes(genes, pd.DataFrame({"id": ["a"], "length": ["9"]}), "genes.tsv")


def test_the_xena_side_files_work_as_they_are(public_data):
    phenotypes = public_data / "xena" / "TcgaTargetGTEX_phenotype.txt.gz"
    expected = pd.read_csv(phenotypes, sep="\t", encoding="latin1", index_col=0).fillna("")
    names = random.Random(0).sample(list(expected.index), 19_109)
    joined = join_sheet(pd.DataFrame(index=names), read_table(phenotypes), "phenotypes")
    assert list(joined["_sample_type"]) == list(expected.loc[names, "_sample_type"])

    probemap = public_data / "xena" / "gencode.v23.annotation.gene.probemap.gz"
    expected = pd.read_csv(probemap, sep="\t", index_col=0)[::-1]
    genes = join_genes(expected[[]], read_table(probemap), "probemap")
    assert list(genes["symbol"]) == list(expected["gene"])


def test_the_microarray_annotation_keeps_its_gaps(public_data):
    table = read_table(public_data / "hgu95av2" / "probes.tsv")
    genes = join_genes(pd.DataFrame(index=table["probe"][::-1]), table, "probes.tsv")
    assert (genes["entrez_id"] == "").sum() == 1165
    assert genes.loc["1000_at"].to_dict() == {"symbol": "MAPK3", "entrez_id": "5595"}
