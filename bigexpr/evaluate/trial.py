"""One draw of a comparison: every workflow is fitted to the draw and calls the samples left out.

Workflows share what they can. There is one ANOVA, one forest ranking and one clustering; on each
set of genes, one scaling, one distance matrix and one forest for each `mtry`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bigexpr import journal
from bigexpr.learners.classic.ensemble import vote_shares
from bigexpr.learners.classic.gene_clusters import MANY_GENES, clustering_bytes
from bigexpr.learners.classic.selection import anova_p_values, on_gene_sets
from bigexpr.learners.classic.training import TrainingSet
from bigexpr.learners.classic.workflow import Workflow
from bigexpr.recipes.catalogue import fit_recipe
from bigexpr.recipes.grid import Recipe

ONE_CLASS = "the draw held only one class, which every workflow then called"
TOO_FEW_DONORS = "the draw held too few donors to cross-validate, so its commonest class was called"


@dataclass(frozen=True, eq=False)
class ReducedCohort:
    """`features` is (sample, gene), after the label-free steps and with nothing missing."""

    features: np.ndarray
    codes: np.ndarray
    donors: np.ndarray
    sequencing: bool

    def training(self, copies: np.ndarray, seed: int) -> TrainingSet:
        drawn, n_classes = copies > 0, int(self.codes.max()) + 1
        features, codes = self.features[drawn], self.codes[drawn]
        return TrainingSet(features, codes, copies[drawn].astype(int), n_classes, seed)


@dataclass(frozen=True, eq=False)
class Trial:
    """Selections are in the order of `by_selection`.

    Attributes:
        calls: (workflow, sample) class numbers; -1 for the samples drawn.
        chosen: (selection, gene), true where some model got the gene.
        rules: for each selection, the rule that had to be applied, or "".
    """

    calls: np.ndarray
    chosen: np.ndarray
    rules: np.ndarray


def by_selection(workflows: Sequence[Workflow]) -> dict[str, list[int]]:
    """The positions of the workflows that share each selection."""
    groups: dict[str, list[int]] = {}
    for position, workflow in enumerate(workflows):
        groups.setdefault(workflow.selection_name, []).append(position)
    return groups


def bytes_needed(
    copies: np.ndarray, cohort: ReducedCohort, workflows: Sequence[Workflow]
) -> tuple[int, int]:
    """Roughly what a draw like this takes, and what more for a clustering that runs alone."""
    each, in_turn = 2 * cohort.features.nbytes, 0
    selections = [workflow.selection for workflow in workflows if workflow.selection]
    if selections:
        p_values = anova_p_values(cohort.training(copies, 0))
        passed = int((p_values < max(selection.p for selection in selections)).sum())
        n_samples, n_genes = int((copies > 0).sum()), min(passed * 5 // 4, len(p_values))
        # The genes are held scaled and sorted, and an SVM holds a few matrices of sample by sample.
        each += 64 * n_samples * n_genes + 48 * n_samples**2
        if any(selection.clusters for selection in selections):
            each += clustering_bytes(min(n_genes, MANY_GENES))
            in_turn = clustering_bytes(n_genes) - clustering_bytes(min(n_genes, MANY_GENES))
    return each, in_turn


def try_draw(
    draw: tuple[np.ndarray, int], cohort: ReducedCohort, workflows: Sequence[Workflow]
) -> Trial:
    """`draw` is each sample's copies, and the seed of all that is fitted to them."""
    copies, seed = draw
    drawn, left_out = np.flatnonzero(copies), np.flatnonzero(copies == 0)
    training, test = cohort.training(copies, seed), cohort.features[left_out]
    groups = by_selection(workflows)
    calls = np.full((len(workflows), len(copies)), -1, np.int16)
    chosen = np.zeros((len(groups), training.n_genes), bool)
    rules = []
    for number, positions in enumerate(groups.values()):
        group = [workflows[position] for position in positions]
        if np.ptp(training.codes) == 0:
            called, genes, rule = training.codes[:1], drawn[:0], ONE_CLASS
        elif isinstance(group[0].learner, Recipe):
            donors = cohort.donors[drawn]
            called, genes, rule = _try_recipe(group[0], training, test, donors, cohort.sequencing)
        else:
            called, genes, rule = _try_learners(group, training, test)
        calls[np.ix_(np.array(positions), left_out)], chosen[number, genes] = called, True
        rules.append(rule)
    return Trial(calls, chosen, np.array(rules))


def _try_learners(
    group: list[Workflow], training: TrainingSet, test: np.ndarray
) -> tuple[np.ndarray, np.ndarray, str]:
    """One set of genes at a time, so that only one member of an ensemble is ever held."""
    selection = group[0].selection
    gene_sets = selection.choose(training) if selection else [np.arange(training.n_genes)]
    largest_first = sorted(
        range(len(group)), key=lambda at: -getattr(group[at].learner, "trees", 0)
    )
    votes = np.empty((len(group), len(gene_sets), len(test)), int)
    for member, on_genes in enumerate(on_gene_sets(training, gene_sets)):
        features = test.take(gene_sets[member], axis=1).astype(np.float64, copy=False)
        for at in largest_first:
            classifier = group[at].learner.fit(on_genes)
            votes[at, member] = classifier.probabilities(features).argmax(axis=1)
    called = np.array([vote_shares(calls, training.n_classes).argmax(axis=1) for calls in votes])
    if selection is None:
        return called, gene_sets[0][:0], ""
    return called, np.concatenate(gene_sets), selection.rule_applied(training)


def _try_recipe(
    workflow: Workflow,
    training: TrainingSet,
    test: np.ndarray,
    donors: np.ndarray,
    sequencing: bool,
) -> tuple[np.ndarray, np.ndarray, str]:
    """On the draw's distinct samples: copies would fall on both sides of the recipe's folds."""
    present, codes = np.unique(training.codes, return_inverse=True)
    if len(set(donors)) < 2:
        return present[np.bincount(codes).argmax()], codes[:0], TOO_FEW_DONORS
    with journal.muted():
        classifier = fit_recipe(
            workflow.name,
            training.features,
            codes,
            donors,
            sequencing=sequencing,
            seed=training.seed,
        ).classifier
    called = present[classifier.probabilities(test).argmax(axis=1)]
    return called, np.flatnonzero(classifier.gene_weights(training.n_genes)), ""
