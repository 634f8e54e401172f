"""Gene ids of every kind, and the human gene table."""

import gzip

import numpy as np
import pandas as pd
import pytest

from bigexpr import InputError
from bigexpr.formats.tables import read_table
from bigexpr.inputs import human
from bigexpr.inputs.annotation import gene_symbols
from bigexpr.inputs.gene_matching import match_genes
from bigexpr.inputs.gene_names import annotated
from bigexpr.inputs.loading import Reading, load_matrix
from bigexpr.inputs.probes import line_up
from tests.cohorts import join_genes

KINDS = {
    "symbols": ["TP53", "CEMIP", "HLA-DRA", "SEPTIN9"],
    "old symbols": ["TP53", "KIAA1199", "HLA.DRA", "SEPT9"],
    "Entrez": ["7157", "57214", "3122", "10801"],
    "Ensembl": ["ENSG00000141510.9", "ENSG00000103888.2", "ENSG00000204287", "ENSG00000184640.1"],
    "DepMap": ["TP53 (7157)", "CEMIP (57214)", "HLA-DRA (3122)", "SEPTIN9 (10801)"],
    "compound": [
        "TP53..7157.",
        "ENSG00000103888.2_CEMIP",
        "MSTRG.7|HLA-DRA",
        "SEPT9:ENSG00000184640",
    ],
}


def ids(names):
    return pd.DataFrame(index=pd.Index(list(map(str, names)), dtype=object))


@pytest.mark.parametrize("offered", KINDS)
@pytest.mark.parametrize("wanted", KINDS)
def test_any_kind_of_id_matches_any_other(wanted, offered):
    for genes in (ids(KINDS[wanted]), annotated(ids(KINDS[wanted]))):
        assert list(match_genes(genes, ids(KINDS[offered][::-1]))) == [3, 2, 1, 0]


def test_results_show_symbols_and_a_gene_table_comes_first():
    for kind in ("Entrez", "Ensembl", "DepMap"):
        assert list(gene_symbols(ids(KINDS[kind]))) == KINDS["symbols"]
    given = ids(KINDS["Ensembl"][:2]).assign(symbol=["p53", ""])
    assert list(gene_symbols(given)) == list(annotated(given)["symbol"]) == ["p53", "CEMIP"]


@pytest.mark.parametrize(
    ("kind", "route"),
    [("Entrez", "by Entrez id"), ("symbols", "by symbol"), ("Ensembl", "by Ensembl id")],
)
def test_the_key_that_matched_is_the_one_that_is_named(kind, route, told):
    match_genes(ids(["a_at"]).assign(symbol="TP53", entrez_id="7157"), ids(KINDS[kind]))
    assert told.notes == [f"1 gene matched {route}, as {KINDS[kind][0]!r} to 'a_at'."]


def test_frozen_genes_and_matching_ids_never_open_the_table(monkeypatch):
    frozen = annotated(ids(KINDS["Ensembl"]))
    for reader in ("column", "rows"):
        monkeypatch.setattr(human, reader, None)
    for kind in ("symbols", "old symbols", "DepMap"):
        assert list(match_genes(frozen, ids([*KINDS[kind], "MYC"]))) == [0, 1, 2, 3]
    assert list(gene_symbols(annotated(frozen))) == KINDS["symbols"]
    assert list(match_genes(frozen[[]], ids(["ENSG00000136997", *KINDS["Ensembl"][1:]]))) == [
        -1,
        1,
        2,
        3,
    ]


def test_mice_and_placeholders_are_not_human():
    mice, placeholders = ids(["Trp53", "Cemip", "Myc", "Septin9"]), ids(f"V{n}" for n in range(99))
    for kind in KINDS.values():
        assert (match_genes(ids(kind), mice) < 0).all()
        assert (match_genes(mice, ids(kind)) < 0).all()
    assert not annotated(placeholders).to_numpy().any()


def test_an_old_symbol_names_one_gene_and_is_nobodys_own():
    old = " ".join(human.column("old_symbols")).split()
    assert len(old) == len(set(old)) > 40_000
    assert set(old).isdisjoint(human.column("symbol"))
    assert list(annotated(ids(["CEMIP", "KIAA1199"]))["entrez_id"]) == ["57214", ""]


