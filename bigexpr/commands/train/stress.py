"""How a model's accuracy holds up when its test samples are made worse."""

import numpy as np
import pandas as pd

from bigexpr import cluster
from bigexpr.model.frozen import Model
from bigexpr.stats.thinning import thin
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import take_columns, to_linear
from bigexpr.store.unit import Unit

DEPTHS = (1 / 2, 1 / 5, 1 / 20)
MISSING_SHARES = (1 / 20, 1 / 5, 1 / 2)
MOST_SAMPLES = 200
_SAMPLES_A_TASK = 8


def stress_test(
    model: Model, matrix: Matrix, columns: np.ndarray, truth: np.ndarray, seed: int
) -> pd.DataFrame:
    """`stress` (none, depth or genes), `share` of them kept, `accuracy` and `samples`.

    Only counts can be thinned. Each sample loses its own random genes, which averages over losses.
    """
    chosen = np.sort(np.random.default_rng(seed).permutation(len(truth))[:MOST_SAMPLES])
    if len(chosen) < len(truth):
        matrix = matrix.take_samples(chosen)
    values = matrix.load().values.T
    depths = DEPTHS if matrix.unit.base == "counts" else ()
    starts = range(0, len(values), _SAMPLES_A_TASK)
    blocks = cluster.map_threads(_calls, starts, values, columns, model, matrix.unit, depths, seed)
    accuracy = (np.concatenate(list(blocks), axis=1) == truth[chosen]).mean(axis=1)
    rows = [("none", 1.0)] + [("depth", share) for share in depths]
    rows += [("genes", 1 - share) for share in MISSING_SHARES]
    table = pd.DataFrame(rows, columns=["stress", "share"])
    return table.assign(accuracy=accuracy, samples=len(chosen))


def _calls(
    start: int,
    values: np.ndarray,
    columns: np.ndarray,
    model: Model,
    unit: Unit,
    depths: tuple[float, ...],
    seed: int,
) -> np.ndarray:
    """(stress, sample) calls for a run of samples."""
    random = np.random.default_rng([seed, start])
    whole = to_linear(take_columns(values[start : start + _SAMPLES_A_TASK], columns), unit)
    luck = random.random(whole.shape, np.float32)
    versions = [whole, *thin(whole, depths, random)]
    versions += [np.where(luck < share, np.nan, whole) for share in MISSING_SHARES]
    linear = Unit(unit.base)
    return np.array([model.probabilities(each, linear).argmax(axis=1) for each in versions])
