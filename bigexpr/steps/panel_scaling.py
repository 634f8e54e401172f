"""Scaling a library by a panel's own genes, so that no other need be measured."""

from dataclasses import dataclass

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.steps.normalization import rescale
from bigexpr.steps.scaling import LOG_CPM
from bigexpr.steps.step import Block, FrozenStep, Step, Stepped, applied
from bigexpr.store.scales import to_linear


@dataclass(frozen=True, eq=False)
class PanelScaled(FrozenStep):
    """`usual` is each gene's mean CPM in training, plus 1."""

    usual: np.ndarray

    def apply(self, block: Block) -> Block:
        counts = to_linear(block.values, block.unit)
        seen = np.maximum(np.isfinite(counts).sum(axis=1), 1)
        depths = 1e6 * np.nansum(counts / self.usual, axis=1, dtype=float) / seen
        return Block(rescale(counts, depths, "log2-cpm", 0), LOG_CPM, depths)

    def in_words(self) -> str:
        return (
            "Undo any logarithm. Divide each value by the gene's `usual_cpm`, and take the mean m "
            "of those ratios. Each value y becomes log2(y / m + 1)."
        )

    def columns(self) -> dict[str, np.ndarray]:
        return {"usual_cpm": self.usual}


@dataclass(frozen=True)
class PanelScale(Step):
    """For sequencing values that are on one scale already, as after TMM."""

    def fit(self, cohort: Cohort) -> Stepped:
        if not cohort.matrix.unit.is_sequencing:
            return Stepped(cohort)
        frozen = PanelScaled(to_linear(cohort.features, cohort.matrix.unit).mean(axis=0) + 1)
        method = "Each sample was scaled by the mean ratio of those genes to their training means."
        return Stepped(applied(frozen, cohort, LOG_CPM), frozen, method)
