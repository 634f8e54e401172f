"""From a matrix and its sheet to the cohort that a recipe can learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.cohort.covariates import read_covariates
from bigexpr.cohort.donors import resolve_donors
from bigexpr.cohort.replicates import check_samples
from bigexpr.cohort.studies import resolve_studies
from bigexpr.errors import InputError
from bigexpr.inputs.gene_matching import match_genes
from bigexpr.inputs.meeting import whole_inputs
from bigexpr.outcomes.reading import OutcomeOptions, read_outcome
from bigexpr.recipes.catalogue import Settings
from bigexpr.store.cells import folded
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import RANKS

_FEWEST_DONORS = 3  # one to test on and two to cross-validate with


@dataclass(frozen=True)
class Question:
    """What to predict, and which columns say how the samples belong together."""

    outcome: OutcomeOptions
    group: str | None = None
    study: str | None = None
    covariates: str | Sequence[str] = ()

    @property
    def options(self) -> dict[str, object]:
        return vars(self.outcome) | {k: v for k, v in vars(self).items() if k != "outcome"}

    @property
    def columns(self) -> list[str]:
        """Those that it names, which are therefore no genes."""
        listed = [self.covariates] if isinstance(self.covariates, str) else self.covariates
        named = [self.group, self.study, *listed, *(n for text in listed for n in text.split(","))]
        return [*self.outcome.columns, *(name.strip() for name in named if name)]


def read_cohort(matrix: Matrix, question: Question) -> Cohort:
    """The samples whose outcome is known. No value is read."""
    outcome = read_outcome(matrix.samples, question.outcome)
    known = np.flatnonzero(outcome.known)
    donors = resolve_donors(matrix.samples, question.group, outcome.known)
    cohort = Cohort.of(matrix, outcome, donors).take(known)
    _require_enough(cohort)
    samples, inputs = cohort.matrix.samples, whole_inputs(matrix)
    # A label that is called `study` is what to predict, and cannot be left out.
    named = {folded(column) for column in outcome.columns} if question.study is None else ()
    others = samples[[column for column in samples if folded(column) not in named]]
    return replace(
        cohort,
        outcome=cohort.outcome.checked(cohort.donors),
        studies=resolve_studies(others, question.study, None if inputs is None else inputs[known]),
        covariates=read_covariates(samples, question.covariates, cohort.outcome),
    )


def checked(cohort: Cohort) -> tuple[Cohort, np.ndarray]:
    """The cohort with one donor for each specimen, and which of its samples are usable."""
    with journal.stage("read"):
        matrix = cohort.matrix.loaded_if_small()
        donors, usable = check_samples(matrix, cohort.donors)
    _require_enough(replace(cohort, donors=donors), usable)
    return replace(cohort, matrix=matrix, donors=donors), usable


def _require_enough(cohort: Cohort, usable: np.ndarray | None = None) -> None:
    rows = np.arange(len(cohort)) if usable is None else np.flatnonzero(usable)
    if why := cohort.outcome.take(rows).shortfall(cohort.donors[rows], _FEWEST_DONORS):
        raise InputError(why)


def settings_for(cohort: Cohort, settings: Settings) -> Settings:
    """With what the sheet and the inputs' kinds say of studies and platforms."""
    matrix, several = cohort.matrix, cohort.n_studies > 1
    is_joined, is_arrays = whole_inputs(matrix) is not None, not matrix.unit.is_sequencing
    platforms = matrix.unit == RANKS or (several and is_joined and is_arrays)
    # One matrix of sequencing values came through one pipeline, and TMM puts it on one scale.
    pipelines = several and (is_joined or is_arrays)
    return replace(settings, several_pipelines=pipelines, several_platforms=platforms)


def findable_genes(matrix: Matrix) -> Matrix:
    """Without the genes that `predict` could not find again."""
    if matrix.genes.index.is_unique:
        return matrix
    with journal.muted():
        usable = match_genes(matrix.genes, matrix.genes) >= 0
    journal.changed("gene", matrix.genes.index[~usable], "not used, since the id is repeated")
    if not usable.any():
        raise InputError("Every gene's id is repeated. Check the matrix's first column.")
    return matrix.take_genes(np.flatnonzero(usable))
