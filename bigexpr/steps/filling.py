"""Filling in missing values."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.steps.step import Block, FrozenStep, Step, Stepped, applied, group_means, group_moments

FILLED = "midway between the classes' training means (without classes, to the training mean)"


@dataclass(frozen=True, eq=False)
class Filled(FrozenStep):
    """What each gene was like in training.

    Attributes:
        group_means: (class, gene); one row where the outcome has no classes.
        deviations: with divisor n, about `means`.
    """

    group_means: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    @cached_property
    def neutral(self) -> np.ndarray:
        """What stands in for a missing gene: a value that favours no class."""
        return self.group_means.mean(axis=0)

    def apply(self, block: Block) -> Block:
        missing = np.isnan(block.values)
        if not missing.any():
            return block
        return replace(block, values=np.where(missing, self.neutral, block.values))

    def in_words(self) -> str:
        return "A missing value becomes the gene's `if_missing`."

    def columns(self) -> dict[str, np.ndarray]:
        return {"if_missing": self.neutral}


@dataclass(frozen=True)
class Fill(Step):
    sees_outcome = True

    def fit(self, cohort: Cohort) -> Stepped:
        moments, matrix = group_moments(cohort), cohort.matrix
        pooled = np.array([moments.pooled_means(), moments.pooled_deviations()], np.float32)
        frozen = Filled(group_means(moments), *pooled)
        has_gaps = moments.counts.sum(axis=0) < len(cohort)
        journal.changed("gene", matrix.genes.index[has_gaps], "with missing values, filled in")
        if has_gaps.any() or matrix.values.dtype != np.float32:
            cohort = applied(frozen, cohort, matrix.unit)
        return Stepped(cohort, frozen, f"Missing values were set {FILLED}." * bool(has_gaps.any()))
