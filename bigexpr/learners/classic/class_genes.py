"""The genes that differ most between classes: ANOVA, then a forest's ranking and gene clusters.

Every step sees every label, so this describes a cohort; it does not test a classifier.
"""

import operator
from dataclasses import dataclass
from functools import partial

import numpy as np

from bigexpr import cluster
from bigexpr.learners.classic.forest import forest_importance
from bigexpr.learners.classic.gene_clusters import cluster_genes
from bigexpr.learners.classic.training import TrainingSet
from bigexpr.stats.anova import matrix_moments
from bigexpr.stats.blocked_anova import blocked_f_test, less_batches
from bigexpr.stats.distribution import sorted_iqr, sorted_quantiles, sorted_rows
from bigexpr.stats.pca import standardized
from bigexpr.store.matrix import Matrix

SIGNIFICANCE = 0.01
N_TOP = N_CLUSTERS = 30
MOST_GENES, MOST_SAMPLES, _MOST_SHOWN = 2000, 1000, 240


@dataclass(frozen=True)
class ClassGenes:
    """Genes and samples are positions in the matrix.

    Attributes:
        ranked: the genes that passed ANOVA, or the strongest `MOST_GENES`, most important first.
        importance, clusters: of each ranked gene. Clusters are numbered from 1, largest first.
        n_samples: how many samples ranked and clustered them.
        medians, iqrs: (top gene, class), over all samples.
        shown: samples for a heat map, by class; `heat` is their (top gene, sample) z-scores.
    """

    ranked: np.ndarray
    importance: np.ndarray
    clusters: np.ndarray
    n_samples: int
    medians: np.ndarray
    iqrs: np.ndarray
    shown: np.ndarray
    heat: np.ndarray

    @property
    def top(self) -> np.ndarray:
        return self.ranked[:N_TOP]

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.clusters)[1:]


def find_class_genes(
    features: Matrix, codes: np.ndarray, batches: np.ndarray | None, seed: int
) -> tuple[np.ndarray, ClassGenes | None]:
    """Each gene's ANOVA p-value, and the rest unless no gene passes. All allow for `batches`."""
    if batches is None:
        moments = matrix_moments(features, codes)
        statistics, p_values = moments.f_statistics(), moments.p_values()
    else:
        statistics, p_values = blocked_f_test(features, codes, batches)
    passed = np.flatnonzero(p_values < SIGNIFICANCE)
    if not len(passed):
        return p_values, None
    # By F, since in a large cohort thousands of p-values round to zero.
    strongest = np.argsort(-statistics[passed], kind="stable")[:MOST_GENES]
    genes = passed[np.sort(strongest)]
    values = features.take_genes(genes).load().values.T
    if batches is not None:
        values = less_batches(values, codes, batches)

    drawn = _evenly_by_class(codes, MOST_SAMPLES, seed)
    complete = standardized(values[drawn])
    steps = (
        partial(forest_importance, TrainingSet.of(complete, codes[drawn], seed)),
        partial(cluster_genes, complete, N_CLUSTERS),
    )
    importance, clusters = cluster.map_threads(operator.call, steps)
    by_size = np.argsort(-np.bincount(clusters), kind="stable").argsort() + 1
    order = np.argsort(-importance, kind="stable")

    top = values[:, order[:N_TOP]]
    by_class = [sorted_rows(top[codes == code].T) for code in range(codes.max() + 1)]
    shown = _evenly_by_class(codes, _MOST_SHOWN, seed)
    shown = shown[np.argsort(codes[shown], kind="stable")]
    return p_values, ClassGenes(
        ranked=genes[order],
        importance=importance[order],
        clusters=by_size[clusters[order]],
        n_samples=len(drawn),
        medians=np.column_stack([sorted_quantiles(*own, [0.5])[0] for own in by_class]),
        iqrs=np.column_stack([sorted_iqr(*own) for own in by_class]),
        shown=shown,
        heat=standardized(top[shown]).T,
    )


def _evenly_by_class(codes: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Up to `most` samples, drawn from the classes in turn so that the rare ones are there."""
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    turns = np.empty(len(codes), int)
    for code in range(codes.max() + 1):
        own = codes[shuffled] == code
        turns[own] = np.arange(own.sum())
    return np.sort(shuffled[np.argsort(turns, kind="stable")[:most]])
