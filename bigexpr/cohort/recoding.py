"""Whether a column is an outcome in another form, and so would give it away."""

import numpy as np
import pandas as pd

_FEWEST, _FEWEST_OTHERS = 12, 4  # samples; among fewer, an honest column may match by chance
_SAME_ORDER = 0.99  # Spearman's correlation, which days rounded to months still reach


def recodes(values: np.ndarray, truth: np.ndarray) -> bool:
    """Whether it is `truth` renamed, split, rescaled or cut into ranges. Neither may have gaps."""
    levels, true_levels = (pd.factorize(each, sort=True)[0] for each in (values, truth))
    if len(values) < _FEWEST or min(map(_beyond_commonest, (levels, true_levels))) < _FEWEST_OTHERS:
        return False
    is_class = truth.dtype == object or true_levels.max() == 1
    has_levels = 3 * (levels.max() + 1) <= len(values)
    if is_class:
        decides = len(set(zip(levels, true_levels, strict=True))) == levels.max() + 1
        is_cut = values.dtype != object and _are_ranges(true_levels, levels)
        return bool((has_levels and decides) or is_cut)
    if has_levels and _are_ranges(levels, true_levels):
        return True
    if values.dtype == object:
        return False
    ranks = pd.DataFrame({"values": values, "truth": truth}).rank().to_numpy()
    return bool(abs(np.corrcoef(ranks.T)[0, 1]) > _SAME_ORDER)


def _are_ranges(levels: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether each level has a range of the numbers to itself."""
    ranges = pd.Series(numbers).groupby(levels).agg(["min", "max"]).sort_values("min").to_numpy()
    return bool((ranges[1:, 0] > ranges[:-1, 1]).all())


def _beyond_commonest(levels: np.ndarray) -> int:
    return len(levels) - int(np.bincount(levels).max())
