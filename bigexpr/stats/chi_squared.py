"""Quantiles of χ² without scipy.stats, which takes longer to import than a model takes to train."""

import numpy as np
from numpy.typing import ArrayLike


def chi_squared_ratio(freedom: ArrayLike, z: float) -> np.ndarray:
    """χ² over its degrees of freedom, at the quantile of a normal `z` (Wilson and Hilferty)."""
    spread = 2 / (9 * np.maximum(freedom, 1))
    return np.maximum(1 - spread + z * np.sqrt(spread), 0) ** 3