@pytest.mark.parametrize("share", [1, 0.4])
def test_numbered_probes_are_not_entrez_ids(share):
    rng = np.random.default_rng(0)
    spots = ids(np.flatnonzero(rng.random(62_976) < share) + 1)
    entrez = ids(rng.choice(human.column("entrez_id")[:20_000], 5000, replace=False))
    for genes in (entrez, annotated(entrez), ids(gene_symbols(entrez))):
        assert (match_genes(genes, spots) < 0).all()
    assert (match_genes(spots, entrez) < 0).all()
    assert list(gene_symbols(spots)) == list(spots.index)
    assert (match_genes(spots, spots[::7]) >= 0).sum() == len(spots[::7])
    table = pd.DataFrame({"probe": "p" + entrez.index, "entrez_id": entrez.index})
    with pytest.raises(InputError, match="No id in"):
        join_genes(spots, table, "the table")


def test_another_species_entrez_ids_match_by_its_own_annotation():
    numbers = np.random.default_rng(0).choice(np.arange(11_287, 22_800), 200, replace=False)
    model = ids(f"Gene{n}" for n in numbers).assign(entrez_id=numbers.astype(str))
    assert list(match_genes(model, ids(numbers))) == list(range(200))


@pytest.mark.parametrize("from_salmon", [False, True])
def test_gencodes_transcripts_add_up_to_a_models_genes(from_salmon, write, tmp_path):
    name = "ENST0000000000{}.1|{}|OTTHUMG1.1|OTTHUMT1.1|{}-20{}|{}|900|protein_coding|"
    genes = [(KINDS["Ensembl"][at], KINDS["symbols"][at]) for at in (0, 1, 0)]
    names = [name.format(n, gene, symbol, n, symbol) for n, (gene, symbol) in enumerate(genes)]
    data = pd.DataFrame({"s1": [1.0, 20, 300], "s2": [0, 0, 4]}, names)
    if from_salmon:
        for sample, reads in data.items():
            rows = "".join(f"{name}\t900\t700\t1.5\t{n}\n" for name, n in reads.items())
            write("Name\tLength\tEffectiveLength\tTPM\tNumReads\n" + rows, f"{sample}/quant.sf")
        data = tmp_path
    for kind in ("symbols", "Ensembl", "Entrez"):
        offered, rows = line_up(annotated(ids(KINDS[kind])), load_matrix(data))
        assert offered.values[rows[:2]].tolist() == [[301, 4], [20, 0]]


GTF = {
    "GENCODE": 'gene_id "{0}"; transcript_id "{1}"; gene_type "x"; gene_name "{2}"; level 2;',
    "RefSeq": 'gene_id "{0}"; transcript_id "{1}"; db_xref "GeneID:9"; gene "{2}";',
    "GFF3": "ID=exon:{1}:1;Parent={1};gene_id={0};transcript_id={1};gene_name={2}",
}


@pytest.mark.parametrize("dialect", GTF)
def test_a_gtf_is_a_gene_table_and_a_transcript_table(dialect, write):
    links = [("G1", "NM_1.2", "ONE"), ("G1", "NM_11.1", "ONE"), ("G2", "NM_2.1", "TWO")]
    lines = ["##description: made up\n", 'c\ts\tgene\t1\t9\t.\t+\t.\tgene_id "G1";\n']
    lines += [f"c\ts\texon\t1\t9\t.\t-\t.\t{GTF[dialect].format(*link)}\n" * 2 for link in links]
    gtf = write(gzip.compress("".join(lines).encode()))
    assert len(read_table(gtf)) == 3
    data = pd.DataFrame({"s1": [1.0, 20, 300], "s2": [0, 0, 4]}, ["NM_1.3", "NM_2.1", "NM_11.1"])
    summed = load_matrix(data, Reading(transcripts=gtf))
    assert summed.values.tolist() == [[301, 4], [20, 0]]
    assert summed.genes["symbol"].to_dict() == {"G1": "ONE", "G2": "TWO"}
    assert list(load_matrix(data, Reading(genes=gtf)).genes["symbol"]) == ["ONE", "TWO", "ONE"]
    assert list(join_genes(ids(["G2", "G1"]), read_table(gtf), "")["symbol"]) == ["TWO", "ONE"]


def test_a_geo_platform_is_a_gene_table(write):
    text = "^PLATFORM = GPL1\n!Platform_title = x, y\n#ID = probe\n!platform_table_begin\n"
    text += "ID\tGene Symbol\tENTREZ_GENE_ID\na_at\tTP53\t7157\nb_at\t\t\n!platform_table_end\n"
    genes = join_genes(ids(["b_at", "a_at"]), read_table(write(text)), "the platform")
    assert genes.to_numpy().tolist() == [["", ""], ["TP53", "7157"]]
