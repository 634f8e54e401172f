"""Real files against pandas, told where each one's values are."""

import numpy as np
import pandas as pd
import pytest
import xarray

import bigexpr
from bigexpr.formats.opening import open_grid
from bigexpr.formats.tables import read_table
from bigexpr.inputs.loading import Reading, load_matrix
from bigexpr.inputs.settling import settle
from bigexpr.inputs.unit_inference import Evidence, evident_unit

NO_HEADER = {"header": None}
# File name or its start: pandas' options, the columns of values, and --unit where it is needed.
FILES = {
    "GSE285754": ({"comment": "!"}, slice(None), "normalized"),
    "counts.xlsx": ({}, slice(2, None), None),
    "excel_dates": ({}, [0], None),
    "featurecounts": ({"skiprows": 1}, slice(5, None), None),
    "gdc": ({"skiprows": [0, 2, 3, 4, 5]}, [2], None),
    "gtex": ({"skiprows": 2}, slice(1, None), None),
    "htseq": (NO_HEADER | {"skipfooter": 5, "engine": "python"}, [-1], None),
    "kallisto": ({}, [2], None),
    "kich": ({}, slice(1, None), None),
    "r_write_csv.": ({"sep": ","}, slice(None), None),
    "r_write_csv2": ({"sep": ";", "decimal": ","}, slice(None), None),
    "r_write_table_space": (
        {"sep": " ", "index_col": 1, "header": None, "skiprows": 1},
        slice(1, None),
        None,
    ),
    "r_write_table_tab": (NO_HEADER | {"skiprows": 1}, slice(None), "normalized"),
    "rsem": ({}, [3], None),
    "salmon": ({}, [3], None),
    "semicolon": ({"sep": ";"}, slice(None), "normalized"),
    "star": (NO_HEADER | {"skiprows": 4}, [1], None),
}


@pytest.mark.parametrize("start", FILES)
def test_each_format_equals_pandas(start, public_data, tmp_path):
    options, columns, unit = FILES[start]
    paths = sorted((public_data / "formats").glob(f"{start}*"))
    assert paths
    for path in paths:
        if path.suffix == ".xlsx":
            expected = pd.read_excel(path, index_col=0, engine="openpyxl")
        else:
            common = {
                "sep": "\t",
                "index_col": 0,
                "keep_default_na": False,
                "na_values": ["NA", ""],
            }
            expected = pd.read_csv(path, **common | options)
        expected = expected.iloc[:, columns]
        bigexpr.convert(path, tmp_path / path.name, unit=unit)
        stored = xarray.open_zarr(tmp_path / path.name, consolidated=False).expression
        np.testing.assert_array_equal(stored, expected.to_numpy(stored.dtype))
        assert stored.gene.values.tolist() == list(map(str, expected.index))
        if stored.shape[1] > 1 and options.get("header", 0) is not None:
            assert stored.sample.values.tolist() == list(expected.columns)


def test_no_format_is_left_untested(public_data):
    assert all(path.name.startswith(tuple(FILES)) for path in (public_data / "formats").iterdir())


def test_geo_characteristics_become_columns(public_data):
    path = public_data / "formats" / "GSE285754_series_matrix.txt"
    samples = load_matrix(path, Reading(unit="normalized")).samples
    assert set(samples["ev treatment"]) == {"No", "Yes"}


@pytest.mark.parametrize(
    ("cohort", "unit"),
    [
        ("khan", "normalized"),
        ("singh", "normalized"),
        ("toil_excerpt", "counts"),
        ("wang_kidney", "counts"),
        ("wang_colorectal", "counts"),
    ],
)
def test_the_cohorts_units_show_in_all_samples_and_in_one(cohort, unit, public_data):
    matrix = load_matrix(public_data / "cohorts" / cohort / "matrix.tsv.gz")
    assert {
        matrix.unit.name,
        *(evident_unit(Evidence.of(matrix.values.T[[n]])).name for n in range(0, 60, 3)),
    } == {unit}


def test_fpkm_is_asked_about(public_data):
    with pytest.raises(bigexpr.InputError, match="--unit counts, fpkm"):
        load_matrix(public_data / "cohorts" / "gse50760" / "matrix.tsv.gz")


def test_toil_with_its_own_side_files(public_data, tmp_path):
    sheet = public_data / "xena" / "TcgaTargetGTEX_phenotype.txt.gz"
    probemap = public_data / "xena" / "gencode.v23.annotation.gene.probemap.gz"
    genes, samples = (
        read_table(probemap)["id"],
        read_table(sheet)["sample"].iloc[[0, 18_529, 9000, 0]],
    )
    counts = np.random.default_rng(0).negative_binomial(0.1, 0.001, (len(genes), 4))
    frame = pd.DataFrame(np.log2(counts + 1), genes.rename("sample"), samples.tolist())
    frame.to_csv(tmp_path / "toil", sep="\t", float_format="%.4f")
    bigexpr.convert(tmp_path / "toil", tmp_path / "store", samples=sheet, genes=probemap)
    dataset = bigexpr.open(tmp_path / "store")
    assert (dataset.unit, dataset.expression.dtype) == ("log2-counts", np.float32)
    assert dataset["primary disease or tissue"].values[1] == "Neuroblastoma"
    assert (dataset.symbol != "").all()


def test_every_public_cohort_keeps_all_of_its_samples(public_data, told):
    paths = sorted(public_data.rglob("matrix.tsv.gz"))
    for path in paths:
        names = pd.read_csv(path, sep="\t", nrows=1, header=None, dtype=str).iloc[0, 1:]
        grid, by_rows = settle(open_grid(str(path)), None, None, None, ())
        assert (list(grid.columns.index), by_rows) == (list(names), False), path
    assert paths
    assert not told.warnings
