from dataclasses import replace
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bigexpr
from bigexpr.steps import tmm
from bigexpr.steps.expression_filter import GeneFilter
from bigexpr.steps.normalization import fit_normalization, fit_tmm
from bigexpr.steps.scaling import Tmm
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import to_linear
from bigexpr.store.unit import Unit
from tests import cohorts, definitions

EDGER = Path(__file__).parents[1] / "data" / "edger"


def matrix_of(values, unit="counts", chunk=None):
    genes, samples = (pd.DataFrame(index=np.arange(n).astype(str)) for n in values.shape[::-1])
    stored = values.T if chunk is None else da.from_array(values.T, chunks=(7, chunk))
    return Matrix(stored, genes, samples, Unit.parse(unit))


@pytest.mark.parametrize("chunk", [None, 5])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("unit", ["counts", "log2-counts+1"])
def test_scaling_overwrites_only_its_own_copy(unit, dtype, chunk):
    counts = np.random.default_rng(0).poisson(np.geomspace(20, 5000, 300), (12, 300))
    given = (counts if unit == "counts" else np.log2(counts + 1)).astype(dtype)
    before = given.copy()
    cohort = cohorts.of_features(given, np.arange(12) % 2).on(matrix_of(given, unit, chunk))
    levels = Tmm().fit(cohort).cohort.features
    np.testing.assert_allclose(levels, definitions.log_cpm(counts, counts), atol=1e-3)
    np.testing.assert_array_equal(given, before)


@pytest.mark.parametrize("case", ["deep", "fractional", "shallow", "sparse"])
def test_factors_agree_with_edger(case):
    counts = pd.read_csv(EDGER / f"{case}-counts.csv.gz", index_col=0)
    expected = pd.read_csv(EDGER / f"{case}-factors.csv", index_col=0)
    fit = fit_normalization(
        matrix_of(counts.to_numpy(float).T), min_expression=0 if case == "sparse" else 0.2
    )
    assert fit.kept.sum() == expected["n_kept"].iloc[0]
    tolerance = 1e-6 if case == "fractional" else 1e-12
    np.testing.assert_allclose(fit.factors, expected["factor"], atol=tolerance, rtol=0)


def test_kidney_cohort_gives_edgers_figures(public_data):
    result = bigexpr.normalize(public_data / "cohorts/wang_kidney/matrix.tsv.gz")
    assert result.genes["kept"].sum() == 18_293
    assert result.reference == "TCGA-KN-8429-01A-11R-2315-07"
    assert result.factors["factor"][:3].tolist() == pytest.approx(
        [0.92944, 0.55269, 1.05194], abs=1e-3
    )


@given(
    seed=st.integers(0, 10**6),
    n_samples=st.integers(1, 25),
    quantile=st.sampled_from([0, 0.1, 0.5, 0.75, 1]),
    least=st.sampled_from([0.2, 0.9, 1.3, 2.1]),
    unit=st.sampled_from(["counts", "log2-counts", "log2-counts+0.001"]),
    chunk=st.sampled_from([None, 1, 4]),
)
def test_filter_is_the_exact_quantile(seed, n_samples, quantile, least, unit, chunk):
    random = np.random.default_rng(seed)
    counts = random.poisson(random.gamma(1, 2, 40), (n_samples, 40)).astype(float)
    counts[n_samples // 2 + 1 :][random.random((n_samples, 40))[n_samples // 2 + 1 :] < 0.2] = (
        np.nan
    )
    parsed = Unit.parse(unit)
    matrix = matrix_of(
        np.log2(counts + parsed.pseudocount) if parsed.is_log else counts, unit, chunk
    )
    gene_filter = GeneFilter(quantile, least)
    quantiles = np.nanquantile(np.log2(counts + 1), quantile, axis=0)
    decided = np.abs(quantiles - least) > 1e-6
    kept = gene_filter.kept(matrix)
    np.testing.assert_array_equal(kept[decided], (quantiles >= least)[decided])


def test_a_value_printed_as_the_threshold_passes():
    values = np.array([[0.7, 0.6999, 5]] * 4, dtype=np.float32)
    fit = fit_normalization(matrix_of(values, "log2-counts"), min_expression=0.7)
    assert fit.kept.tolist() == [True, False, True]


