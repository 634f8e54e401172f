"""The features as the fits see them: centred, on each fit's scale, and copied only on demand."""

from collections.abc import Callable

import numpy as np

from bigexpr.errors import InputError
from bigexpr.learners.path import gene_kernels
from bigexpr.learners.path.crew import Crew

PADDING = 16  # samples are padded to a multiple of this: whole SIMD vectors, and one to spare
CONSTANT = 1e-12  # a variance under this share of the mean square is rounding
LEAST_VARIANCE = 1e-60  # below it, a gene's products with residuals underflow float32


class Design:
    """`training` is (fit, sample) and says who trains each fit; the first fit has everybody."""

    def __init__(
        self,
        features: np.ndarray,
        weights: np.ndarray,
        training: np.ndarray,
        crew: Crew,
    ) -> None:
        self.n_samples, self.n_genes = features.shape
        self.n_padded = (self.n_samples // PADDING + 1) * PADDING
        self._features, origin = _single_precision(features)
        self._crew = crew
        n_tiles = -(-self.n_genes // gene_kernels.TILE)
        width = -(-n_tiles // crew.size) * gene_kernels.TILE
        self._slabs = [(at, min(at + width, self.n_genes)) for at in range(0, self.n_genes, width)]

        offsets, deviations = self._moments(weights, training)
        self.means, self.deviations = origin + offsets[0], deviations[0]
        # Intercepts absorb any centre. The mean in the fit where a gene varies least is near every
        # fit's mean, on that fit's scale; the overall mean is not, if an outlier is held out.
        central = offsets[deviations.argmin(axis=0), np.arange(self.n_genes)]
        self._centres = (self._features[0] + central).astype(np.float32)
        self.centres = origin - self._features[0] + self._centres
        # A gene that is constant in a fit feels no pull there, so it never becomes a candidate.
        varies = (deviations**2 > CONSTANT * self.deviations**2) & (self.deviations > 0)
        self._inverse_scales = np.zeros(deviations.shape, np.float32)
        np.divide(1, deviations, out=self._inverse_scales, where=varies)

        # Rows that are never written take no memory.
        self.columns = np.zeros((self.n_genes, self.n_padded), np.float32)
        self._slots = np.full(self.n_genes, -1)
        self._n_slots = 0

    def _moments(self, weights: np.ndarray, training: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(fit, gene) means less the first sample, and deviations."""
        order = np.lexsort(training)
        differs = np.diff(training[:, order], axis=1).any(axis=0)
        bounds = np.flatnonzero(np.concatenate([[True], differs, [True]]))
        shares = training[:, order[bounds[:-1]]] / (training * weights).sum(axis=1, keepdims=True)
        moments = np.zeros((2, len(training), self.n_genes))
        groups = order, bounds, np.ascontiguousarray(shares)
        self._over_genes(gene_kernels.add_moments, weights, *groups, moments)
        means, squares = moments
        if not np.isfinite(squares[0]).all():
            raise InputError(
                f"Column {np.argmin(np.isfinite(squares[0])):,} of the features holds a missing, "
                "infinite or huge value. Fill it in or drop the gene."
            )
        variances = squares - means**2
        variances[variances < CONSTANT * squares + LEAST_VARIANCE] = 0
        return means, np.sqrt(variances)

    def _over_genes(self, kernel: Callable[..., None], *arguments: np.ndarray) -> None:
        self._crew.run(lambda slab: kernel(*slab, self._features, *arguments), self._slabs)

    def measure_pulls(self, residuals: np.ndarray, rows: np.ndarray, pulls: np.ndarray) -> None:
        """Fill these rows of `pulls` with the size of the loss's gradient on each fit's scale."""
        self._over_genes(
            gene_kernels.measure_pulls,
            self._centres,
            residuals,
            rows,
            self._inverse_scales,
            pulls,
        )

    def slots(self, genes: np.ndarray) -> np.ndarray:
        """The rows of `columns` that hold these genes, less `centres` and over `deviations`."""
        new = np.unique(genes[self._slots[genes] < 0])
        start, self._n_slots = self._n_slots, self._n_slots + len(new)
        self._slots[new] = np.arange(start, self._n_slots)
        gene_kernels.copy_columns(
            self._features, new, self._centres, self.deviations, self.columns[start:]
        )
        return self._slots[genes]

    def penalty_scales(self, fits: np.ndarray, genes: np.ndarray) -> np.ndarray:
        """What turns a coefficient of `columns` into the one that its fit penalises."""
        return 1 / (self._inverse_scales[fits, genes] * self.deviations[genes])


def _single_precision(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A read-only float32 matrix that differs by a shift of each gene, and the first sample."""
    origin = features[0].astype(np.float64)
    if features.dtype == np.float32:
        single = np.ascontiguousarray(features).view()
    else:
        with np.errstate(over="ignore", invalid="ignore"):  # refused once the moments show it
            single = np.subtract(features, origin, out=np.empty(features.shape, np.float32))
    single.flags.writeable = False
    return single, origin
