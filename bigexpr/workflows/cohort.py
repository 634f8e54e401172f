"""The samples and genes that a classifier can learn from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError
from bigexpr.store.gene_matching import match_genes
from bigexpr.store.matrix import Matrix
from bigexpr.validation.donors import resolve_donors
from bigexpr.validation.labels import (
    Classes,
    choose_positive,
    require_classes,
    resolve_labels,
)


@dataclass(frozen=True)
class Cohort:
    """Samples with a class number and a donor each."""

    matrix: Matrix
    codes: np.ndarray
    donors: np.ndarray
    label: str
    classes: tuple[str, ...]
    positive: str | None

    def take(self, positions: np.ndarray) -> "Cohort":
        if len(positions) == len(self.codes):
            return self
        parts = self.matrix.take_samples(positions), self.codes[positions], self.donors[positions]
        return Cohort(*parts, self.label, self.classes, self.positive)


def label_cohort(
    matrix: Matrix, label: str, classes: Classes | None, positive: str | None, group: str | None
) -> Cohort:
    """The labelled samples, with their donors."""
    labels = resolve_labels(matrix.samples, label, classes)
    donors = resolve_donors(matrix.samples, group)
    require_classes(labels, donors)
    chosen = labels.names[choose_positive(labels, positive)]
    positive = chosen if len(labels.names) == 2 else None
    cohort = Cohort(matrix, labels.codes, donors, label, labels.names, positive)
    return cohort.take(np.flatnonzero(labels.codes >= 0))


def findable_genes(matrix: Matrix, shared_with: pd.DataFrame | None) -> Matrix:
    """Without the genes that `predict` could not find again, here or among `shared_with`."""
    ids, usable = matrix.genes.index, np.ones(matrix.n_genes, dtype=bool)
    if not ids.is_unique:
        with journal.muted():
            usable = match_genes(matrix.genes, matrix.genes) >= 0
        journal.changed("gene", ids[~usable], "not used, since the id is repeated")
    if shared_with is not None:
        shared = match_genes(matrix.genes, shared_with) >= 0
        journal.changed("gene", ids[usable & ~shared], "not used, absent from --shared-with")
        usable &= shared
    if not usable.any():
        raise InputError("No gene is left. If the ids are of two kinds, link them with --genes.")
    return matrix if usable.all() else matrix.take_genes(np.flatnonzero(usable))
