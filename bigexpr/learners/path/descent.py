"""All fits moving down the path together, so that one pass over the matrix checks them all."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bigexpr.learners.path.crew import Crew
from bigexpr.learners.path.design import Design
from bigexpr.learners.path.solver_kernels import LOWEST_LOG, Candidates, solve

N_LAMBDAS = 100
# The path ends early by the rules, and with the defaults, of glmnet.control.
MIN_LAMBDAS = 5
MAX_EXPLAINED = 0.999
MIN_EXPLAINED_GAIN = 1e-5


@dataclass(frozen=True)
class Step:
    """The solution at one λ of the first fit, which has all samples."""

    penalty: float
    genes: np.ndarray  # those that are non-zero for any class
    coefficients: np.ndarray  # (class, those genes) on the features' own scale
    intercepts: np.ndarray  # (class,)
    uses: np.ndarray  # (gene,) how many of the other fits use each gene


class Descent:
    """The fits' state. `weights` is (fit, sample), and 0 where a fit does not train.

    A coefficient is named by its place in a (fit, class, gene) array, and only candidates are kept:
    those that are non-zero or pass the sequential strong rule (Tibshirani et al., 2012).
    """

    def __init__(
        self,
        design: Design,
        codes: np.ndarray,
        weights: np.ndarray,
        l1_ratio: float,
        crew: Crew,
    ) -> None:
        self._design, self._l1_ratio, self._crew = design, l1_ratio, crew
        padding = design.n_padded - design.n_samples
        self._weights = np.pad(weights / weights.sum(axis=1, keepdims=True), [(0, 0), (0, padding)])
        shares = np.array([np.bincount(codes, fit[: len(codes)]) for fit in self._weights])
        intercepts = np.log(np.maximum(shares, np.exp(LOWEST_LOG)))
        if shares.shape[1] == 2:
            codes, intercepts = codes - 1, np.diff(intercepts)
        self._outcomes = np.pad(codes, (0, padding))
        self._n_fits, self._n_classes = intercepts.shape
        self.scores = np.repeat(intercepts[:, :, None], design.n_padded, axis=2)
        self._earlier_intercepts = intercepts
        self._residuals = np.empty(self.scores.shape, np.float32)
        self._losses = np.empty(self._n_fits)
        self._pulls = np.empty((intercepts.size, design.n_genes), np.float32)
        self._places = np.empty(0, np.int64)
        self._values, self._earlier_values = np.empty(0), np.empty(0)

    def steps(self) -> Iterator[Step]:
        """Solve at each λ in turn. `scores` (fit, class, sample) belong to the latest step."""
        self._solve(np.arange(self._n_fits), 0.0)
        null_loss = self._losses[0]
        previous = float(self._pulls[: self._n_classes].max()) / self._l1_ratio or 1.0
        depth = 1e-2 if self._design.n_samples < self._design.n_genes else 1e-4
        explained = 0.0
        for count, penalty in enumerate(previous * np.geomspace(1, depth, N_LAMBDAS), start=1):
            self._extrapolate()
            self._choose_candidates(2 * penalty - previous, self._values != 0)
            self._settle(penalty)
            yield self._step(penalty)
            gain = 1 - self._losses[0] / null_loss - explained
            explained, previous = explained + gain, penalty
            if count >= MIN_LAMBDAS and (explained > MAX_EXPLAINED or gain < MIN_EXPLAINED_GAIN):
                return

    def active(self) -> tuple[np.ndarray, np.ndarray]:
        """The places and values of the coefficients that are not zero."""
        return self._places[self._values != 0], self._values[self._values != 0]

    def _extrapolate(self) -> None:
        """Start from where the last two solutions point, stopping coefficients at zero."""
        values, intercepts = self._values, self.scores[:, :, -1].copy()
        ahead = 2 * values - self._earlier_values
        self._values, self._earlier_values = np.where(ahead * values > 0, ahead, 0), values
        self.scores[:, :, -1] += intercepts - self._earlier_intercepts
        self._earlier_intercepts = intercepts

    def _pulled(self, penalty: float) -> np.ndarray:
        """(fit × class × gene,) whether the loss pulls harder than this λ holds back."""
        return self._pulls.ravel() > np.float32(self._l1_ratio * penalty)

    def _choose_candidates(self, penalty: float, keep: np.ndarray) -> None:
        chosen = self._pulled(penalty)
        chosen[self._places[keep]] = True
        stays = chosen[self._places]
        places = np.flatnonzero(chosen)
        moved_to = np.searchsorted(places, self._places[stays])
        values, earlier = np.zeros((2, len(places)))
        values[moved_to], earlier[moved_to] = self._values[stays], self._earlier_values[stays]
        self._places, self._values, self._earlier_values = places, values, earlier

    def _settle(self, penalty: float) -> None:
        """Solve, and solve again wherever a gene that was left out turns out to belong."""
        fits = np.arange(self._n_fits)
        while True:
            self._solve(fits, penalty)
            missed = self._pulled(penalty)
            missed[self._places] = False
            fits = np.flatnonzero(missed.reshape(self._n_fits, -1).any(axis=1))
            if not len(fits):
                return
            self._choose_candidates(penalty, np.ones(len(self._places), bool))

    def _solve(self, fits: np.ndarray, penalty: float) -> None:
        """Solve these fits on their candidates, then measure their pull on every gene."""
        design, n_classes = self._design, self._n_classes
        rows, genes = np.divmod(self._places, design.n_genes)
        bounds = np.searchsorted(rows, np.arange(len(self._pulls) + 1))
        scales = design.penalty_scales(rows // n_classes, genes)
        l1, l2 = penalty * self._l1_ratio * scales, penalty * (1 - self._l1_ratio) * scales**2
        slots = design.slots(genes)

        def solve_fit(fit: int) -> None:
            own = bounds[fit * n_classes : (fit + 1) * n_classes + 1]
            part = slice(own[0], own[-1])
            self._losses[fit] = solve(
                design.columns,
                self._outcomes,
                self._weights[fit],
                Candidates(own - own[0], slots[part], l1[part], l2[part], self._values[part]),
                self.scores[fit],
                self._residuals[fit],
            )

        self._crew.run(solve_fit, fits.tolist())
        changed = (fits[:, None] * n_classes + np.arange(n_classes)).ravel()
        design.measure_pulls(self._residuals.reshape(len(self._pulls), -1), changed, self._pulls)

    def _step(self, penalty: float) -> Step:
        design, active = self._design, self._values != 0
        rows, all_genes = np.divmod(self._places[active], design.n_genes)
        used = np.zeros((self._n_fits, design.n_genes), bool)
        used[rows // self._n_classes, all_genes] = True
        genes, first = np.flatnonzero(used[0]), rows < self._n_classes
        coefficients = np.zeros((self._n_classes, len(genes)))
        columns = np.searchsorted(genes, all_genes[first])
        coefficients[rows[first], columns] = self._values[active][first]
        coefficients /= design.deviations[genes]
        intercepts = self.scores[0, :, -1] - (coefficients * design.centres[genes]).sum(axis=1)
        if self._n_classes > 1:
            intercepts -= intercepts.mean()
        uses = used[1:].sum(axis=0, dtype=np.min_scalar_type(self._n_fits))
        return Step(penalty, genes, coefficients, intercepts, uses)
