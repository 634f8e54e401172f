"""A design over an array: every gene is watched at every step, by a pass or by a forecast."""

import numpy as np

from bigexpr.learners.path.crew import Crew
from bigexpr.learners.path.design import Design, as_columns, with_everybody
from bigexpr.learners.path.forecast import Forecast
from bigexpr.learners.path.gene_kernels import TILE, by_sample, measure_gradients, scratch_for
from bigexpr.learners.path.moments import power_sums
from bigexpr.learners.path.problem import Problem

LEAST_SAMPLES_TO_FORECAST = 200  # with fewer, a pass costs hardly more
SLACK = 0.25  # a forecast that may be further off than this share of a limit is not tried
# Of the genes: so many cost about half a pass to copy out, and so many to measure once they are.
NEW_SHARE, HELD_SHARE = 0.01, 0.25
_COPIED_AT_ONCE = 2**16  # values


class InMemory(Design):
    def __init__(
        self,
        features: np.ndarray,
        problem: Problem,
        weights: np.ndarray,
        allowed: np.ndarray | None,
        crew: Crew,
    ) -> None:
        self._features, shift = _single_precision(features)
        n_genes = features.shape[1]
        width = -(-n_genes // (TILE * crew.size)) * TILE
        self._slabs = [(at, min(at + width, n_genes)) for at in range(0, n_genes, width)]

        origin, shares = self._features[0], with_everybody(problem, weights)
        sums = np.empty((2, shares.shape[1], n_genes))

        def add_up(left: int) -> None:
            genes = slice(left, left + TILE)
            sums[:, :, genes] = power_sums(self._features[:, genes], shares, origin[genes])

        crew.run(add_up, range(0, n_genes, TILE))
        super().__init__(problem, weights, allowed, origin, sums, crew)
        self.means[:n_genes] += shift
        self.centres[:n_genes] += shift
        self._forecast = None
        if self.n_samples >= LEAST_SAMPLES_TO_FORECAST:
            self._forecast = Forecast(weights.repeat(self._n_classes, axis=0), n_genes)

    def slots(self, columns: np.ndarray) -> np.ndarray:
        new = np.unique(columns[self._slots[columns] < 0])
        if len(new):
            slots, centres, units = self._give_slots(new), self._centres[new], self._units[new]
            height = max(_COPIED_AT_ONCE // len(new), 1)

            def copy(top: int) -> None:
                block = self._features[top : top + height].take(new, axis=1)
                self.columns[slots, top : top + len(block)] = as_columns(block, centres, units)

            self._crew.run(copy, range(0, self.n_samples, height))
        return self._slots[columns]

    def measure(self, residuals: np.ndarray, rows: np.ndarray, limits: np.ndarray) -> None:
        if self._forecast and self._foretell(self._forecast, residuals, rows, limits):
            return
        packed = by_sample(residuals[rows])
        shared = self._features, self._centres, packed, rows, self._gradient_factors, self.gradients

        def measure_slab(slab: tuple[int, int]) -> None:
            measure_gradients(*slab, *shared, scratch_for(packed))

        self._crew.run(measure_slab, self._slabs)
        if self._forecast:
            signed = self.gradients[rows, : self.n_genes]
            self._forecast.learn(rows, residuals[rows, : self.n_samples], signed)
        np.abs(self.gradients, out=self.gradients)

    def _foretell(
        self, forecast: Forecast, residuals: np.ndarray, rows: np.ndarray, limits: np.ndarray
    ) -> bool:
        """Measure only the genes that the forecast leaves in doubt, unless a pass costs less."""
        mixtures, errors = forecast.mixtures(rows, residuals[rows, : self.n_samples])
        surely_under = limits - errors / self._least_factor
        most_held = HELD_SHARE * self.n_genes
        if len(self.columns) > most_held or not (surely_under > (1 - SLACK) * limits).all():
            return False
        in_doubt = np.zeros(self.n_genes, bool)
        for row, mixture, limit in zip(rows, mixtures, surely_under.tolist(), strict=True):
            foretold = self.gradients[row, : self.n_genes]
            forecast.gradients(row, mixture, foretold)
            in_doubt |= foretold > limit
        new = np.flatnonzero(in_doubt & (self._slots[: self.n_genes] < 0))
        if len(new) > NEW_SHARE * self.n_genes:
            return False
        self.slots(new)
        self._measure_held(residuals, rows)
        return True


def _single_precision(features: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
    """A read-only float32 matrix, and the shift of each gene that would restore it."""
    shift: np.ndarray | float = 0.0
    if features.dtype == np.float32:
        single = np.ascontiguousarray(features).view()
    else:
        shift = features[0].astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):  # refused once the moments show it
            single = np.subtract(features, shift, out=np.empty(features.shape, np.float32))
    single.flags.writeable = False
    return single, shift
