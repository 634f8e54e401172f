"""The samples and genes that a classifier can learn from."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.cohort.donors import join_donors, resolve_donors
from bigexpr.cohort.health import sample_health, usable_positions
from bigexpr.errors import InputError
from bigexpr.inputs.gene_matching import match_genes
from bigexpr.model.fingerprints import copy_digests
from bigexpr.outcomes.labels import (
    Labels,
    Merges,
    choose_positive,
    require_classes,
    resolve_labels,
)
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit


@dataclass(frozen=True)
class Cohort:
    """Samples with a class number and a donor each. Only two classes have a `positive` one."""

    matrix: Matrix
    codes: np.ndarray
    donors: np.ndarray
    label: str
    classes: tuple[str, ...]
    positive: str | None = None

    @property
    def independent(self) -> np.ndarray:
        """(sample,) true for one of each donor's samples in each class."""
        return ~pd.MultiIndex.from_arrays([self.donors, self.codes]).duplicated()

    def take(self, positions: np.ndarray) -> "Cohort":
        if len(positions) == len(self.codes):
            return self
        parts = self.matrix.take_samples(positions), self.codes[positions], self.donors[positions]
        return Cohort(*parts, self.label, self.classes, self.positive)


def label_cohort(matrix: Matrix, label: str, classes: Merges | None, group: str | None) -> Cohort:
    """The labelled samples, with their donors. No value is read."""
    labels = resolve_labels(matrix.samples, label, classes)
    donors = resolve_donors(matrix.samples, group)
    require_classes(labels, donors)
    cohort = Cohort(matrix, labels.codes, donors, label, labels.names)
    return cohort.take(np.flatnonzero(labels.codes >= 0))


def with_positive(cohort: Cohort, positive: str | None) -> Cohort:
    chosen = cohort.classes[choose_positive(Labels(cohort.classes, cohort.codes), positive)]
    if len(cohort.classes) == 2:
        return replace(cohort, positive=chosen)
    if positive is not None:
        journal.warn(
            f"--positive does nothing with {len(cohort.classes)} classes: each gets its recall. "
            f"For {chosen!r} against the rest, use --class '{chosen}={chosen}' --class 'rest=*'."
        )
    return cohort


def check_samples(cohort: Cohort) -> tuple[Cohort, np.ndarray]:
    """In one pass: the cohort with one donor for copies of a sample, and which are usable."""
    matrix = cohort.matrix
    blocks = matrix.map_blocks(_check_block, matrix.unit, description="Checking samples")
    health, digests = map(np.concatenate, zip(*blocks, strict=True))
    usable = np.isin(np.arange(matrix.n_samples), usable_positions(matrix, health))

    donors = join_donors(cohort.donors, [str(digest or "") for digest in digests])
    what = "put with another donor, since a sample of each has the same values"
    journal.changed("sample", matrix.samples.index[donors != cohort.donors], what)
    require_classes(Labels(cohort.classes, np.where(usable, cohort.codes, -1)), donors)
    return replace(cohort, donors=donors), usable


def _check_block(block: np.ndarray, unit: Unit) -> tuple[np.ndarray, np.ndarray]:
    return sample_health(block, unit), copy_digests(block)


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
