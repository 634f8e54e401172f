"""A design over an array: every gene is watched at every step."""

import numpy as np

from bigexpr.learners.path.crew import Crew
from bigexpr.learners.path.design import Design, as_columns, with_everybody
from bigexpr.learners.path.gene_kernels import TILE, by_sample, measure_gradients, scratch_for
from bigexpr.learners.path.moments import power_sums
from bigexpr.learners.path.problem import Problem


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
        self._crew, n_genes = crew, features.shape[1]
        width = -(-n_genes // (TILE * crew.size)) * TILE
        self._slabs = [(at, min(at + width, n_genes)) for at in range(0, n_genes, width)]

        origin, shares = self._features[0], with_everybody(problem, weights)
        sums = np.empty((2, shares.shape[1], n_genes))

        def add_up(left: int) -> None:
            genes = slice(left, left + TILE)
            sums[:, :, genes] = power_sums(self._features[:, genes], shares, origin[genes])

        crew.run(add_up, range(0, n_genes, TILE))
        super().__init__(problem, weights, allowed, origin, sums)
        self.means[:n_genes] += shift
        self.centres[:n_genes] += shift

    def slots(self, columns: np.ndarray) -> np.ndarray:
        new = np.unique(columns[self._slots[columns] < 0])
        if len(new):
            slots, block = self._give_slots(new), self._features.take(new, axis=1)
            copies = as_columns(block, self._centres[new], self._units[new])
            self.columns[slots, : self.n_samples] = copies
        return self._slots[columns]

    def measure(self, residuals: np.ndarray, rows: np.ndarray) -> None:
        packed = by_sample(residuals[rows])
        shared = self._features, self._centres, packed, rows, self._gradient_factors, self.gradients

        def measure_slab(slab: tuple[int, int]) -> None:
            measure_gradients(*slab, *shared, scratch_for(packed))

        self._crew.run(measure_slab, self._slabs)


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
