"""What the ridge solver multiplies by: unpenalised columns, then the genes in one of two forms.

The genes are standardised, less their regression on the unpenalised columns. That leaves the
solution as it is, and keeps the two sets of parameters from pulling against each other.
"""

from dataclasses import dataclass
from operator import add

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.markers import standard_covariates
from bigexpr.learners.path.moments import means_and_deviations, power_sums
from bigexpr.store.matrix import Matrix, band_bytes

_SLICE_VALUES = 2**21  # standardised at once
_SKETCHED = 128  # leading components that precondition the chunked genes
_ROUNDING = 1e-7  # of float32, beside the largest eigenvalue


@dataclass(frozen=True, eq=False)
class Standardised:
    """Genes of mean 0 and variance 1, never held as such. A constant gene's `factors` is 0."""

    matrix: Matrix
    means: np.ndarray
    factors: np.ndarray

    @classmethod
    def of(cls, matrix: Matrix, weights: np.ndarray) -> Standardised:
        origin = matrix.source.read(np.arange(1))[0].astype(float)
        shares = weights[:, None] / weights.sum()
        sums = matrix.reduce_blocks(
            power_sums, add, origin, per_sample=shares, description="Standardising genes"
        )
        (means,), (deviations,) = means_and_deviations(sums)
        return cls(matrix, (origin + means).astype(np.float32), reciprocals(deviations))

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        """(row, gene) to (row, sample)."""
        raw = (coefficients * self.factors).astype(np.float32)
        blocks = self.matrix.map_blocks(_scores, self.means, raw, description="Fitting the ridge")
        return np.concatenate(list(blocks), axis=1, dtype=float)

    def against(self, residuals: np.ndarray) -> np.ndarray:
        """(row, sample) to (row, gene)."""
        rows = np.ascontiguousarray(residuals.T, np.float32)
        return self.factors * self.matrix.reduce_blocks(
            _products, add, self.means, per_sample=rows, description="Fitting the ridge"
        )

    def gram(self) -> np.ndarray:
        """(sample, sample) products, added up over bands of genes."""
        n_genes, n = self.matrix.n_genes, self.matrix.n_samples
        gram = np.zeros((n, n))
        n_bands = 1 if self.matrix.in_memory else 4 * n * n_genes // band_bytes() + 1
        for band in np.array_split(np.arange(n_genes), n_bands):
            values = (self.matrix if n_bands == 1 else self.matrix.take_genes(band)).load().values.T
            means, factors = self.means[band], self.factors[band].astype(np.float32)
            width = max(_SLICE_VALUES // n, n)
            for genes in (slice(start, start + width) for start in range(0, len(band), width)):
                part = values[:, genes] - means[genes]
                part *= factors[genes]
                gram += part @ part.T
        return gram


def _scores(block: np.ndarray, means: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    return coefficients @ (block - means).T


def _products(block: np.ndarray, residuals: np.ndarray, means: np.ndarray) -> np.ndarray:
    return residuals.T @ (block - means)


class Design:
    """`free` and `penalised` are (column, sample), all at right angles; `free` is of length 1.

    Parameters, scores and residuals have a row for each fit and score.
    """

    def __init__(self, free: np.ndarray, penalised: np.ndarray | None = None) -> None:
        self.free = free
        self._penalised = free[:0] if penalised is None else penalised
        self._eigenvalues = np.einsum("cs,cs->c", self._penalised, self._penalised)
        self.n_penalised = len(self._penalised)

    def scores(self, parameters: np.ndarray) -> np.ndarray:
        """(row, sample), from the penalised parameters."""
        return parameters @ self._penalised

    def gradient(self, residuals: np.ndarray) -> np.ndarray:
        """In the penalised parameters."""
        return residuals @ self._penalised.T

    def precondition(
        self, gradient: np.ndarray, curvatures: np.ndarray, penalties: np.ndarray
    ) -> np.ndarray:
        """The Newton step, were the (row, 1) curvatures the same for every sample."""
        return gradient / (curvatures * self._eigenvalues + penalties)

    def coefficients(self, parameters: np.ndarray) -> np.ndarray:
        """(row, gene), for standardised genes."""
        return parameters


class Components(Design):
    """The genes' principal components, of which there are no more than samples."""

    def __init__(self, free: np.ndarray, genes: Standardised) -> None:
        gram = genes.gram()
        eigenvalues, vectors = np.linalg.eigh(apart_from(free, apart_from(free, gram).T))
        kept = eigenvalues > _ROUNDING * max(eigenvalues[-1], gram.diagonal().max())
        super().__init__(free, vectors.T[kept] * np.sqrt(eigenvalues[kept])[:, None])
        self._genes = genes

    def coefficients(self, parameters: np.ndarray) -> np.ndarray:
        return self._genes.against(self.scores(parameters / self._eigenvalues))


class Chunks(Design):
    """The genes themselves. Each product is a pass over the matrix.

    A few co-expressed modules make the problem stiff, so a sketch of the leading components
    (Halko, Martinsson and Tropp, 2011) preconditions it. The solution does not depend on it.
    """

    def __init__(self, free: np.ndarray, genes: Standardised) -> None:
        super().__init__(free)
        self._genes, self.n_penalised = genes, genes.matrix.n_genes
        rows = np.random.default_rng(0).standard_normal((_SKETCHED, genes.matrix.n_samples))
        for product in (self.gradient, self.scores):
            rows = np.linalg.qr(product(rows).T)[0].T
        _, sizes, self._loadings = np.linalg.svd(self.gradient(rows), full_matrices=False)
        self._eigenvalues = sizes**2

    def scores(self, parameters: np.ndarray) -> np.ndarray:
        return apart_from(self.free, self._genes.times(parameters))

    def gradient(self, residuals: np.ndarray) -> np.ndarray:
        return self._genes.against(apart_from(self.free, residuals))

    def precondition(
        self, gradient: np.ndarray, curvatures: np.ndarray, penalties: np.ndarray
    ) -> np.ndarray:
        steps = 1 / (curvatures * self._eigenvalues + penalties)
        rest = steps[:, -1:]
        return gradient * rest + (gradient @ self._loadings.T * (steps - rest)) @ self._loadings


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """(rank, sample) rows that span the (sample, column) columns."""
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors.T[sizes > 1e-9 * sizes.max(initial=0)]


def apart_from(basis: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows less their regression on those of an orthonormal basis."""
    return rows - rows @ basis.T @ basis


def reciprocals(sizes: np.ndarray) -> np.ndarray:
    """0 for 0, so that a constant column drops out."""
    return np.divide(1, sizes, where=sizes > 0, out=np.zeros(sizes.shape))


def centred_covariates(cohort: Cohort) -> np.ndarray:
    """(sample, covariate) over `covariate_scales`."""
    scaled = standard_covariates(cohort)
    return scaled - scaled.mean(axis=0)
