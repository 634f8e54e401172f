import numpy as np
import pandas as pd
import pytest

from bigexpr import InputError
from bigexpr.inputs.loading import Reading, load_matrix
from bigexpr.inputs.unit_inference import check_declared
from bigexpr.store.unit import Unit

RANDOM = np.random.default_rng(0)
COUNTS = RANDOM.poisson(RANDOM.lognormal(1, 3.5, 3000).clip(max=1e5), (20, 3000)).astype(float)
EXPECTED = np.where(RANDOM.random(COUNTS.shape) < 0.25, COUNTS * 1.037, COUNTS).round(2)
CPM = COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e6
FPKM = CPM / RANDOM.lognormal(3, 1, 3000)
TPM = FPKM / FPKM.sum(axis=1, keepdims=True) * 1e6
ARRAY = RANDOM.normal(7, 2, COUNTS.shape)


def load(values, in_doubt=None, **how):
    frame = pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0)
    return load_matrix(frame, Reading(**how), in_doubt).unit


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_samples", [1, 20])
@pytest.mark.parametrize(
    ("values", "unit"),
    [
        (COUNTS, "counts"),
        (EXPECTED, "counts"),
        (COUNTS.clip(max=5), "counts"),
        (np.log2(EXPECTED + 1).round(4), "log2-counts"),
        (np.log2(COUNTS + 1).round(2), "log2-counts"),
        (np.log2(COUNTS.clip(max=4) + 1), "log2-counts"),
        (np.log2(COUNTS + 0.5), "log2-counts+0.5"),
        (CPM, "cpm"),
        (TPM.round(2), "tpm"),
        (np.log2(TPM.round(2) + 0.001).round(4), "log2-tpm+0.001"),
        (np.log2(CPM + 1), "log2-cpm"),
        (ARRAY, "normalized"),
        ((ARRAY * 100 - 600).round(), "normalized"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_evident_units(values, unit, n_samples, dtype):
    assert load(values[:n_samples].astype(dtype)) == Unit.parse(unit)


@pytest.mark.parametrize(
    "values",
    [
        FPKM,
        np.log2(FPKM + 1).round(4),
        np.log2(FPKM + 1).round(1),
        np.log2(FPKM + 0.001),
        np.log1p(COUNTS),
        np.log2((COUNTS + 2) / COUNTS.sum(axis=1, keepdims=True) * 1e5),
        COUNTS + 10,
        COUNTS * 0,
    ],
)
def test_doubt_asks(values):
    with pytest.raises(InputError, match="--unit"):
        load(values)


@pytest.mark.parametrize(
    ("values", "unit", "message"),
    [
        (np.log2(COUNTS + 1), "counts", r"\(0 to 16.*logarithms. Pass --unit log2-counts\+1"),
        (np.log2(FPKM + 1), "counts", "look like logarithms"),
        (np.log2(TPM + 1), "tpm", "log2-tpm"),
        (ARRAY - 7, "counts", "negative. Pass --unit normalized"),
        (COUNTS, "log2-counts", "too large"),
    ],
)
def test_impossible_declarations_are_refused(values, unit, message):
    with pytest.raises(InputError, match=message):
        load(values, unit=unit)
    with pytest.raises(InputError, match=message):
        check_declared(values, Unit(unit))


def test_one_negative_value_anywhere_is_found():
    values = COUNTS.copy()
    values[1, 7] = -1
    with pytest.raises(InputError, match=r"\(-1 to"):
        load(values, unit="counts")


def test_a_pseudocount_that_is_not_given_is_read_off_the_floor():
    assert load(np.log2(FPKM + 0.001).round(4), unit="log2-fpkm") == Unit("log2-fpkm", 0.001)


def test_the_models_unit_settles_doubt_only_if_it_fits():
    assert load(COUNTS + 10, Unit("counts")) == Unit("counts")
    assert load(FPKM, Unit("fpkm")) == Unit("fpkm")
    assert load(TPM, Unit("counts")) == Unit("tpm")
    for values, unit in ((FPKM, "counts"), (FPKM, "log2-fpkm"), (np.log2(FPKM + 1), "log2-counts")):
        with pytest.raises(InputError, match="--unit"):
            load(values, Unit(unit))