def test_a_rare_class_keeps_its_markers():
    counts = np.full((40, 3), 50.0)
    counts[:, 0], counts[:, 1] = [500] * 4 + [0] * 36, 0
    assert GeneFilter().kept(matrix_of(counts)).tolist() == [False, False, True]
    assert GeneFilter().for_rarest_class(0.1).kept(matrix_of(counts)).tolist() == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize("chunk", [None, 5])
def test_genes_that_are_all_zero_do_not_count_toward_the_quartiles(chunk):
    counts = np.random.default_rng(0).poisson(30, (12, 50)).astype(float)
    padded = fit_tmm(matrix_of(np.hstack([counts, np.zeros((12, 200))]), chunk=chunk))
    np.testing.assert_array_equal(padded.upper_quartiles, np.quantile(counts, 0.75, axis=1))
    np.testing.assert_array_equal(padded.factors, fit_tmm(matrix_of(counts)).factors)


@given(seed=st.integers(0, 10**6), n_genes=st.integers(2, 400))
def test_factors_follow_the_definition(seed, n_genes):
    random = np.random.default_rng(seed)
    counts = random.lognormal(4, 2, (3, n_genes)) * (random.random((3, n_genes)) < 0.8)
    counts = (np.round(counts * 1024) / 1024).astype(np.float32)
    sizes = tmm.library_sizes(counts)
    expected = [
        definitions.tmm_factor(row, counts[0].astype(float)) for row in counts.astype(float)
    ]
    assert tmm.raw_factors(counts, sizes, counts[0], sizes[0], 0.0) == pytest.approx(expected)


@pytest.mark.parametrize("chunk", [1, 17, 200])
def test_chunks_and_the_order_of_genes_change_no_bit(chunk):
    values = np.log2(cohorts.counts().table.to_numpy().T + 1).round(4)
    whole = fit_normalization(matrix_of(values, "log2-counts"))
    order = np.random.default_rng(0).permutation(values.shape[1])
    chunked = fit_normalization(matrix_of(values, "log2-counts", chunk))
    shuffled = fit_normalization(matrix_of(values[:, order], "log2-counts"))
    np.testing.assert_array_equal(chunked.factors, whole.factors)
    np.testing.assert_array_equal(shuffled.kept, whole.kept[order])
    np.testing.assert_allclose(shuffled.factors, whole.factors, rtol=1e-12)


def test_an_empty_sample_is_named_and_left_out():
    cohort = cohorts.counts()
    result = bigexpr.normalize(cohort.matrix(cohort.table.assign(s3=0)))
    without = bigexpr.normalize(cohort.matrix(cohort.table.drop(columns="s3")))
    pd.testing.assert_frame_equal(result.factors, without.factors)
    assert result.run.changes().values.tolist() == [["sample", "s3", "left out, all zero"]]


def test_a_few_missing_values_barely_move_a_sample():
    cohort = cohorts.counts()
    holed = cohort.table.astype(float)
    holed.iloc[100:110, 5] = np.nan
    whole, result = bigexpr.normalize(cohort.matrix()), bigexpr.normalize(cohort.matrix(holed))
    assert "s5" in result.run.changes()["name"].tolist()
    assert (result.to_dataframe() - whole.to_dataframe()).abs().max().max() < 0.1
    assert result.to_dataframe().loc["s5"].isna().any()


def test_the_normalised_table_follows_the_definition(tmp_path):
    cohort = cohorts.counts()
    counts = cohort.table.to_numpy(float).T
    kept = counts[:, definitions.passes_filter(counts)]
    result = bigexpr.normalize(cohort.table, out=tmp_path / "out", write_matrix=True)
    np.testing.assert_allclose(result.to_dataframe(), definitions.log_cpm(kept, kept), atol=1e-4)
    stored = bigexpr.open(tmp_path / "out" / "normalized.zarr")
    assert stored.attrs["unit"] == "log2-cpm"
    np.testing.assert_array_equal(stored["expression"].values.T, result.to_dataframe())


def test_xenas_rounded_floor_comes_back_as_zero():
    printed = np.array([-9.9658, -9.97, -9.965, -6.5064])
    assert to_linear(printed, Unit("log2-tpm", 0.001)) == pytest.approx([0, 0, 0, 0.01], abs=1e-6)
    assert not to_linear(printed, Unit("log2-tpm", 0.001))[:3].any()


def test_microarray_values_are_refused():
    matrix = replace(cohorts.counts().matrix(), unit=Unit("normalized"))
    with pytest.raises(bigexpr.InputError, match="nothing for TMM to do"):
        bigexpr.normalize(matrix)
