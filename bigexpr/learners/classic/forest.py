"""Random forests (Breiman, 2001), and their ranking of genes by permutation importance."""

import math
from dataclasses import dataclass

import numpy as np

from bigexpr.errors import InputError
from bigexpr.learners.classic import tree_kernels
from bigexpr.learners.classic.training import TrainingSet

RANKING_TREES = 500


@dataclass(frozen=True, eq=False)
class Trees:
    """A fitted forest, laid out as `tree_kernels` describes."""

    starts: np.ndarray
    genes: np.ndarray
    thresholds: np.ndarray
    lefts: np.ndarray
    calls: np.ndarray
    n_classes: int

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.starts, self.genes, self.thresholds, self.lefts, self.calls

    def first(self, n_trees: int) -> Trees:
        end = self.starts[n_trees]
        genes, thresholds, lefts, calls = (array[:end] for array in self.arrays[1:])
        return Trees(self.starts[: n_trees + 1], genes, thresholds, lefts, calls, self.n_classes)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        features = np.ascontiguousarray(features, np.float64)
        if not self._is_sound(features.shape[1]):
            raise InputError("The model's trees are damaged. Train it again.")
        votes = tree_kernels.count_votes(features, *self.arrays, self.n_classes)
        return votes / (len(self.starts) - 1)

    def _is_sound(self, n_genes: int) -> bool:
        """Compiled code trusts the arrays, which may have come from a file."""
        return (
            self.genes.shape == self.thresholds.shape == self.lefts.shape == self.calls.shape
            and self.genes.dtype == self.calls.dtype == np.uint32
            and self.genes.max() < n_genes
            and self.calls.max() < self.n_classes
            and tree_kernels.lead_to_leaves(self.starts, self.thresholds, self.lefts)
        )

    def gene_weights(self, n_genes: int) -> np.ndarray:
        """The number of splits on each gene."""
        return np.bincount(self.genes[np.isfinite(self.thresholds)], minlength=n_genes) * 1.0

    def training_values_held(self) -> str:
        return ""


@dataclass(frozen=True)
class Forest:
    """Fully grown Gini trees, each split the best of `mtry` random genes; 0 means √genes."""

    trees: int = 500
    mtry: int = 0

    def fit(self, training: TrainingSet) -> Trees:
        """A smaller forest is the start of a larger one, so fit the largest first."""
        grown = training.shared("forests", dict[int, Trees])
        mtry = min(self.mtry or math.isqrt(training.n_genes), training.n_genes)
        if mtry not in grown or len(grown[mtry].starts) <= self.trees:
            arrays = tree_kernels.grow_trees(
                *_sorted_genes(training),
                *_rows(training),
                training.n_classes,
                mtry,
                _tree_seeds(training, self.trees),
            )
            grown[mtry] = Trees(*arrays, training.n_classes)
        return grown[mtry].first(self.trees)


def forest_importance(training: TrainingSet, n_trees: int = RANKING_TREES) -> np.ndarray:
    """Each gene's mean fall in out-of-bag accuracy when it is permuted, over its standard error."""
    falls, squares = tree_kernels.permutation_falls(
        _sorted_genes(training)[0],
        *_rows(training),
        _tree_seeds(training, n_trees),
        *Forest(n_trees).fit(training).arrays,
    )
    mean = falls / n_trees
    error = np.sqrt(np.maximum(squares / n_trees - mean**2, 0) / n_trees)
    return mean / np.where(error > 0, error, 1)


def _sorted_genes(training: TrainingSet) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    def sort() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        values = np.ascontiguousarray(training.features.T, np.float64)
        order = np.argsort(values, axis=1).astype(np.uint32)
        ranks = np.empty_like(order)
        np.put_along_axis(ranks, order, np.arange(values.shape[1], dtype=np.uint32), axis=1)
        return values, order, ranks

    return training.shared("sorted", sort)


def _rows(training: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
    return training.codes.astype(np.uint32), training.owners.astype(np.uint32)


def _tree_seeds(training: TrainingSet, n_trees: int) -> np.ndarray:
    return np.random.PCG64(training.seed).random_raw(n_trees)
