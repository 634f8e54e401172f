"""What is known of the samples never becomes a gene, wherever it stands."""

import numpy as np
import pandas as pd
import pytest

import bigexpr
from bigexpr.inputs.loading import Reading, load_matrix

N = 60
STYLES = {
    "serial": [f"gene_{n}" for n in range(120)],
    "probes": ["AFFX-BioC-3_at", *(f"{200000 + n}_s_at" for n in range(119))],
    "ensembl": [f"ENSG{n:011d}" for n in range(120)],
    "human": ["5S_rRNA", "IDS", "OS9", "MET", "C1orf2", "HLA-A", *(f"ZNF{n}" for n in range(114))],
    "mouse": ["Actb", "Kit", "Gapdh", "mt-Co1", "0610005C13Rik", *(f"Zfp{n}" for n in range(115))],
}
RANDOM = np.random.default_rng(0)
LABEL = RANDOM.integers(0, 2, N)


def table(style="serial", counts=False):
    random, shape = np.random.default_rng(1), (N, len(STYLES[style]))
    values = random.negative_binomial(0.5, 0.05, shape) if counts else random.normal(8, 1, shape)
    return pd.DataFrame(values, pd.Index([f"p{n}" for n in range(N)], name="id"), STYLES[style])


@pytest.fixture(params=["text", "DataFrame", "Parquet"])
def load(request, tmp_path):
    def load(frame, *named, **how):
        data, has_ids = tmp_path / "table", not isinstance(frame.index, pd.RangeIndex)
        if request.param == "text":
            frame.to_csv(data, index=has_ids)
        elif request.param == "Parquet":
            frame.to_parquet(data)
        given = frame if request.param == "DataFrame" else data
        how = {key: given if value is ... else value for key, value in how.items()}
        return load_matrix(given, Reading(unit="normalized", named_columns=named, **how))

    return load


def assert_only_genes(matrix, genes, **columns):
    assert list(matrix.genes.index) == list(genes.columns)
    np.testing.assert_allclose(matrix.values.T, genes)
    for name, values in columns.items():
        np.testing.assert_allclose(matrix.samples[name].astype(float), values)


@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize("style", STYLES)
def test_clinical_columns_beside_genes(style, counts, load):
    genes = table(style, counts)
    clinical = {
        "CR": LABEL,
        "NONCR": 1 - LABEL,
        "Age at diagnosis": RANDOM.uniform(30, 80, N),
        "OS_MONTHS": RANDOM.uniform(0, 9, N),
        "creatinine": RANDOM.normal(8, 1, N),
    }
    assert_only_genes(load(genes.assign(**clinical), "CR"), genes, **clinical)


def test_the_data_may_be_their_own_sheet_or_a_copy_of_it(load):
    frame = table().assign(response=LABEL)
    assert_only_genes(load(frame, samples=...), table(), response=LABEL)
    matrix = load(frame, samples=frame.copy())
    assert_only_genes(matrix, table(), response=LABEL)
    assert len(matrix.samples.columns) < 3


@pytest.mark.parametrize("place", [0, 60, 120])
@pytest.mark.parametrize("labels", [LABEL, np.array(["no", "yes"])[LABEL]], ids=["0/1", "text"])
def test_a_table_without_sample_names(place, labels, load):
    frame = table().reset_index(drop=True)
    frame.insert(place, "y", labels)
    matrix = load(frame, "y")
    assert_only_genes(matrix, table())
    assert list(matrix.samples["y"]) == list(map(str, labels))
    assert matrix.samples.index.is_unique


def test_the_column_of_names_may_also_be_the_donors(load):
    samples = load(table().rename_axis("patient").assign(y=LABEL), "y", "patient").samples
    assert list(samples["patient"]) == list(samples.index) == list(table().index)


@pytest.mark.parametrize("as_sheet", [False, True])
def test_a_label_beside_noise_scores_as_noise(as_sheet, tmp_path):
    table().assign(response=LABEL, failed=1 - LABEL).to_csv(data := tmp_path / "data.csv")
    sheet = data if as_sheet else None
    bigexpr.train(data, label="response", samples=sheet, recipe="lasso", out=tmp_path / "out")
    calls = pd.read_csv(tmp_path / "out" / "out_of_fold.tsv", sep="\t", index_col=0)
    truth = pd.Series(LABEL, table().index)[calls.index]
    assert (calls["predicted"] == truth).mean() < 0.7


def test_where_names_a_column(load):
    frame = table("human").assign(PSA=RANDOM.normal(8, 1, N))
    assert_only_genes(load(frame, where="PSA>8"), table("human")[frame["PSA"] > 8])


@pytest.mark.parametrize("place", [0, 70, 120])
def test_a_label_as_a_row_of_genes(place, load):
    frame = table("human")
    frame.insert(place, "PCR", LABEL)
    frame.insert(place, "RD", 2 - LABEL)
    assert_only_genes(load(frame.T.rename_axis("gene"), "PCR"), table("human"), PCR=LABEL)


@pytest.mark.parametrize("turned", [False, True])
def test_a_column_of_the_sheet_is_no_gene_unless_its_values_differ(turned, load):
    frame = table("human").assign(PSA=RANDOM.normal(8, 1, N))
    sheet = pd.DataFrame({"PSA": frame["PSA"].round(3), "MET": LABEL, "kit": LABEL})
    matrix = load(frame.T.rename_axis("gene") if turned else frame, "MET", samples=sheet)
    assert_only_genes(matrix, table("human"), MET=LABEL)


def test_a_store_gives_up_a_label_that_it_holds_as_a_gene(tmp_path):
    frame = table("human").assign(PCR=LABEL, RD=1 - LABEL).T.rename_axis("gene")
    bigexpr.convert(frame, tmp_path / "store", unit="normalized")
    matrix = load_matrix(tmp_path / "store", Reading(named_columns=("PCR",)))
    assert_only_genes(matrix.load(), table("human"), PCR=LABEL)


@pytest.mark.parametrize("each", [1, 2])
def test_the_sheet_is_joined_by_another_of_the_datas_ids(each, load):
    frame = table("ensembl")
    frame.insert(0, "patient", [f"donor-{n // each}x" for n in range(N)])
    ids = frame["patient"].unique()[::-1]
    sheet = pd.DataFrame({"Patient": ids, "dx": [f"of {one}" for one in ids]})
    samples = load(frame, samples=sheet).samples
    assert list(samples.index) == list(frame.index)
    assert list(samples["dx"]) == list("of " + frame["patient"])
