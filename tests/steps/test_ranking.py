"""Ranks within a sample, against SciPy and the definition."""

import numpy as np
import pytest
from scipy.stats import rankdata

from bigexpr.steps.ranking import Ranked
from bigexpr.steps.step import Block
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
