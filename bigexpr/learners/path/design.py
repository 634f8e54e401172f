"""The columns as the fits see them: centred, on each fit's scale, and copied only on demand."""

from abc import ABC, abstractmethod

import numpy as np

from bigexpr.learners.path.crew import Crew
from bigexpr.learners.path.moments import CONSTANT, means_and_deviations, power_sums
from bigexpr.learners.path.problem import Problem

PADDING = 16  # samples are padded to a multiple of this: whole SIMD vectors, and one to spare
_SLOTS_A_TASK = 256


def padded(n_samples: int) -> int:
    return (n_samples // PADDING + 1) * PADDING


def with_everybody(problem: Problem, weights: np.ndarray) -> np.ndarray:
    """(sample, 1 + fit) weights: first those of all samples, which give each column its unit."""
    return np.column_stack([problem.weights / problem.weights.sum(), weights.T])


class Design(ABC):
    """The genes and then the covariates. A *row* is one class of one fit.

    A design may watch only some of the genes. Steps are then taken on trust, in batches, and
    `confirm` says how many of them stand.

    Args:
        weights: (fit, sample), each fit's adding up to 1.
        allowed: (fit, gene) which genes each fit may use, if not all.
        origin: (gene,) the values that `sums`, the genes' `power_sums`, were taken about.

    Attributes:
        means: (column,) over all samples, and `deviations` likewise.
        centres: (column,) what `columns` have had taken off, before division by `deviations`.
        columns: (slot, padded sample), with the covariates first.
        free: (fit, column) true where there is no penalty and the column can be used.
        scales: (fit, column) what turns a coefficient of `columns` into the one that is penalised.
        gradients: (row, column) the least λ × l1_ratio that would keep each coefficient at 0.
            It is 0 for one that is free, cannot be used, or is not watched.
    """

    def __init__(
        self,
        problem: Problem,
        weights: np.ndarray,
        allowed: np.ndarray | None,
        origin: np.ndarray,
        sums: np.ndarray,
        crew: Crew,
    ) -> None:
        self._crew, self._n_classes = crew, problem.family.n_scores
        self._least_factor = problem.factors[problem.factors > 0].min()
        covariates, self.n_genes = problem.covariates, problem.n_genes
        self.n_samples, self.n_columns = len(covariates), len(problem.factors)
        more = power_sums(covariates, with_everybody(problem, weights), covariates[0])
        offsets, deviations = means_and_deviations(np.concatenate([sums, more], axis=2))
        origin = np.concatenate([origin, covariates[0]])
        self.means, self.deviations = origin + offsets[0], deviations[0].copy()
        # Intercepts absorb any centre. The mean in the fit where a gene varies least is near every
        # fit's mean, on that fit's scale; the overall mean is not, if an outlier is held out.
        self.centres = origin + offsets[deviations.argmin(axis=0), np.arange(self.n_columns)]
        self._centres = self.centres[: self.n_genes].astype(np.float32)
        self.centres[: self.n_genes] = self._centres

        usable = (deviations[1:] ** 2 > CONSTANT * self.deviations**2) & (self.deviations > 0)
        if allowed is not None:
            usable[:, : self.n_genes] &= allowed
        self.free = usable & (problem.factors == 0)
        self._units = np.where(self.deviations > 0, self.deviations, 1)
        self.scales = (deviations[1:] / self._units).astype(np.float32)
        self._gradient_factors = np.zeros(usable.shape, np.float32)
        penalised = usable & ~self.free
        sizes = np.where(penalised, deviations[1:], 1) * problem.factors
        np.divide(1, sizes, out=self._gradient_factors, where=penalised)
        n_rows = len(weights) * self._n_classes
        self.gradients = np.zeros((n_rows, self.n_columns), np.float32)

        genes = self.n_genes
        self.columns = np.zeros((covariates.shape[1], padded(self.n_samples)), np.float32)
        standard = (covariates - self.centres[genes:]) / self._units[genes:]
        self.columns[:, : self.n_samples] = standard.T
        self._slots = np.append(np.full(genes, -1), np.arange(len(self.columns)))

    def slots(self, columns: np.ndarray) -> np.ndarray:
        """The rows of `columns` that hold these."""
        return self._slots[columns]

    @abstractmethod
    def measure(self, residuals: np.ndarray, rows: np.ndarray, limits: np.ndarray) -> None:
        """Update these rows of `gradients` from the (row, padded sample) residuals.

        A gradient that is sure to be under its row's limit need not be exact.
        """

    def trust(self, residuals: np.ndarray, limits: np.ndarray, in_play: np.ndarray) -> bool:
        """Note a step, at which no gradient should pass its row's limit. Can the batch go on?"""
        return True

    def confirm(self) -> int:
        """End the batch, and say how many of its last steps must be taken again."""
        return 0

    def refill(self, in_play: np.ndarray) -> None:  # noqa: B027
        """Watch these columns, and those that the last batch showed likeliest to enter."""

    def _measure_held(self, residuals: np.ndarray, rows: np.ndarray) -> None:
        """As `measure`, for the genes in `columns`."""
        held = np.flatnonzero(self._slots >= 0)
        products = np.empty((len(self.columns), len(rows)), np.float32)
        wanted = residuals[rows].T

        def multiply(top: int) -> None:
            slots = slice(top, top + _SLOTS_A_TASK)
            np.matmul(self.columns[slots], wanted, out=products[slots])

        self._crew.run(multiply, range(0, len(products), _SLOTS_A_TASK))
        factors = self._gradient_factors[:, held][rows // self._n_classes] * self._units[held]
        self.gradients[np.ix_(rows, held)] = np.abs(products[self._slots[held]].T) * factors

    def _give_slots(self, genes: np.ndarray) -> np.ndarray:
        """Vacant rows of `columns` for these genes, which it grows to have."""
        n_slots = max(len(self.columns), int(np.sum(self._slots >= 0)) + len(genes))
        # In place, so that the old rows and a copy of them are never held together.
        self.columns.resize((n_slots, self.columns.shape[1]), refcheck=False)
        vacant = np.ones(n_slots, bool)
        vacant[self._slots[self._slots >= 0]] = False
        self._slots[genes] = slots = np.flatnonzero(vacant)[: len(genes)]
        return slots


def as_columns(block: np.ndarray, centres: np.ndarray, units: np.ndarray) -> np.ndarray:
    """(gene, sample) from (sample, gene)."""
    return ((block - centres) * (1 / units).astype(np.float32)).T
