import math

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway

from bigexpr import InputError, journal
from bigexpr.stats.anova import class_moments, matrix_moments
from bigexpr.steps.nonspecific import fit_nonspecific, gene_iqr
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit


def as_matrix(values):
    genes, samples = (pd.DataFrame(index=[f"n{n}" for n in range(size)]) for size in values.shape)
    return Matrix(values, genes, samples, Unit("normalized"))


@pytest.mark.parametrize("chunks", [None, (7, 1), (40, 13)])
def test_anova_is_that_of_scipy_despite_gaps_chunks_and_a_large_mean(chunks):
    random = np.random.default_rng(0)
    codes = random.choice([-1, 0, 1, 3], 50)
    values = random.normal(1e6, 1, (40, 50)) + np.linspace(0, 1, 40)[:, None] * codes
    values[random.random(values.shape) < 0.1] = np.nan
    groups = [values[:, codes == code] - 1e6 for code in (0, 1, 3)]
    expected = f_oneway(*groups, axis=1, nan_policy="omit")
    moments = matrix_moments(as_matrix(da.from_array(values, chunks) if chunks else values), codes)
    np.testing.assert_allclose(moments.f_statistics(), expected.statistic, rtol=1e-6)
    np.testing.assert_allclose(moments.p_values(), expected.pvalue, rtol=1e-5)


def test_a_constant_gene_has_no_p_value_and_a_perfect_one_has_zero():
    codes = np.array([0, 0, 0, 1, 1, 2, 2])
    features = np.column_stack([np.full(7, 0.1), codes * 0.1, np.full(7, np.nan)])
    halves = class_moments(features[:4], codes[:4], 3) + class_moments(features[4:], codes[4:], 3)
    np.testing.assert_array_equal(halves.p_values(), [np.nan, 0, np.nan])


@pytest.mark.parametrize("n", range(4, 13))
def test_the_iqr_is_the_gap_between_two_sorted_values(n):
    values = np.random.default_rng(n).normal(size=n)
    ordered = sorted(values)
    expected = ordered[math.ceil(0.75 * n) - 1] - ordered[math.floor(0.25 * n) - 1]
    rows = np.array([[np.nan, *values], [np.nan] * (n + 1)])
    np.testing.assert_array_equal(gene_iqr(rows), [expected, np.nan])


def test_the_filter_is_the_same_in_chunks_and_says_what_it_dropped():
    values = np.random.default_rng(0).normal(size=(101, 20))
    with journal.recording() as told:
        whole = fit_nonspecific(as_matrix(values))
    chunked = fit_nonspecific(as_matrix(da.from_array(values, (30, 7))))
    np.testing.assert_array_equal(whole.iqr, chunked.iqr)
    assert whole.kept.sum() == chunked.kept.sum() == 50
    assert [len(change.names) for change in told.changes] == [51]
    assert fit_nonspecific(as_matrix(values), 0).kept.all()


def test_a_filter_that_keeps_nothing_is_refused():
    with pytest.raises(InputError, match="keeps no gene"):
        fit_nonspecific(as_matrix(np.ones((5, 8))))
