"""Steps that keep some of the genes."""

from dataclasses import dataclass, replace

import numpy as np

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.errors import InputError
from bigexpr.steps.expression_filter import GeneFilter
from bigexpr.steps.nonspecific import fit_nonspecific
from bigexpr.steps.step import Block, FrozenStep, Step, Stepped, group_moments
from bigexpr.store.scales import take_columns

_WELL_MEASURED_CPM = 10


@dataclass(frozen=True, eq=False)
class Kept(FrozenStep):
    """The genes at these positions."""

    genes: np.ndarray

    def apply(self, block: Block) -> Block:
        if self.genes.max() >= block.values.shape[1]:  # Compiled code trusts them.
            raise ValueError("its arrays do not fit its genes")
        return replace(block, values=take_columns(block.values, self.genes))

    def in_words(self) -> str:
        return ""

    def narrowed(self, genes: np.ndarray) -> np.ndarray:
        return genes[self.genes]


def keep(cohort: Cohort, genes: np.ndarray, method: str = "") -> Stepped:
    """`genes` are rising positions."""
    if len(genes) == cohort.matrix.n_genes:
        return Stepped(cohort, None, method)
    return Stepped(cohort.on(cohort.matrix.take_genes(genes)), Kept(genes), method)


def sparing_rare_classes(gene_filter: GeneFilter, groups: np.ndarray) -> GeneFilter:
    sizes = np.bincount(groups)
    return gene_filter.for_rarest_class(int(sizes[sizes > 0].min()) / len(groups))


@dataclass(frozen=True)
class KeepExpressed(Step):
    """The quantile filter, for sequencing."""

    quantile: float
    min_expression: float

    def fit(self, cohort: Cohort) -> Stepped:
        matrix, least = cohort.matrix, self.min_expression
        if not matrix.unit.is_sequencing:
            return Stepped(cohort)
        gene_filter = sparing_rare_classes(GeneFilter(self.quantile, least), cohort.outcome.groups)
        with journal.stage("filter"):
            kept, quantile = gene_filter.kept(matrix), gene_filter.quantile
        gene_filter.require_some(kept, matrix.unit)
        journal.changed("gene", matrix.genes.index[~kept], "dropped, low expression")
        method = (
            f"A filter kept the {kept.sum():,} genes whose {quantile:g} quantile of log2(x + 1) "
            f"was at least {least:g}."
        )
        if quantile > self.quantile:
            method += " That quantile was set by the size of the rarest class."
        return keep(cohort, np.flatnonzero(kept), method)


@dataclass(frozen=True)
class KeepWellMeasured(Step):
    """For ranks of log2 CPM, which among barely seen genes are mostly noise."""

    def fit(self, cohort: Cohort) -> Stepped:
        if not cohort.matrix.unit.is_sequencing:
            return Stepped(cohort)
        highest_tenth = float(np.quantile(group_moments(cohort).pooled_means(), 0.9))
        least = min(float(np.log2(_WELL_MEASURED_CPM + 1)), round(highest_tenth, 2))
        gene_filter = sparing_rare_classes(GeneFilter(min_expression=least), cohort.outcome.groups)
        kept = gene_filter.kept(cohort.matrix)
        genes = np.flatnonzero(kept | (kept.sum() < 2))
        method = f"Of those, {len(genes):,} reached {2**least - 1:.3g} CPM at that quantile."
        return keep(cohort, genes, method)


@dataclass(frozen=True)
class KeepVarying(Step):
    """The non-specific filter, for microarrays."""

    low_variance: float

    def fit(self, cohort: Cohort) -> Stepped:
        if cohort.matrix.unit.is_sequencing:
            return Stepped(cohort)
        with journal.stage("filter"):
            genes = np.flatnonzero(fit_nonspecific(cohort.matrix, self.low_variance).kept)
        method = (
            f"The non-specific filter, with the {self.low_variance:g} quantile of the IQRs as its "
            f"cut-off, kept {len(genes):,} genes."
        )
        return keep(cohort, genes, method)


@dataclass(frozen=True)
class KeepMeasured(Step):
    """Drop the genes that most samples lack."""

    def fit(self, cohort: Cohort) -> Stepped:
        moments = group_moments(cohort)
        measured = 2 * moments.counts.sum(axis=0) >= len(cohort)
        if not (moments.pooled_deviations()[measured] > 0).any():
            raise InputError("No gene varies among the training samples. Check the matrix.")
        journal.changed("gene", cohort.matrix.genes.index[~measured], "not used, mostly missing")
        return keep(cohort, np.flatnonzero(measured))
