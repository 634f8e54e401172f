"""All fits at one λ, solved together so that one pass over the genes checks them all."""

from dataclasses import dataclass

import numpy as np

from bigexpr.learners.path.crew import Crew
from bigexpr.learners.path.design import Design, padded
from bigexpr.learners.path.in_chunks import InChunks
from bigexpr.learners.path.in_memory import InMemory
from bigexpr.learners.path.problem import Problem
from bigexpr.learners.path.solver_kernels import LEAST_OBJECTIVE, Candidates, solve
from bigexpr.store.matrix import Matrix

TOLERANCE = 1e-7
START_TOLERANCE = 1e-11  # the grid of λ hangs on the gradient there
# A ridge on unpenalised columns, too slight to tell, gives one finite answer if they are collinear
# or separate the outcomes.
FREE_RIDGE = 1e-7


@dataclass(frozen=True)
class Step:
    """Every fit's solution at one λ, in the solver's units."""

    penalties: np.ndarray  # (fit,) λ
    places: np.ndarray  # of the non-zero coefficients in a (fit, class, column) array, rising
    values: np.ndarray  # those coefficients, of the design's `columns`
    intercepts: np.ndarray  # (fit, class)
    explained: np.ndarray  # (fit,) shares of the deviance
    converged: bool


class Fits:
    """The fits' present state.

    Only candidates are kept: coefficients that are free, are not zero, or pass the sequential
    strong rule (Tibshirani et al., 2012).
    """

    def __init__(
        self, problem: Problem, training: np.ndarray, allowed: np.ndarray | None, crew: Crew
    ) -> None:
        self._problem, self._crew, family = problem, crew, problem.family
        weights = training * problem.weights
        weights /= weights.sum(axis=1, keepdims=True)
        self._n_fits, self._n_classes = len(weights), family.n_scores
        n_padded = padded(family.n_samples)
        self._response = family.response(n_padded - family.n_samples)
        self._weights = np.pad(weights, [(0, 0), (0, n_padded - family.n_samples)])
        self._ridge_factors = family.ridge_factors(weights)
        self._blind = family.intercepts(weights)
        self._scores = np.repeat(self._blind[:, :, None], n_padded, axis=2)
        self._residuals = np.zeros(self._scores.shape, np.float32)
        self._by_row = self._residuals.reshape(-1, n_padded)
        self._losses, self._converged = np.empty(self._n_fits), np.ones(self._n_fits, bool)

        none, bounds = np.empty(0), np.zeros(self._n_classes + 1, np.int64)
        blind = Candidates(bounds, bounds[:0], none, none, none)
        for fit in range(self._n_fits):
            self._solve_one(fit, np.empty((0, n_padded), np.float32), blind, TOLERANCE)
        self._blind_losses = np.maximum(self._losses, LEAST_OBJECTIVE)
        self.design: Design = (
            InChunks(problem.features, problem, weights, allowed, crew, self._by_row)
            if isinstance(problem.features, Matrix)
            else InMemory(problem.features, problem, weights, allowed, crew)
        )
        self._free = np.flatnonzero(np.repeat(self.design.free, self._n_classes, axis=0))
        self._fit_size = self._n_classes * self.design.n_columns
        self._places, self._values = self._free, np.zeros(len(self._free))

    @property
    def scores(self) -> np.ndarray:
        return self._scores[:, :, : self.design.n_samples]

    def start(self) -> np.ndarray:
        """Fit the unpenalised columns alone, and return each fit's first λ."""
        self._places, self._values = self._free, np.zeros(len(self._free))
        self._scores[:, :, -1] = self._blind
        self._solve(np.arange(self._n_fits), np.zeros(self._n_fits), START_TOLERANCE)
        largest = self.design.gradients.reshape(self._n_fits, -1).max(axis=1).astype(float)
        return np.where(largest > 0, largest, 1) / self._problem.l1_ratio

    def resume(self, steps: list[Step], going: np.ndarray) -> None:
        """Go back to the last of these steps."""
        last = steps[-1]
        self._places, self._values = last.places, last.values.copy()
        self._scores[:, :, -1] = last.intercepts
        self._solve(np.flatnonzero(going), last.penalties, np.inf)

    def advance(self, steps: list[Step], penalties: np.ndarray, going: np.ndarray) -> Step:
        """Solve at the next λ, and again wherever a gene that was left out turns out to belong."""
        if len(steps) > 1:
            self._extrapolate(*steps[-2:])
        previous = steps[-1].penalties if steps else penalties
        kept = (self._values != 0) & going[self._places // self._fit_size]
        self._places, self._values = self._places[kept], self._values[kept]
        likely = self._over(2 * penalties - previous, going)
        likely[self._free[going[self._free // self._fit_size]]] = True
        self._add(likely)
        fits = np.flatnonzero(going)
        while True:
            self._solve(fits, penalties, TOLERANCE)
            missed = self._over(penalties, going)
            missed[self._places] = False
            fits = np.flatnonzero(missed.reshape(self._n_fits, -1).any(axis=1))
            if not len(fits):
                break
            self._add(missed)
        self._problem.family.level(self._scores, self._weights)
        active = self._values != 0
        return Step(
            penalties,
            self._places[active],
            self._values[active],
            self._scores[:, :, -1].copy(),
            1 - self._losses / self._blind_losses,
            bool(self._converged[going].all()),
        )

    def trust(self, step: Step, going: np.ndarray) -> bool:
        limits = self._limits(step.penalties, going)
        return self.design.trust(self._by_row, limits, self.in_play([step]))

    def in_play(self, steps: list[Step]) -> np.ndarray:
        used = np.zeros(self.design.n_columns, bool)
        for step in steps:
            used[step.places % len(used)] = True
        return np.flatnonzero(used)

    def _extrapolate(self, earlier: Step, last: Step) -> None:
        """Start from where the last two solutions point, stopping coefficients at zero."""
        ahead = 2 * last.values - _values_at(last.places, earlier.places, earlier.values)
        self._places, self._values = last.places, np.where(ahead * last.values > 0, ahead, 0)
        self._scores[:, :, -1] = 2 * last.intercepts - earlier.intercepts

    def _limits(self, penalties: np.ndarray, going: np.ndarray) -> np.ndarray:
        """(row,) the largest gradient that these λ hold back."""
        limits = np.where(going, self._problem.l1_ratio * penalties, np.inf)
        return limits.astype(np.float32).repeat(self._n_classes)

    def _over(self, penalties: np.ndarray, going: np.ndarray) -> np.ndarray:
        """(place,) whether the gradient is more than these λ hold back."""
        return (self.design.gradients > self._limits(penalties, going)[:, None]).ravel()

    def _add(self, chosen: np.ndarray) -> None:
        """Make candidates of the places in this mask too."""
        chosen[self._places] = True
        places = np.flatnonzero(chosen)
        values = np.zeros(len(places))
        values[np.searchsorted(places, self._places)] = self._values
        self._places, self._values = places, values

    def _solve(self, fits: np.ndarray, penalties: np.ndarray, tolerance: float) -> None:
        """Solve these fits on their candidates, then measure their gradients."""
        design, n_classes, l1_ratio = self.design, self._n_classes, self._problem.l1_ratio
        rows, columns = np.divmod(self._places, design.n_columns)
        bounds, owners = np.searchsorted(rows, np.arange(len(self._by_row) + 1)), rows // n_classes
        scales, factors = (
            design.scales[owners, columns].astype(float),
            self._problem.factors[columns],
        )
        strengths = penalties[owners] * factors
        l1 = strengths * l1_ratio * scales
        ridges = strengths * (1 - l1_ratio) * self._ridge_factors[owners]
        l2 = np.where(factors > 0, ridges, FREE_RIDGE) * scales**2
        slots = design.slots(columns)

        def solve_fit(fit: int) -> None:
            own = bounds[fit * n_classes : (fit + 1) * n_classes + 1]
            part = slice(own[0], own[-1])
            found = Candidates(own - own[0], slots[part], l1[part], l2[part], self._values[part])
            self._solve_one(fit, design.columns, found, tolerance)

        self._crew.run(solve_fit, fits.tolist())
        measured = (fits[:, None] * n_classes + np.arange(n_classes)).ravel()
        design.measure(self._by_row, measured, l1_ratio * penalties[fits].repeat(n_classes))

    def _solve_one(
        self, fit: int, columns: np.ndarray, candidates: Candidates, tolerance: float
    ) -> None:
        self._losses[fit], self._converged[fit] = solve(
            columns,
            self._response,
            self._weights[fit],
            candidates,
            self._scores[fit],
            self._residuals[fit],
            tolerance,
        )


def _values_at(wanted: np.ndarray, places: np.ndarray, values: np.ndarray) -> np.ndarray:
    """From a sparse vector whose places rise."""
    nearest = np.searchsorted(places, wanted)
    return np.append(values, 0)[nearest] * (np.append(places, -1)[nearest] == wanted)
