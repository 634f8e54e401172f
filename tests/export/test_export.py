import io
import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import bigexpr
from bigexpr import InputError
from bigexpr.datasets.simulated import simulate_matrix
from bigexpr.formats.writers.delimited import value_lines
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit
from bigexpr.store.writing import write_store

ENDINGS = ["tsv", "csv", "csv.gz", "parquet", "h5ad", "xlsx"]


@pytest.fixture(scope="module")
def matrix():
    return simulate_matrix(40, 700)


@pytest.fixture(scope="module")
def store(matrix, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "store.zarr"
    write_store(matrix, path)
    return path


def read_independently(file):
    if file.suffix == ".h5ad":
        return pytest.importorskip("anndata").read_h5ad(file).to_df().T
    if file.suffix == ".parquet":
        return pd.read_parquet(file).set_index("gene")
    if file.suffix == ".xlsx":
        return pd.read_excel(file, index_col=0, engine="openpyxl")
    separator = "\t" if file.suffix == ".tsv" else ","
    table = pd.read_csv(file, sep=separator, index_col=0, dtype=object)
    return table.astype({name: float for name in table if name != "symbol"})


def as_matrix(values, genes, samples):
    return Matrix(
        values, pd.DataFrame(index=genes), pd.DataFrame(index=samples), Unit("normalized")
    )


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_selection_is_read_back_the_same_by_others_and_by_convert(
    ending, matrix, store, tmp_path
):
    file = tmp_path / f"tumors.{ending}"
    bigexpr.export(store, file, where="label=tumor")
    expected = matrix.take_samples(np.flatnonzero(matrix.samples["label"] == "tumor"))
    bigexpr.convert(file, tmp_path / "again.zarr")
    converted = bigexpr.open(tmp_path / "again.zarr")["expression"].to_pandas()
    for table in (read_independently(file), converted):
        assert list(table.index) == list(expected.genes.index)
        assert list(table.columns) == list(expected.samples.index)
        np.testing.assert_array_equal(table.to_numpy(np.float32), expected.values)


@pytest.mark.parametrize("ending", ["tsv", "parquet", "h5ad"])
@pytest.mark.parametrize("scale", ["log2-cpm", "cpm", "counts"])
def test_normalised_values_are_those_of_normalize_in_any_bands(
    scale, ending, store, tmp_path, monkeypatch
):
    monkeypatch.setattr("bigexpr.store.matrix._BAND_BYTES", 25_000)
    result = bigexpr.export(store, tmp_path / f"m.{ending}", scale=scale)
    normalized = bigexpr.normalize(store)
    expected = normalized.to_dataframe(scale).T
    table = read_independently(tmp_path / f"m.{ending}")
    assert list(table.index) == list(expected.index) == list(result.genes["gene"])
    np.testing.assert_array_equal(table.to_numpy(np.float32), expected.to_numpy())
    assert list(result.samples["factor"]) == list(normalized.factors["factor"])


def test_the_command_undoes_logarithms_and_writes_symbols_and_samples(
    matrix, store, run_bigexpr, tmp_path
):
    file, sheet = tmp_path / "m.tsv", tmp_path / "samples.tsv"
    done = run_bigexpr(
        "export", store, file, "--scale=linear", "--symbols", "--write-samples", sheet
    )
    assert "700 genes by 40 samples, in the unit counts" in done.stdout
    table = read_independently(file)
    assert list(table.pop("symbol")) == list(matrix.genes["symbol"])
    np.testing.assert_allclose(table, 2.0 ** matrix.values.astype(float) - 1, rtol=1e-5, atol=1e-6)
    assert list(pd.read_table(sheet)["label"]) == list(matrix.samples["label"])


def test_h5ad_carries_the_sheet_and_the_annotation(matrix, tmp_path):
    anndata = pytest.importorskip("anndata")
    samples = matrix.samples.rename(columns={"_study": "study/batch"})
    bigexpr.export(Matrix(matrix.values, matrix.genes, samples, matrix.unit), tmp_path / "m.h5ad")
    read = anndata.read_h5ad(tmp_path / "m.h5ad")
    assert list(read.obs["study_batch"]) == list(matrix.samples["_study"])
    assert list(read.var["symbol"]) == list(matrix.genes["symbol"])
    assert read.uns["unit"] == "log2-counts+1"


@pytest.mark.parametrize("ending", ENDINGS)
def test_awkward_names_gaps_and_long_numbers_survive(ending, tmp_path):
    genes, samples = ["=1+1", 'a,"b"', "<r>é&</r>", "5'UTR #1"], ["=SUM(A1)", "007", "x_x0041_ y"]
    values = np.array([[np.pi, np.nan, -0.5], [1e-300, 2**53, 0], [1, 2, 3], [0.1, 1e22, -7]])
    file = tmp_path / f"m.{ending}"
    bigexpr.export(as_matrix(values, genes, samples), file)
    table = bigexpr.open(file, unit="normalized", transpose=False)["expression"].to_pandas()
    assert (list(table.index), list(table.columns)) == (genes, samples)
    np.testing.assert_array_equal(table, values)
    np.testing.assert_array_equal(read_independently(file), values)
    if ending == "xlsx":
        tab = openpyxl.load_workbook(file).active
        assert {cell.data_type for cell in (*tab[1], *tab["A"])} == {"s"}


def test_parquet_renames_a_repeated_sample_and_says_so(tmp_path):
    matrix = as_matrix(np.ones((2, 3)), ["g1", "g2"], ["a", "a.1", "a"])
    result = bigexpr.export(matrix, tmp_path / "m.parquet")
    assert list(read_independently(tmp_path / "m.parquet")) == ["a", "a.1", "a.2"]
    assert "a.2" in list(result.run.changes()["name"])


@given(st.sampled_from([np.float32, np.float64]).flatmap(lambda kind: arrays(kind, (2, 2))))
def test_any_number_is_printed_so_that_it_reads_back(values):
    lines = bytes(value_lines(["a", "b"], values, ",")).decode().replace("NA", "nan").splitlines()
    read = [[float(cell) for cell in line.split(",")[1:]] for line in lines]
    np.testing.assert_array_equal(np.array(read, values.dtype), values)


@pytest.mark.parametrize(("kind", "digits"), [(np.float32, 6), (np.float32, 9), (np.float64, 15)])
def test_numbers_are_as_short_as_numpy_prints_them(kind, digits):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=5000) * 10.0 ** rng.integers(-5, 6, 5000)
    values = np.array([float(f"{number:.{digits}g}") for number in numbers], kind)
    values = values[np.abs(values) > 1e-7]
    printed = bytes(value_lines([""], values[None], " ")).decode().split()
    assert printed == [np.format_float_positional(value, trim="-") for value in values]


