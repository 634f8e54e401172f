"""Scaling sequencing libraries by TMM."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.steps.normalization import (
    Normalization,
    NormalizationFit,
    fit_tmm,
    linear_matrix,
    normalized_matrix,
    rescale,
)
from bigexpr.steps.step import Block, FrozenStep, Step, Stepped
from bigexpr.store.scales import to_linear
from bigexpr.store.unit import Unit

LOG_CPM = Unit("log2-cpm")


class Scaled(FrozenStep):
    """A step that divides each library by one number."""

    needs_many_genes = True

    @abstractmethod
    def divisors(self, fit: NormalizationFit) -> np.ndarray:
        """(sample,) those numbers, were it fitted to the cohort that `fit` is of."""


@dataclass(frozen=True, eq=False)
class TmmScaled(Scaled):
    normalization: Normalization

    held = "one sample's values, as the TMM reference"

    def apply(self, block: Block) -> Block:
        counts, frozen = to_linear(block.values, block.unit), self.normalization
        if frozen.reference.shape != counts.shape[1:]:  # Compiled code trusts this.
            raise ValueError("its arrays do not fit its genes")
        depths = block.divisors
        if depths is None:
            depths = np.multiply(*frozen.factors(counts, block.unit))
        return Block(rescale(counts, depths, "log2-cpm", frozen.depth), LOG_CPM, depths)

    def divisors(self, fit: NormalizationFit) -> np.ndarray:
        return fit.library_sizes * fit.factors

    def in_words(self) -> str:
        return (
            "Undo any logarithm. Sum the listed genes for the library size N, and find the TMM "
            "factor f against the `reference` column, as edgeR's calcNormFactors does with that "
            f"column as refColumn before it centres the factors; divide f by "
            f"{self.normalization.centre!r}. Each value y becomes log2(1e6 * y / (N * f) + 1)."
        )

    def columns(self) -> dict[str, np.ndarray]:
        return {"reference": self.normalization.reference}


@dataclass(frozen=True)
class Tmm(Step):
    """TMM, then log2(CPM + 1)."""

    def fit(self, cohort: Cohort) -> Stepped:
        if not cohort.matrix.unit.is_sequencing:
            return Stepped(cohort)
        with journal.stage("tmm"):
            every_gene = np.arange(cohort.matrix.n_genes)
            counts = linear_matrix(cohort.matrix, every_gene).loaded_if_small()
            fit = fit_tmm(counts)
            levels = normalized_matrix(counts, fit, overwrite=counts is not cohort.matrix)
        method = (
            "Libraries were scaled by TMM (Robinson and Oshlack, 2010) against one training "
            "sample, and values became log2(CPM + 1)."
        )
        return Stepped(cohort.on(levels), TmmScaled(fit.frozen), method)
