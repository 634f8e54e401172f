"""Every fit's means and deviations, from sums that add up over blocks of samples."""

import numpy as np

from bigexpr.errors import InputError

CONSTANT = 1e-12  # a variance under this share of the mean square is rounding
LEAST_VARIANCE = 1e-60  # below it, a gene's products with residuals underflow float32
_TILE_SAMPLES, _TILE_GENES = 256, 256


def power_sums(
    block: np.ndarray, weights: np.ndarray, origin: np.ndarray, into: np.ndarray | None = None
) -> np.ndarray:
    """(power, fit, gene) sums of the powers 1 and 2 of value minus origin.

    `block` is (sample, gene) and `weights` is (sample, fit).
    """
    sums = np.zeros((2, weights.shape[1], block.shape[1])) if into is None else into
    width = _TILE_GENES * max(_TILE_SAMPLES // len(block), 1)
    for left in range(0, block.shape[1], width):
        genes = slice(left, left + width)
        for top in range(0, len(block), _TILE_SAMPLES):
            samples = slice(top, top + _TILE_SAMPLES)
            with np.errstate(over="ignore", invalid="ignore"):  # refused once the sums show it
                tile = block[samples, genes].astype(np.float64)
                tile -= origin[genes]
                sums[0, :, genes] += weights[samples].T @ tile
                sums[1, :, genes] += weights[samples].T @ np.square(tile, out=tile)
    return sums


def means_and_deviations(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(fit, gene) each, if a fit's weights added up to 1. A constant gene's deviation is 0."""
    means, squares = sums
    finite = np.isfinite(squares).all(axis=0)
    if not finite.all():
        raise InputError(
            f"Column {np.argmin(finite):,} of the features holds a missing, infinite or huge "
            "value. Fill it in or drop the gene."
        )
    variances = squares - means**2
    variances[variances < CONSTANT * squares + LEAST_VARIANCE] = 0
    return means, np.sqrt(variances)
