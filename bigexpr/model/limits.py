"""How far is too far, from the distances of samples that were held out."""

import numpy as np

PERCENTILES = np.linspace(0, 1, 101)
_QUANTILE, _LOWEST_QUANTILE = 0.99, 0.98
_FAILED = 3.5 * 1.4826  # median absolute deviations of the log distance: 3.5 of a normal's own
_ODD_STUDY = 1.3  # times the middle study's median distance
_NEXT_STUDY = 1.1  # a few studies do not show how far the next may be
# Over a laboratory's median distance. Controls are more alike than cases are.
_LEAST_RATIO, _USUAL_RATIO, _UNSEEN_GROUP = 1.35, 1.5, 1.25


def training_limit(distances: np.ndarray, studies: np.ndarray) -> float:
    """The 99th percentile less failed samples and odd studies, but no lower than the 98th."""
    names, codes = np.unique(studies, return_inverse=True)
    medians = np.array([np.median(distances[codes == code]) for code in range(len(names))])
    usual = distances[(medians[codes] <= _ODD_STUDY * np.median(medians)) & (distances > 0)]
    if not len(usual):
        return 0.0
    logs = np.log(usual)
    centre = np.median(logs)
    sound = usual[logs <= centre + _FAILED * np.median(np.abs(logs - centre))]
    limit = max(np.quantile(sound, _QUANTILE), np.quantile(usual, _LOWEST_QUANTILE))
    return float(limit * (_NEXT_STUDY if len(names) > 1 else 1))


def local_limit(
    median: float, limit: float, percentiles: np.ndarray, across_studies: bool, all_groups: bool
) -> float:
    """For a laboratory whose known samples have this median distance, from training's `limit`.

    A few samples give a median but no tail, so the tail's length comes from training. A limit from
    one study already is that of one laboratory, and is only ever widened.
    """
    if across_studies and percentiles[50] > 0:
        ratio = max(_USUAL_RATIO, percentiles[95] / percentiles[50])
        limit = min(limit, median * ratio * (1 if all_groups else _UNSEEN_GROUP))
    return float(max(limit, _LEAST_RATIO * median))
