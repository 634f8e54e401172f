"""The penalised logistic path as a scikit-learn classifier."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from bigexpr.errors import InputError
from bigexpr.estimators.checks import FLOATS, class_codes
from bigexpr.learners.path import Folds, cross_validate_path
from bigexpr.stats.splits import donor_folds


class LogisticPathCV(ClassifierMixin, BaseEstimator):
    """Lasso or elastic-net logistic regression, with λ chosen as `cv.glmnet` chooses it.

    It minimises mean log-loss + λ Σ (l1_ratio |β| + (1 − l1_ratio) β² / 2) over the coefficients β
    of standardised genes, for up to 100 values of λ, and keeps the largest λ whose cross-validated
    deviance is within one standard error of the least. More than two classes are fitted as one
    multinomial model. `bigexpr.learners.path.cross_validate_path` gives the details.

    Args:
        l1_ratio: 1 for the lasso; less, down to 0.001, for the elastic net (glmnet's `alpha`).
        cv: a number of folds, which are stratified and keep each of `groups` whole; or a
            scikit-learn splitter; or a list of (training, test) positions.
        max_genes: end the path before it uses more genes than this (glmnet's `dfmax`).
        random_state: the seed of the folds, if `cv` is a number.

    Attributes:
        lambdas_: the values of λ, falling.
        cv_mean_: the cross-validated deviance at each, and `cv_se_` its standard error.
        lambda_min_: the λ of least deviance.
        lambda_1se_: the λ that is kept.
        coef_: (class, gene) at `lambda_1se_`, on the scale of `X`; one row for two classes.
        intercept_: (class,) likewise.
        path_: the coefficients and held-out scores at every λ, as a `PathFit`.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(100, 500))
        >>> model = LogisticPathCV().fit(X, X[:, 7] > 0)
        >>> int(np.argmax(model.coef_))
        7
    """

    def __init__(
        self,
        l1_ratio: float = 1.0,
        cv: Any = 10,
        max_genes: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.max_genes = max_genes
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Self:
        """`X` is (sample, gene), `groups` names each sample's donor, and `weights` is glmnet's."""
        # The path finds values that are not finite by itself, which saves a pass over X.
        features, labels = validate_data(self, X, y, dtype=FLOATS, ensure_all_finite=False)
        check_consistent_length(labels, groups)
        self.classes_, codes = class_codes(labels)
        folds: Folds
        if isinstance(self.cv, Integral):
            if self.cv < 2:
                raise InputError(f"cv is {self.cv}. Give two folds or more.")
            donors = np.arange(len(codes)) if groups is None else np.asarray(groups)
            folds = donor_folds(codes, donors, int(self.cv), self.random_state)
        else:
            folds = list(check_cv(self.cv, labels, classifier=True).split(X, labels, groups))
        self.path_ = path = cross_validate_path(
            features,
            codes,
            folds,
            l1_ratio=self.l1_ratio,
            weights=None if weights is None else np.asarray(weights),
            max_genes=self.max_genes,
        )
        self.lambdas_, self.cv_mean_, self.cv_se_ = path.lambdas, path.cv_mean, path.cv_se
        self.lambda_min_ = float(path.lambdas[path.index_min])
        self.lambda_1se_ = float(path.lambdas[path.index_1se])
        self.intercept_ = path.intercepts[path.index_1se].copy()
        self.coef_ = np.zeros((len(self.intercept_), self.n_features_in_))
        self.coef_[:, path.genes] = path.coefficients[path.index_1se]
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """(sample, class) linear scores; for two classes, (sample,) log odds of the second."""
        check_is_fitted(self)
        features = validate_data(self, X, reset=False)
        used = self.coef_.any(axis=0)
        scores = features[:, used] @ self.coef_[:, used].T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """(sample, class) logarithms of the probabilities."""
        scores = self.decision_function(X)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros_like(scores), scores])
        return log_softmax(scores, axis=1)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(sample, class) probabilities, in the order of `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(sample,) the likeliest class."""
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
