"""Every gene's gradient at a new step, foretold from the last few passes with a sure bound.

Residuals change smoothly along the path, so a step's are nearly a weighted sum of earlier ones, and
its gradients are nearly the same sum of theirs. As in `Sketch`, what is left over moves no
standardised gene's gradient by more than its own length.
"""

import numpy as np

PASSES_KEPT = 4
_ROUNDING = 1e-5  # of a measured gradient, as a share of its residuals' length


class Forecast:
    """`weights` is (row, sample)."""

    def __init__(self, weights: np.ndarray, n_genes: int) -> None:
        self._roots = np.sqrt(np.where(weights > 0, weights, np.inf))
        self._residuals = np.zeros((len(weights), PASSES_KEPT, weights.shape[1]))
        self._gradients = np.zeros((len(weights), PASSES_KEPT, n_genes), np.float32)
        self._n_passes = np.zeros(len(weights), np.int64)

    def learn(self, rows: np.ndarray, residuals: np.ndarray, gradients: np.ndarray) -> None:
        """Keep these rows' residuals and their signed gradients, in place of the oldest."""
        oldest = self._n_passes[rows] % PASSES_KEPT
        self._residuals[rows, oldest] = residuals / self._roots[rows]
        self._gradients[rows, oldest] = gradients
        self._n_passes[rows] += 1

    def mixtures(self, rows: np.ndarray, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (row, pass) weights that come nearest, and (row,) how far off a gradient can be."""
        known, wanted = self._residuals[rows], (residuals / self._roots[rows])[:, :, None]
        products = known @ known.swapaxes(1, 2)
        rounding = _ROUNDING * np.sqrt(products.diagonal(axis1=1, axis2=2))
        ridge = np.eye(PASSES_KEPT) * np.where(rounding > 0, rounding**2, 1)[:, None]
        mixtures = np.linalg.solve(products + ridge, known @ wanted)
        left = np.linalg.norm(wanted - known.swapaxes(1, 2) @ mixtures, axis=(1, 2))
        return mixtures[:, :, 0], left + (np.abs(mixtures[:, :, 0]) * rounding).sum(axis=1)

    def gradients(self, row: int, mixture: np.ndarray, out: np.ndarray) -> None:
        np.abs(np.matmul(mixture.astype(np.float32), self._gradients[row], out=out), out=out)
