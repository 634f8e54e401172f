"""How a workflow chooses its genes: ANOVA, then all of them, a forest's best, or clusters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bigexpr.learners.classic.forest import forest_importance
from bigexpr.learners.classic.gene_clusters import cluster_genes
from bigexpr.learners.classic.training import TrainingSet
from bigexpr.stats.anova import class_moments

FALLBACK_GENES = 30
NONE_PASSED = f"ANOVA kept no gene, so the {FALLBACK_GENES} of smallest p-value were used"
TOO_FEW_PASSED = (
    "ANOVA kept fewer genes than the forest or the clusters were to give; all were used"
)


@dataclass(frozen=True)
class Selection:
    """Genes with an ANOVA p-value under `p`, narrowed by at most one of the other two ways.

    Attributes:
        top: keep this many, those that a forest finds most important.
        clusters: cut the genes into this many clusters, and give each of an ensemble's `members`
            one random gene from every cluster.
    """

    p: float = 0.01
    top: int = 0
    clusters: int = 0
    members: int = 50

    def choose(self, training: TrainingSet) -> list[np.ndarray]:
        """The positions of the genes for each model: one, or the ensemble's members."""
        genes = passing_genes(anova_p_values(training), self.p)
        if not self.top and not self.clusters:
            return [genes]
        passed = training.shared(
            ("passed", self.p), lambda: training.on_genes(genes, training.seed)
        )
        if self.top:
            importance = passed.shared("importance", lambda: forest_importance(passed))
            return [genes[largest(importance, self.top)]]
        clusters = cluster_genes(passed.features[passed.owners], self.clusters)
        return list(genes[one_from_each(clusters, self.members, training.seed)])

    def rule_applied(self, training: TrainingSet) -> str:
        """What was done about too few genes; empty where there were enough."""
        passed = (anova_p_values(training) < self.p).sum()
        if passed == 0:
            return NONE_PASSED
        return TOO_FEW_PASSED if passed < max(self.top, self.clusters) else ""


def on_gene_sets(training: TrainingSet, gene_sets: list[np.ndarray]) -> Iterator[TrainingSet]:
    """The training samples on each set in turn, each with a seed of its own."""
    seeds = np.random.SeedSequence(training.seed).generate_state(len(gene_sets)).tolist()
    return map(training.on_genes, gene_sets, seeds, strict=True)


def anova_p_values(training: TrainingSet) -> np.ndarray:
    """NaN for a gene that is constant in the training samples."""
    arguments = training.features, training.codes, training.n_classes, training.copies
    return training.shared("anova", lambda: class_moments(*arguments).p_values())


def passing_genes(p_values: np.ndarray, p: float) -> np.ndarray:
    passed = np.flatnonzero(p_values < p)
    if len(passed):
        return passed
    testable = int(np.isfinite(p_values).sum())
    return largest(-p_values, min(FALLBACK_GENES, max(testable, 1)))


def largest(scores: np.ndarray, how_many: int) -> np.ndarray:
    """Their positions, in ascending order. The earlier wins a tie, and NaN comes last."""
    return np.sort(np.argsort(-scores, kind="stable")[:how_many])


def one_from_each(clusters: np.ndarray, n_members: int, seed: int) -> np.ndarray:
    """(member, cluster) positions of genes, drawn at random."""
    sizes = np.bincount(clusters)
    picks = np.random.default_rng([seed, 1]).integers(sizes, size=(n_members, len(sizes)))
    return np.argsort(clusters, kind="stable")[np.cumsum(sizes) - sizes + picks]
