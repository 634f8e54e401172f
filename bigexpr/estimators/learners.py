"""Learners as scikit-learn classifiers. `X` is (sample, gene). Ties go to the first class."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bigexpr.errors import InputError, suggest
from bigexpr.estimators.checks import FLOATS, checked_training, positive_setting
from bigexpr.learners.classic.ensemble import Ensemble, OnGenes
from bigexpr.learners.classic.foreign import ForeignLearner
from bigexpr.learners.classic.forest import Forest
from bigexpr.learners.classic.gene_clusters import cluster_genes
from bigexpr.learners.classic.neighbours import Knn
from bigexpr.learners.classic.scaling import SCALINGS
from bigexpr.learners.classic.selection import on_gene_sets, one_from_each
from bigexpr.learners.classic.svm import Svm


class _Learner(ClassifierMixin, BaseEstimator):
    def _learner(self) -> Any:
        """The checked settings, as the object that fits them."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        learner = self._learner()
        self.classes_, training = checked_training(self, X, y)
        self.model_ = learner.fit(training)
        return self

    def _features(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=FLOATS)

    def _shares(self, X: ArrayLike) -> np.ndarray:
        features = self._features(X)
        return self.model_.probabilities(features)

    def predict(self, X: ArrayLike) -> np.ndarray:
        calls = self._shares(X).argmax(axis=1)
        return self.classes_[calls]


class _Voter(_Learner):
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(sample, class) shares of the vote, which are not calibrated probabilities."""
        return self._shares(X)


class SVMClassifier(_Learner):
    """A radial-kernel SVM on standardised genes, one class against another, as e1071's `svm`.

    Args:
        cost: the price of a sample on the wrong side of the margin.
        gamma: the kernel is exp(−gamma × squared distance). Default: one over the number of genes.
    """

    def __init__(self, cost: float = 1.0, gamma: float | None = None) -> None:
        self.cost = cost
        self.gamma = gamma

    def _learner(self) -> Svm:
        return Svm(
            positive_setting(self, "cost", Real),
            positive_setting(self, "gamma", Real, optional=True),
        )

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """For two classes, (sample,) and positive for the second; else the shares of the vote."""
        features = self._features(X)
        if len(self.classes_) == 2:
            return -self.model_.decisions(features)[:, 0]
        return self.model_.probabilities(features)


class KNNClassifier(_Voter):
    """The `k` nearest samples vote, with all that tie with the k-th, as in R's `class::knn`.

    Args:
        scaling: "unscaled", "standardised", or "robust" (by median and IQR).
    """

    def __init__(self, k: int = 5, scaling: str = "standardised") -> None:
        self.k = k
        self.scaling = scaling

    def _learner(self) -> Knn:
        if self.scaling not in SCALINGS:
            hint = suggest(str(self.scaling), SCALINGS)
            raise InputError(f"There is no scaling {self.scaling!r}. {hint}")
        return Knn(positive_setting(self, "k"), self.scaling)


class ForestClassifier(_Voter):
    """A random forest of fully grown Gini trees, as R's `randomForest`.

    Args:
        mtry: how many random genes each split chooses among. Default: the root of their number.
    """

    def __init__(self, n_trees: int = 500, mtry: int | None = None, random_state: Any = 0) -> None:
        self.n_trees = n_trees
        self.mtry = mtry
        self.random_state = random_state

    def _learner(self) -> Forest:
        return Forest(
            positive_setting(self, "n_trees"), positive_setting(self, "mtry", optional=True)
        )


class ClusterEnsemble(_Voter):
    """A majority vote of models, each on one random gene from every cluster of correlated genes.

    Args:
        estimator: any scikit-learn classifier. Default: `SVMClassifier()`.

    Attributes:
        labels_: each gene's cluster, as `GeneClusters` gives it.
    """

    def __init__(
        self,
        estimator: Any = None,
        n_clusters: int = 30,
        n_members: int = 50,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.n_clusters = n_clusters
        self.n_members = n_members
        self.random_state = random_state

    def _learner(self) -> Any:
        estimator = SVMClassifier() if self.estimator is None else self.estimator
        if isinstance(estimator, _Learner) and not isinstance(estimator, ClusterEnsemble):
            return estimator._learner()
        return ForeignLearner(type(estimator).__name__, estimator)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        learner = self._learner()
        self.classes_, training = checked_training(self, X, y)
        self.labels_ = cluster_genes(training.features, positive_setting(self, "n_clusters"))
        gene_sets = list(
            one_from_each(self.labels_, positive_setting(self, "n_members"), training.seed)
        )
        fitted = map(learner.fit, on_gene_sets(training, gene_sets))
        self.model_ = Ensemble(
            tuple(map(OnGenes, gene_sets, fitted, strict=True)), training.n_classes
        )
        return self
