"""How a model holds up when its test samples are made worse."""

import numpy as np
import pandas as pd

from bigexpr import cluster
from bigexpr.cohort.cohort import Cohort
from bigexpr.model.calls import Caller
from bigexpr.recipes.recipe import Fitted
from bigexpr.stats.thinning import thin
from bigexpr.store.scales import to_linear
from bigexpr.store.unit import Unit

DEPTHS = (1 / 2, 1 / 5, 1 / 20)
MISSING_SHARES = (1 / 20, 1 / 5, 1 / 2)
MOST_SAMPLES = 200
_SAMPLES_A_TASK = 8


def stress_test(fitted: Fitted, test: Cohort, seed: int) -> pd.DataFrame:
    """`stress` (none, depth or genes), `share` of them kept, the leading figure, and `samples`.

    Only counts can be thinned. Each sample loses its own random genes, which averages over losses.
    """
    measure = test.outcome.measures[0]
    if not len(test):
        return pd.DataFrame(columns=["stress", "share", measure, "samples"])
    test = test.take(np.sort(np.random.default_rng(seed).permutation(len(test))[:MOST_SAMPLES]))
    depths = DEPTHS if test.matrix.unit.base == "counts" else ()
    starts = range(0, len(test), _SAMPLES_A_TASK)
    blocks = cluster.map_threads(_scores, starts, test.features, fitted.caller(test), depths, seed)
    readout, versions = fitted.model.readout, np.concatenate(list(blocks), axis=1)
    figures = [
        test.outcome.measure(readout.levelled(each), test.studies)[measure] for each in versions
    ]
    rows = [("none", 1.0)] + [("depth", share) for share in depths]
    rows += [("genes", 1 - share) for share in MISSING_SHARES]
    table = pd.DataFrame(rows, columns=["stress", "share"])
    return table.assign(**{measure: figures}, samples=len(test)).dropna()


def _scores(
    start: int, values: np.ndarray, caller: Caller, depths: tuple[float, ...], seed: int
) -> np.ndarray:
    """(stress, sample, k) for a run of samples."""
    random, rows = np.random.default_rng([seed, start]), slice(start, start + _SAMPLES_A_TASK)
    whole = to_linear(caller.aligned(values[rows]).values, caller.unit)
    luck = random.random(whole.shape, np.float32)
    versions = [whole, *thin(whole, depths, random)]
    versions += [np.where(luck < share, np.nan, whole) for share in MISSING_SHARES]
    linear, covariates = Unit(caller.unit.base), caller.covariates[rows]
    return np.array([caller.model.scores(each, linear, covariates) for each in versions])
