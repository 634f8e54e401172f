"""Within-sample ranks: a scale that each sample reaches by itself, whatever measured it."""

from dataclasses import dataclass

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.steps.step import Block, FrozenStep, Step, Stepped, applied, group_moments
from bigexpr.store.scales import to_linear, within_sample_ranks
from bigexpr.store.unit import Unit

RANKS = Unit("ranks")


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
        for row in np.flatnonzero(np.isnan(ranks.sum(axis=1))) if len(self.usual) else ():
            if (seen := ~np.isnan(ranks[row])).any():
                places = np.arange(1, seen.sum() + 1) / seen.sum()
                ranks[row, seen] = np.interp(ranks[row, seen], places, np.sort(self.usual[seen]))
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


@dataclass(frozen=True)
class Rank(Step):
    def fit(self, cohort: Cohort) -> Stepped:
        ranked = applied(Ranked(np.empty(0, np.float32)), cohort, RANKS)
        moments = group_moments(ranked)
        frozen = Ranked(within_sample_ranks(moments.pooled_means().astype(np.float32)[None])[0])
        if (moments.counts.sum(axis=0) < len(cohort)).any():
            ranked = applied(frozen, cohort, RANKS)
        method = (
            f"Each sample's values were replaced by their ranks among {len(frozen.usual):,} genes."
        )
        return Stepped(ranked, frozen, method)
