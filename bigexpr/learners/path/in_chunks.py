"""A design over a matrix that stays in its chunks: batch screening (Qian et al., 2020).

Only the likeliest few thousand genes are held, and many steps are solved on them alone. One pass
over the chunks then multiplies all those steps' residuals by every gene. Up to the first step at
which a gene that was not held might have entered, the steps are exact. The same pass names the
genes to hold next.

No size here depends on the memory allowed, so neither does the path.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from bigexpr import cluster
from bigexpr.learners.path.crew import Crew
from bigexpr.learners.path.design import Design, as_columns, with_everybody
from bigexpr.learners.path.moments import power_sums
from bigexpr.learners.path.problem import Problem
from bigexpr.learners.path.sketch import Sketch
from bigexpr.store.matrix import Matrix
from bigexpr.store.sources import MOST_BLOCK_VALUES, Selected

SPARE_GENES = (2000, 4000)  # held beyond those in play: between these, by `SPARE_VALUES`
SPARE_VALUES = 2**27
PASS_VALUES = 2**23  # vectors × genes that one pass adds up, and vectors × samples that it is sent
LEAST_VECTORS_A_ROW = 3
SLACK = 0.1  # a gene within this share of entering may be held, for want of knowing better
GROWTH = 4  # a batch ends once the genes in play have grown so many times, lest much be wasted
NEARNESS = 0.99  # what a gradient counts for, with each step that it lies further ahead
_BLOCK_SAMPLES = 256  # products of far fewer at a time run at half the speed
_TILE_VALUES = 2**18


class InChunks(Design):
    """`residuals` (row, padded sample) are those without any column, and name the first genes."""

    def __init__(
        self,
        matrix: Matrix,
        problem: Problem,
        weights: np.ndarray,
        allowed: np.ndarray | None,
        crew: Crew,
        residuals: np.ndarray,
    ) -> None:
        self._matrix, n = _in_large_blocks(matrix), matrix.n_samples
        origin = matrix.take_samples(np.arange(1)).load().values[:, 0].astype(np.float32)
        by_sample = with_everybody(problem, weights)
        sums, products = self._matrix.reduce_blocks(
            _first_look,
            _add_each,
            origin,
            by_sample.shape[1],
            per_sample=np.hstack([by_sample, residuals[:, :n].T]),
            adds_into=True,
            description="Measuring the genes",
        )
        super().__init__(problem, weights, allowed, origin, sums, crew)
        self._n_spare = int(np.clip(SPARE_VALUES // n, *SPARE_GENES))
        capacity = max(PASS_VALUES // max(self.n_genes, n), LEAST_VECTORS_A_ROW * len(products))
        slack = SLACK * self._least_factor
        self._new_sketch = partial(Sketch, weights, self._n_classes, capacity, slack)
        self._sketch = self._new_sketch()
        self._n_in_play = self._most_in_play = 0
        self._stuck = False
        sizes = np.abs(products)
        sizes *= self._gradient_factors[:, : self.n_genes].repeat(self._n_classes, axis=0)
        # Each class of each fit has its turn, however weak its genes are.
        self._priorities: np.ndarray | None = (
            sizes / np.maximum(sizes.max(axis=1, keepdims=True), 1e-30)
        ).max(axis=0)
        self.refill(np.empty(0, np.int64))

    def measure(self, residuals: np.ndarray, rows: np.ndarray, limits: np.ndarray) -> None:
        self._measure_held(residuals, rows)

    def trust(self, residuals: np.ndarray, limits: np.ndarray, in_play: np.ndarray) -> bool:
        self._n_in_play = len(in_play)
        return self._sketch.add(residuals, limits) and len(in_play) <= self._most_in_play

    def confirm(self) -> int:
        sketch, self._sketch = self._sketch, self._new_sketch()
        unheld = self._slots[: self.n_genes] < 0
        if not (unheld.any() and sketch.n_vectors):
            return 0
        products = self._matrix.reduce_blocks(
            _products,
            add,
            self._centres,
            per_sample=sketch.finish(),
            adds_into=True,
            description="Checking every gene",
        )
        # (step, gene), and over 1 wherever the gene may have entered.
        ratios = np.zeros((sketch.n_steps, self.n_genes), np.float32)
        factors = self._gradient_factors[:, : self.n_genes]
        deviations = (self.scales * self._units)[:, : self.n_genes].astype(np.float32)
        for fit, gradients, errors in sketch.gradients(products):
            bounds = (np.abs(gradients) + np.outer(errors, deviations[fit])) * factors[fit]
            np.maximum(ratios[: len(bounds)], bounds, out=ratios[: len(bounds)])
        closest = ratios[:, unheld].max(axis=1)
        n_exact = int(np.argmax(np.append(closest > 1, True)))
        ahead = ratios[min(n_exact, len(ratios) - 1) :]
        self._priorities = (ahead * NEARNESS ** np.arange(len(ahead))[:, None]).max(axis=0)
        self._priorities[ahead[0] > 1] += self._priorities.max()
        self._stuck = n_exact == 0
        if n_exact == len(ratios) and closest[-1] < 0.95 ** len(ratios):
            self._priorities = None  # Those held will very likely do for another batch.
        return len(ratios) - n_exact

    def refill(self, in_play: np.ndarray) -> None:
        grown = max(GROWTH * self._n_in_play, self._n_spare // GROWTH**2)
        self._most_in_play = min(grown, len(in_play) + self._n_spare // 2)
        if self._priorities is None:
            return
        # After a batch that got nowhere nothing is let go, so the path cannot go round in circles.
        wanted = self.free.any(axis=0) | (self._stuck & (self._slots >= 0))
        wanted[in_play] = wanted[self.n_genes :] = True
        others = np.flatnonzero(~wanted)
        wanted[others[np.argsort(-self._priorities[others], kind="stable")[: self._n_spare]]] = True
        self._slots[~wanted], self.gradients[:] = -1, 0
        cluster.require_memory(
            4 * self.n_samples * int(wanted.sum()),
            f"The path, with {np.count_nonzero(wanted):,} genes at hand,",
            "limit the genes with --screen",
        )
        self._read(np.flatnonzero(wanted & (self._slots < 0)))

    def _read(self, genes: np.ndarray) -> None:
        if not len(genes):
            return
        slots, start = self._give_slots(genes), 0
        for part in self._matrix.take_genes(genes).map_blocks(
            as_columns,
            self._centres[genes],
            self._units[genes],
            description="Reading the likeliest genes",
        ):
            self.columns[slots, start : start + part.shape[1]] = part
            start += part.shape[1]


def _in_large_blocks(matrix: Matrix) -> Matrix:
    source = Selected(matrix.source, np.arange(matrix.n_samples), None)
    wanted = min(_BLOCK_SAMPLES, MOST_BLOCK_VALUES // matrix.n_genes)
    source.block_samples = max(source.block_samples, wanted)
    return replace(matrix, values=source)


def _products(
    block: np.ndarray, residuals: np.ndarray, centres: np.ndarray, into: np.ndarray | None
) -> np.ndarray:
    """Add up (row, gene) products of (sample, row) residuals with the centred genes."""
    total = np.zeros((residuals.shape[1], block.shape[1]), np.float32) if into is None else into
    width = max(_TILE_VALUES // max(len(total), len(block)), 64)
    for left in range(0, block.shape[1], width):
        genes = slice(left, left + width)
        total[:, genes] += residuals.T @ (block[:, genes] - centres[genes])
    return total


def _first_look(
    block: np.ndarray,
    per_sample: np.ndarray,
    origin: np.ndarray,
    n_weights: int,
    into: Sequence[np.ndarray] | None,
) -> Sequence[np.ndarray]:
    weights, residuals = per_sample[:, :n_weights], per_sample[:, n_weights:].astype(np.float32)
    sums, products = into or (None, None)
    with np.errstate(over="ignore", invalid="ignore"):  # refused once the sums show it
        products = _products(block, residuals, origin, products)
    return power_sums(block, weights, origin, sums), products


def _add_each(one: Sequence[np.ndarray], other: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
    return [a + b for a, b in zip(one, other, strict=True)]