def test_refusals_leave_no_file(store, tmp_path):
    wide = as_matrix(np.ones((2, 16_384)), ["g1", "g2"], [f"s{n}" for n in range(16_384)])
    with pytest.raises(InputError, match="Excel holds"):
        bigexpr.export(wide, tmp_path / "m.xlsx")
    with pytest.raises(InputError, match=r"\.tsv.*\.xlsx"):
        bigexpr.export(store, tmp_path / "m.rds")
    with pytest.raises(InputError, match="log2-cpm"):
        bigexpr.export(store, tmp_path / "m.tsv", scale="logcpm")
    assert not list(tmp_path.iterdir())


def test_edger_reads_the_counts_and_finds_the_same_factors(store, tmp_path):
    if not shutil.which("Rscript"):
        pytest.skip("R is absent")
    normalized = bigexpr.normalize(store, min_expression=0)
    bigexpr.export(store, tmp_path / "counts.tsv.gz", scale="linear")
    code = """if (!requireNamespace("edgeR", quietly = TRUE)) quit(status = 77)
        counts <- read.delim("counts.tsv.gz", row.names = 1, check.names = FALSE)
        write.csv(edgeR::calcNormFactors(edgeR::DGEList(counts))$samples)"""
    done = subprocess.run(["Rscript", "-e", code], cwd=tmp_path, capture_output=True, check=False)
    if done.returncode == 77:
        pytest.skip("edgeR is absent")
    theirs = pd.read_csv(io.BytesIO(done.stdout), index_col=0)
    assert list(theirs.index) == list(normalized.factors["sample"])
    np.testing.assert_allclose(theirs["norm.factors"], normalized.factors["factor"], atol=1e-3)
