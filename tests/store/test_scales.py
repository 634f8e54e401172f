import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import rankdata

from bigexpr.store.scales import from_linear, to_linear, to_log, within_sample_ranks
from bigexpr.store.unit import Unit


@given(arrays(np.float32, (3, 12), elements=st.floats(width=32) | st.sampled_from([0.0, -0.0, 1])))
def test_ranks_are_scipys_over_the_number_seen(values):
    seen = np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True), 1)
    expected = (rankdata(values, axis=1, nan_policy="omit") / seen).astype(np.float32)
    np.testing.assert_allclose(within_sample_ranks(values), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "logarithm"), [("log2", np.log2), ("ln", np.log), ("log10", np.log10)]
)
@pytest.mark.parametrize("added", [1, 0.001])
def test_every_logarithm_is_undone(name, logarithm, added):
    linear, unit = np.array([0, 0.5, 3, 12345]), Unit.parse(f"{name}-tpm+{added}")
    logs = logarithm(linear + added)
    np.testing.assert_allclose(to_linear(logs.round(6), unit), linear, rtol=1e-5)
    np.testing.assert_allclose(to_log(logs, unit), np.log2(linear + 1))
    np.testing.assert_allclose(from_linear(linear, unit), logs)
