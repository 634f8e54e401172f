import numpy as np
import pytest
from scipy import stats

from bigexpr.stats.thinning import thin


@pytest.mark.parametrize("share", [1 / 2, 1 / 5, 1 / 20])
@pytest.mark.parametrize("reads", [0, 1, 7, 21, 51, 200, 201, 5000, 3_000_000])
def test_thinning_is_binomial(share, reads):
    (drawn,) = thin(np.full(100_000, reads, np.float32), [share], np.random.default_rng(0))
    levels, counts = np.unique(drawn, return_counts=True)
    gaps = np.cumsum(counts) / len(drawn) - stats.binom.cdf(levels, reads, share)
    assert np.abs(gaps).max() < 0.006


def test_missing_values_stay_missing():
    (drawn,) = thin(np.array([[np.nan, 40]], np.float32), [0.5], np.random.default_rng(0))
    assert np.isnan(drawn).tolist() == [[True, False]]
