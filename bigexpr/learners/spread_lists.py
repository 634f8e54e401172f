"""Least-squares ridge fits to one fold's lists of genes, at every length and penalty."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bigexpr.learners.ridge_designs import apart_from
from bigexpr.learners.spread_genes import Adjustment, GeneEvidence

# In mean eigenvalues of the samples' Gram matrix. Each is the ratio of noise to signal.
PENALTIES = np.array([30, 10, 3, 1, 0.3, 0.1, 0.03, 0.01])
_KRYLOV_STEPS = 80  # enough for the lightest of them


@dataclass(frozen=True, eq=False)
class Pool:
    """All the genes that a fit may use, scaled.

    Attributes:
        values: (sample, gene) float32, less each gene's mean and perhaps each sample's level.
        shifts: (gene,) the variance of its scaled level between studies.
    """

    genes: np.ndarray
    values: np.ndarray
    means: np.ndarray
    factors: np.ndarray
    shifts: np.ndarray
    is_levelled: bool

    @classmethod
    def of(
        cls, genes: np.ndarray, values: np.ndarray, evidence: GeneEvidence, levelled: bool
    ) -> Pool:
        """`values` is the pool's to change."""
        means, factors = evidence.means[genes], evidence.factors[genes]
        levelled = levelled and len(genes) > 1
        values -= means.astype(np.float32)
        if levelled:
            values -= values.mean(axis=1, keepdims=True)
        values *= factors.astype(np.float32)
        return cls(genes, values, means, factors, evidence.shifts[genes] * factors**2, levelled)

    @cached_property
    def gram(self) -> np.ndarray:
        return self.values @ self.values.T

    def unscaled(self, coefficients: np.ndarray) -> np.ndarray:
        """(gene,) weights that give the same scores, but for a constant, from the raw values."""
        weights = coefficients * self.factors
        return weights - weights.mean() if self.is_levelled else weights


@dataclass(frozen=True, eq=False)
class ListFits:
    """One list's fits.

    Attributes:
        places: the list's positions in the pool, or a slice for all of it.
        scores: (sample, penalty), for every sample.
        solutions: (gene, penalty) coefficients; or if `is_dual`, (sample, penalty) weights that
            make the coefficients from the samples' values.
    """

    places: np.ndarray | slice
    scores: np.ndarray
    solutions: np.ndarray
    is_dual: bool

    @classmethod
    def of(cls, pool: Pool, places: np.ndarray | slice, fit: Adjustment) -> ListFits:
        """By whichever Gram matrix is smaller: the samples' or the genes'."""
        rows, roots = fit.rows, fit.roots
        values = pool.values if isinstance(places, slice) else pool.values.take(places, axis=1)
        # The error that a new study's shifts will add, as a further penalty on each gene.
        shifts = pool.shifts[places] * (roots @ roots)
        if values.shape[1] < len(rows):
            own = values[rows]
            own *= roots.astype(np.float32)[:, None]
            basis = fit.basis.astype(np.float32)
            own -= basis.T @ (basis @ own)
            right = fit.targets.astype(np.float32) @ own
            solutions = _solved(own.T @ own, right, shifts, len(values))
            return cls(places, values @ solutions.astype(np.float32), solutions, False)
        gram = pool.gram if isinstance(places, slice) else values @ values.T
        own = gram[np.ix_(rows, rows)] * np.outer(roots, roots)
        own = apart_from(fit.basis, apart_from(fit.basis, own).T)
        solved = _solved(own, fit.targets, np.full(len(rows), shifts.mean()), len(values))
        solutions = np.zeros((len(gram), len(PENALTIES)))
        solutions[rows] = solved * roots[:, None]
        return cls(places, gram @ solutions, solutions, True)

    def coefficients(self, pool: Pool, shares: np.ndarray) -> np.ndarray:
        """(pool gene,) of the fits added up in these (penalty,) shares."""
        mixed, coefficients = self.solutions @ shares, np.zeros(len(pool.genes))
        if self.is_dual:
            mixed = mixed.astype(np.float32) @ pool.values[:, self.places]
        coefficients[self.places] = mixed
        return coefficients


def _solved(gram: np.ndarray, right: np.ndarray, added: np.ndarray, n_samples: int) -> np.ndarray:
    """`n_samples` is the cohort's, so that a fold shrinks as much as the final fit does."""
    penalties = PENALTIES * (float(gram.trace()) / n_samples or 1.0)
    gram = gram.astype(float)
    gram.flat[:: len(gram) + 1] += added
    if len(gram) > 2 * _KRYLOV_STEPS:
        eigenvalues, vectors = _ritz_pairs(gram, right)
    else:
        eigenvalues, vectors = np.linalg.eigh(gram)
    return vectors @ ((right @ vectors)[:, None] / (eigenvalues.clip(0)[:, None] + penalties))


def _ritz_pairs(gram: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `eigh`, within the space that Lanczos's method reaches from `start`.

    That space holds the conjugate gradient solutions for every penalty at once.
    """
    basis, products = np.zeros((2, _KRYLOV_STEPS, len(gram)))
    vector = start
    for step in range(_KRYLOV_STEPS):
        new = apart_from(basis[:step], apart_from(basis[:step], vector))  # twice, for rounding
        size = np.sqrt(new @ new)
        if size <= 1e-8 * np.sqrt(vector @ vector):
            break
        basis[step] = new / size
        products[step] = vector = gram @ basis[step]
    eigenvalues, vectors = np.linalg.eigh(basis @ products.T)
    return eigenvalues, basis.T @ vectors
