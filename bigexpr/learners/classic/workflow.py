"""A workflow is a gene selection and a learner, and its name spells out both.

anova+svm-cost100-gamma0.0001
anova+forest30+knn-k3-standardised
anova0.05+clusters20x25+rf-trees500-mtry5
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.errors import InputError
from bigexpr.learners.classic.classifier import Votes, log_shares
from bigexpr.learners.classic.ensemble import Ensemble, OnGenes, vote_shares
from bigexpr.learners.classic.forest import Forest
from bigexpr.learners.classic.gene_clusters import MANY_GENES, clustering_bytes
from bigexpr.learners.classic.neighbours import Knn
from bigexpr.learners.classic.scaling import SCALINGS
from bigexpr.learners.classic.selection import Selection, anova_p_values, on_gene_sets
from bigexpr.learners.classic.svm import Svm
from bigexpr.learners.classic.training import TrainingSet
from bigexpr.learners.learner import Fit, Learner
from bigexpr.outcomes.classes import Classes

_WHOLE = r"([1-9]\d{0,4})"
_POSITIVE = r"((?=[\d.]*[1-9])\d{1,12}(?:\.\d{1,12})?)"
_SELECTION = re.compile(
    rf"anova{_POSITIVE}?(?:\+forest{_WHOLE}|\+clusters{_WHOLE}(?:x{_WHOLE})?)?", re.ASCII
)
_LEARNERS: dict[str, Any] = {
    rf"svm-cost{_POSITIVE}-gamma{_POSITIVE}": lambda cost, gamma: Svm(float(cost), float(gamma)),
    rf"knn-k{_WHOLE}-({'|'.join(SCALINGS)})": lambda k, scaling: Knn(int(k), scaling),
    rf"rf-trees{_WHOLE}-mtry{_WHOLE}": lambda trees, mtry: Forest(int(trees), int(mtry)),
}
NAMING = (
    "A workflow is anova, anova+forest30 or anova+clusters30, then +svm-cost100-gamma0.01, "
    f"+knn-k3-standardised (or {SCALINGS[0]}, {SCALINGS[2]}) or +rf-trees500-mtry5, with any "
    "numbers above 0 (whole ones up to 99999)."
)


@dataclass(frozen=True)
class Workflow(Learner):
    selection: Selection
    classifier: Any
    selection_name: str
    classifier_name: str

    takes_covariates = ranks_genes = False

    def fit(self, cohort: Cohort, seed: int) -> Fit:
        training = training_set(cohort, seed)
        gene_sets = self.selection.choose(training)
        if rule := self.selection.rule_applied(training):
            journal.warn(f"{rule}.")
        fitted = map(self.classifier.fit, on_gene_sets(training, gene_sets))
        members = tuple(map(OnGenes, gene_sets, fitted, strict=True))
        name = f"{self.selection_name}+{self.classifier_name}"
        return Fit(
            Votes(Ensemble(members, training.n_classes) if len(members) > 1 else members[0]),
            f"The workflow {name} was fitted to the training samples.",
        )


def training_set(cohort: Cohort, seed: int) -> TrainingSet:
    outcome = cohort.outcome
    if not isinstance(outcome, Classes):
        raise InputError(
            "The classic workflows are for classes. For --value or --time, use the recipe auto, "
            "lasso, elastic-net, ridge or ranks."
        )
    parts = outcome.codes, cohort.copies, len(outcome.names), seed
    return cohort.shared(("classic", seed), lambda: TrainingSet(cohort.features, *parts))


def try_together(
    workflows: Sequence[Workflow], training: TrainingSet, test: np.ndarray
) -> tuple[np.ndarray, np.ndarray, str]:
    """Workflows of one selection: (workflow, sample, class) scores, the genes and any rule.

    They share the selection, and on each set of genes one scaling, one distance matrix and one
    forest for each `mtry`. Only one member of an ensemble is ever held.
    """
    selection = workflows[0].selection
    gene_sets = selection.choose(training)
    classifiers = [workflow.classifier for workflow in workflows]
    largest_first = np.argsort([-getattr(each, "trees", 0) for each in classifiers], kind="stable")
    shares = np.empty((len(workflows), len(gene_sets), len(test), training.n_classes))
    for member, on_genes in enumerate(on_gene_sets(training, gene_sets)):
        features = test.take(gene_sets[member], axis=1).astype(np.float64, copy=False)
        for at in largest_first:
            shares[at, member] = classifiers[at].fit(on_genes).probabilities(features)
    if len(gene_sets) > 1:
        shares = np.array([[vote_shares(each, training.n_classes)] for each in shares.argmax(3)])
    return log_shares(shares[:, 0]), np.concatenate(gene_sets), selection.rule_applied(training)


def bytes_needed(workflows: Sequence[Workflow], training: TrainingSet) -> tuple[int, int]:
    """Roughly what a draw like this takes, and what more for a clustering that runs alone."""
    selections = [workflow.selection for workflow in workflows]
    passed = int((anova_p_values(training) < max(each.p for each in selections)).sum())
    n_samples, n_genes = len(training.codes), min(passed * 5 // 4, training.n_genes)
    # The genes are held scaled and sorted, and an SVM holds a few matrices of sample by sample.
    each = 64 * n_samples * n_genes + 48 * n_samples**2
    if not any(selection.clusters for selection in selections):
        return each, 0
    side_by_side = clustering_bytes(min(n_genes, MANY_GENES))
    return each + side_by_side, clustering_bytes(n_genes) - side_by_side


def parse_selection(text: str) -> Selection | None:
    found = _SELECTION.fullmatch(text)
    if not found or float(found[1] or 0) > 1:
        return None
    p, top, clusters, members = found.groups()
    return Selection(float(p or 0.01), int(top or 0), int(clusters or 0), int(members or 50))


def parse_workflow(name: str) -> Workflow | None:
    """The built-in workflow of this name, or None if the name spells none."""
    selection_name, _, learner_name = name.rpartition("+")
    selection = parse_selection(selection_name)
    for pattern, make in _LEARNERS.items():
        if selection and (found := re.fullmatch(pattern, learner_name, re.ASCII)):
            return Workflow(selection, make(*found.groups()), selection_name, learner_name)
    return None
