"""The passes over a cohort that fit `auto`'s ladders and score the samples left out of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from bigexpr import cluster
from bigexpr.cluster.session import OVERHEAD_BYTES
from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.gene_sums import map_batches
from bigexpr.learners.marker_ladder import Ladder, Problem, problem_columns
from bigexpr.learners.markers import standard_covariates
from bigexpr.store.matrix import Matrix

_MOST_HELD_BYTES = 800_000_000
_BATCHES_BYTES = 200_000_000
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class MarkerValues:
    """The genes that any problem takes: in memory if they are few, or else read for each pass."""

    matrix: Matrix
    genes: np.ndarray
    covariates: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, problems: list[Problem]) -> MarkerValues:
        # With no marker at all, one gene stands in, so that there is a matrix to read.
        genes = np.unique(np.concatenate([[0], *(problem.read for problem in problems)]))
        matrix = cohort.matrix.take_genes(genes)
        if 4 * len(genes) * len(cohort) <= min(_MOST_HELD_BYTES, cluster.resources().memory // 4):
            matrix = matrix.load()
        return cls(matrix, genes, standard_covariates(cohort))

    def ladders(self, problems: list[Problem], penalties: tuple[float, ...]) -> list[Ladder]:
        width = max(len(problem.scales) for problem in problems)
        scatter = 8 * width * min(width, self.matrix.n_samples)
        working = 2 * scatter + 16 * width * min(_ROWS_AT_ONCE, self.matrix.n_samples)
        held = self.matrix.values.nbytes if self.matrix.in_memory else _BATCHES_BYTES
        way_out = "use fewer genes with --screen"
        cluster.require_memory(held + scatter + working, "The auto recipe", way_out)

        def fit(group: list[Problem]) -> list[Ladder]:
            pairs = zip(group, self._scatters(group), strict=True)
            return list(cluster.map_threads(lambda p: Ladder.fit(p[0], p[1], penalties), pairs))

        if self.matrix.in_memory:
            with cluster.threads_within(scatter + working, held):
                return [one for (one,) in cluster.map_threads(fit, [[each] for each in problems])]
        # As many share a pass as there is room for.
        spare = cluster.resources().memory - OVERHEAD_BYTES - held - working
        room = min(spare // max(scatter, 1), len(problems))
        with cluster.threads_within(working, held + room * scatter):
            groups = (problems[start : start + room] for start in range(0, len(problems), room))
            return [ladder for group in groups for ladder in fit(group)]

    def scores(self, ladders: list[Ladder], folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `Ladder.scores`, with each sample scored by its fold's ladder."""
        *settings, n_classes, _ = ladders[0].weights.shape
        added = np.empty((*settings, len(folds), n_classes))
        alone = np.empty((len(folds), n_classes))
        for batch in self._batches():
            for fold, ladder in enumerate(ladders):
                for columns, samples in self._columns(batch, ladder.problem, folds == fold):
                    added[:, :, samples], alone[samples] = ladder.scores(columns)
        return added, alone

    def _scatters(self, problems: list[Problem]) -> list[np.ndarray]:
        parts = [[p.shift_rows if p.is_wide else p.shift_rows.T @ p.shift_rows] for p in problems]
        for batch in self._batches():
            list(cluster.map_threads(partial(self._add, batch), zip(problems, parts, strict=True)))
        return [np.vstack(part) if len(part) > 1 else part[0] for part in parts]

    def _add(self, batch: tuple, growing: tuple[Problem, list[np.ndarray]]) -> None:
        problem, parts = growing
        for columns, samples in self._columns(batch, problem, problem.emphasis > 0):
            rows = problem.rows(columns, samples)
            if problem.is_wide:
                parts.append(rows)
            else:
                # Twice as fast, and the penalty hides its rounding; but covariates have none.
                rows = rows if problem.n_covariates else rows.astype(np.float32)
                parts[0] += rows.T @ rows

    def _batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return map_batches(_as_read, self.matrix, description="Reading markers")

    def _columns(
        self, batch: tuple, problem: Problem, wanted: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The problem's columns of the wanted samples, and those samples, some at a time."""
        block, samples = batch
        places, rows = np.searchsorted(self.genes, problem.read), np.flatnonzero(wanted[samples])
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            values = block[some].take(places, axis=1)
            covariates = self.covariates[samples[some]]
            yield problem_columns(covariates, values, len(problem.genes)), samples[some]


def _as_read(block: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return block, samples
