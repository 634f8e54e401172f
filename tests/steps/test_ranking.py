"""Ranks within a sample, against SciPy and the definition."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

from bigexpr.cohort.cohort import Cohort
from bigexpr.outcomes.classes import Classes
from bigexpr.steps.ranking import Rank, Ranked
from bigexpr.steps.step import Block
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import within_sample_ranks
from bigexpr.store.unit import Unit


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_with_gaps_shares_out_the_usual_ranks_of_its_genes(seed):
    random = np.random.default_rng(seed)
    values = random.integers(-20, 20, (300, 700)).astype(np.float32)
    values[random.random(values.shape) < 0.3] = np.nan
    usual = (random.permutation(700).astype(np.float32) + 1) / 700
    plain = within_sample_ranks(np.asfortranarray(values))
    found = Ranked(usual).apply(Block(values, Unit("normalized"))).values
    assert np.array_equal(np.isnan(found), np.isnan(values))
    for row, own, shared in zip(values, plain, found, strict=True):
        seen = ~np.isnan(row)
        ranks = rankdata(row[seen])
        np.testing.assert_allclose(own[seen], ranks / seen.sum(), rtol=1e-6)
        expected = np.interp(ranks, np.arange(1, seen.sum() + 1), np.sort(usual[seen]))
        np.testing.assert_allclose(shared[seen], expected, rtol=1e-6)


@pytest.mark.parametrize("n_dropped", [0, 1, 100])
def test_ranks_are_taken_again_once_genes_are_dropped(n_dropped):
    values = np.random.default_rng(0).poisson(20, (6, 3000))
    ranks = within_sample_ranks(values)[:, n_dropped:]
    genes, samples = (pd.DataFrame(index=range(n)) for n in ranks.T.shape)
    outcome = Classes("label", ("a", "b"), np.arange(6) % 2)
    found = Rank().fit(Cohort.of(Matrix(ranks.T, genes, samples, Unit("ranks")), outcome))
    expected = rankdata(values[:, n_dropped:], axis=1) / len(genes)
    np.testing.assert_allclose(found.cohort.features, expected, rtol=1e-6)
