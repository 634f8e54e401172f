"""Within-sample ranks: a scale that each sample reaches by itself, whatever measured it."""

from dataclasses import dataclass

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.steps.step import Block, FrozenStep, Step, Stepped, applied, group_moments
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import to_linear, within_sample_ranks
from bigexpr.store.unit import RANKS


@dataclass(frozen=True, eq=False)
class Ranked(FrozenStep):
    """`usual` is the rank of each gene's mean rank in training.

    A sample that lacks genes shares out the usual ranks of those that it has. So the loss of, say,
    the weakest genes does not lower the ranks of the rest.
    """

    usual: np.ndarray

    needs_many_genes = True

    def apply(self, block: Block) -> Block:
        ranks = within_sample_ranks(block.values)
        if len(self.usual):
            ranks = _shared_out(ranks, self.usual)
        depths = block.depths
        if depths is None and block.unit.base == "counts":
            depths = np.nansum(to_linear(block.values, block.unit), axis=1, dtype=float)
        return Block(ranks, RANKS, depths)

    def in_words(self) -> str:
        return (
            "Replace each value by its rank among the genes that have a `usual_rank`, lowest first "
            "and with ties sharing their mean rank, divided by the number of those genes. If some "
            "are missing, the rest take their own `usual_rank` values, sorted, in their order."
        )

    def columns(self) -> dict[str, np.ndarray]:
        return {"usual_rank": self.usual} if len(self.usual) else {}


def _shared_out(ranks: np.ndarray, usual: np.ndarray) -> np.ndarray:
    ranks = ranks.copy()
    for row in np.flatnonzero(np.isnan(ranks.sum(axis=1))):
        if n_seen := np.count_nonzero(seen := ~np.isnan(ranks[row])):
            # The places are evenly spaced, so a rank is a position: whole, or half-way at a tie.
            twice = np.rint(ranks[row][seen].astype(float) * 2 * n_seen).astype(int)
            own = np.sort(usual[seen])
            ranks[row][seen] = (own[twice // 2 - 1] + own[(twice - 1) // 2]) / 2
    return ranks


def _is_ranked(matrix: Matrix) -> bool:
    """Whether these are ranks, and still among all of their genes, as every sample's sum shows."""
    if matrix.unit != RANKS or not matrix.in_memory:
        return False
    return bool((abs(2 * matrix.values.sum(axis=0, dtype=float) - matrix.n_genes - 1) < 1e-3).all())


@dataclass(frozen=True)
class Rank(Step):
    def fit(self, cohort: Cohort) -> Stepped:
        plain = Ranked(np.empty(0, np.float32))
        ranked = cohort if _is_ranked(cohort.matrix) else applied(plain, cohort, RANKS)
        moments = group_moments(ranked)
        frozen = Ranked(within_sample_ranks(moments.pooled_means().astype(np.float32)[None])[0])
        if (moments.counts.sum(axis=0) < len(cohort)).any():
            matrix = ranked.matrix.map_values(
                _shared_out, frozen.usual, genes=ranked.matrix.genes, unit=RANKS, dtype=np.float32
            )
            ranked = ranked.on(matrix)
        method = (
            f"Each sample's values were replaced by their ranks among {len(frozen.usual):,} genes."
        )
        return Stepped(ranked, frozen, method)
