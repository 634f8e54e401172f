import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bigexpr.datasets.simulated import simulate_matrix
from bigexpr.stats import summaries
from bigexpr.stats.distribution import describe
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit


def matrix_of(values, unit):
    genes, samples = (pd.DataFrame(index=[str(i) for i in range(n)]) for n in values.shape)
    return Matrix(values, genes, samples, Unit(unit))


@given(st.lists(st.integers(-50, 50), min_size=1, max_size=40), st.integers(0, 3))
def test_description_follows_the_definitions(numbers, n_missing):
    found = describe(np.array(numbers + [np.nan] * n_missing, float)[::-1].copy())
    ordered, half = sorted(numbers), -(-len(numbers) // 2)
    runs = [ordered[start : start + half] for start in range(len(ordered) - half + 1)]
    shortest = min(run[-1] - run[0] for run in runs)
    assert any(
        found.shorth == pytest.approx(np.mean(run)) for run in runs if run[-1] - run[0] == shortest
    )
    five = found.minimum, found.lower_quartile, found.median, found.upper_quartile, found.maximum
    assert five == pytest.approx(np.quantile(numbers, np.linspace(0, 1, 5)))
    assert (found.count, found.mean) == (len(numbers), pytest.approx(np.mean(numbers)))


def test_genes_are_summarised_in_logarithms_without_their_missing_values():
    random = np.random.default_rng(0)
    counts = random.poisson(random.gamma(0.5, 50, (40, 1)), (40, 23)).astype(float)
    counts[random.random(counts.shape) < 0.1] = np.nan
    counts[-1] = np.nan
    found = summaries.summarize_genes(matrix_of(counts, "counts"), quantile=0.6)
    logs = np.log2(counts[:-1] + 1)
    expected = np.nanquantile(logs, [0, 0.5, 0.6, 1], axis=1).T
    np.testing.assert_allclose(found[["minimum", "median", "quantile", "maximum"]][:-1], expected)
    np.testing.assert_allclose(found["variance"][:-1], np.nanvar(logs, axis=1), atol=1e-12)
    assert np.isnan(found["median"].iloc[-1])


@pytest.mark.parametrize("unit", ["log2-counts", "normalized"])
def test_binned_summaries_keep_their_stated_error(unit, monkeypatch):
    random = np.random.default_rng(1)
    matrix = simulate_matrix(60, 3000)
    if unit == "normalized":
        matrix = matrix_of(random.gamma(4, 1.3, (3000, 60)) - 3, unit)
    codes, extremes = np.arange(60) % 3, (float(matrix.values.min()), float(matrix.values.max()))
    exact = summaries.summarize_values(matrix, *extremes, codes)
    monkeypatch.setattr(summaries, "MOST_EXACT_VALUES", 0)
    binned = summaries.summarize_values(matrix, *extremes, codes)

    assert exact.error == 0 < binned.error < 0.005
    assert exact.by_class[1].median == pytest.approx(np.median(matrix.values[:, 1::3]))
    want, got = (each.table(("a", "b", "c")).set_index("samples") for each in (exact, binned))
    for columns, within in (
        (["lower_quartile", "median", "upper_quartile"], binned.error),
        (["count", "minimum", "mean", "maximum"], 1e-9),
        (["shorth"], 0.1),
    ):
        np.testing.assert_allclose(got[columns], want[columns], rtol=0, atol=within)
    assert binned.heights.sum() + binned.n_at_minimum == matrix.values.size
