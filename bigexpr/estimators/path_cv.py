"""The penalised path as scikit-learn estimators, for classes, measurements and survival."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from bigexpr.errors import InputError
from bigexpr.estimators.checks import FLOATS, class_codes, survival_of
from bigexpr.learners.path import (
    Cox,
    Family,
    Folds,
    Gaussian,
    Logistic,
    Problem,
    cross_validate_path,
)
from bigexpr.outcomes.measurement import Measurement
from bigexpr.stats.splits import donor_folds


class _PathCV(BaseEstimator):
    def __init__(
        self,
        l1_ratio: float = 1.0,
        cv: Any = 10,
        max_genes: int | None = None,
        random_state: int = 0,
        penalty_factor: ArrayLike | None = None,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.max_genes = max_genes
        self.random_state = random_state
        self.penalty_factor = penalty_factor

    def _validated(self, X: ArrayLike, *y: ArrayLike, **checks: Any) -> Any:
        # The path finds values that are not finite by itself, which saves a pass over X.
        return validate_data(
            self, X, *y, dtype=FLOATS, ensure_all_finite=False, ensure_min_samples=2, **checks
        )

    def _fit(
        self,
        features: np.ndarray,
        family: Family,
        y: Any,
        balanced: np.ndarray,
        groups: ArrayLike | None,
        weights: ArrayLike | None,
    ) -> Self:
        """`y` is what a splitter is shown, and `balanced` what a number of folds is balanced by."""
        check_consistent_length(features, y, groups)
        folds: Folds
        if isinstance(self.cv, Integral):
            if self.cv < 2:
                raise InputError(f"cv is {self.cv}. Give two folds or more.")
            donors = np.arange(len(features)) if groups is None else np.asarray(groups)
            folds = donor_folds(balanced, donors, int(self.cv), self.random_state)
        else:
            splitter = check_cv(self.cv, y, classifier=is_classifier(self))
            folds = list(splitter.split(features, y, groups))
        problem = Problem.of(
            features,
            family,
            l1_ratio=self.l1_ratio,
            weights=weights,
            penalty_factor=self.penalty_factor,
        )
        if lack := family.lack(problem.weights):
            raise InputError(lack)
        self.path_ = path = cross_validate_path(problem, folds, max_genes=self.max_genes)
        if path.caution:
            warnings.warn(path.caution, ConvergenceWarning, stacklevel=3)
        self.lambdas_, self.cv_mean_, self.cv_se_ = path.lambdas, path.cv_mean, path.cv_se
        self.lambda_min_ = float(path.lambdas[path.index_min])
        self.lambda_1se_ = float(path.lambdas[path.index_1se])
        step = path.index_min if family.keeps_minimum else path.index_1se
        coefficients = np.zeros((family.n_scores, self.n_features_in_))
        coefficients[:, path.genes] = path.coefficients[step]
        rows = slice(None) if is_classifier(self) else 0
        self.coef_, self.intercept_ = coefficients[rows], path.intercepts[step].copy()[rows]
        return self

    def _scores(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        features = validate_data(self, X, reset=False)
        used = np.atleast_2d(self.coef_).any(axis=0)
        return features[:, used] @ self.coef_[..., used].T + self.intercept_


class LogisticPathCV(ClassifierMixin, _PathCV):
    """Lasso or elastic-net logistic regression, with λ chosen as `cv.glmnet` chooses it.

    It minimises mean log-loss + λ Σ (l1_ratio |β| + (1 − l1_ratio) β² / 2) over the coefficients β
    of standardised genes, for up to 100 values of λ, and keeps the largest λ whose cross-validated
    deviance is within one standard error of the least. More than two classes are fitted as one
    multinomial model.

    Args:
        l1_ratio: 1 for the lasso; less, down to 0.001, for the elastic net (glmnet's `alpha`).
        cv: a number of folds, which are stratified and keep each of `groups` whole; or a
            scikit-learn splitter; or a list of (training, test) positions.
        max_genes: end the path before it uses more genes than this (glmnet's `dfmax`).
        random_state: the seed of the folds, if `cv` is a number.
        penalty_factor: (gene,) what each column's penalty is multiplied by, as in glmnet: 0 for a
            covariate that is always in, and infinity to leave a column out.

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

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """`X` is (sample, gene), and `groups` names each sample's donor.

        `weights` is glmnet's name for `sample_weight`.
        """
        if weights is not None and sample_weight is not None:
            raise InputError("weights and sample_weight mean the same. Give only one.")
        features, labels = self._validated(X, y)
        self.classes_, codes = class_codes(labels)
        weights = sample_weight if weights is None else weights
        return self._fit(features, Logistic(codes), labels, codes, groups, weights)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """(sample, class) linear scores; for two classes, (sample,) log odds of the second."""
        scores = self._scores(X)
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


class LinearPathCV(RegressorMixin, _PathCV):
    """Lasso or elastic-net regression, as `cv.glmnet(family="gaussian")`.

    The loss is half the mean squared error, and `cv_mean_` is the mean squared error. As in glmnet,
    the squared part of the penalty is divided by the deviation of `y`. Settings and attributes are
    those of `LogisticPathCV`, with a (gene,) `coef_` and one `intercept_`, at `lambda_1se_`.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(100, 500))
        >>> int(np.argmax(LinearPathCV().fit(X, X[:, 7]).coef_))
        7
    """

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """`X` is (sample, gene), and `groups` names each sample's donor."""
        features, values = self._validated(X, y, y_numeric=True)
        bins = Measurement("y", values.astype(float)).strata
        return self._fit(features, Gaussian(values), values, bins, groups, sample_weight)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(sample,) the predicted values."""
        return self._scores(X)


class CoxPathCV(_PathCV):
    """Lasso or elastic-net Cox regression with Breslow's ties, as `cv.glmnet(family="cox")`.

    Settings and attributes are those of `LogisticPathCV`, but the (gene,) `coef_` is at
    `lambda_min_`: with weak signal, `lambda_1se_` often leaves no gene. `cv_mean_` is the deviance
    for each event, and `intercept_` centres the training samples' risks on 0.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(100, 500))
        >>> y = np.column_stack([np.exp(-X[:, 7]), np.arange(100) % 3 > 0])
        >>> int(np.argmax(CoxPathCV().fit(X, y).coef_))
        7
    """

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        strata: ArrayLike | None = None,
    ) -> Self:
        """`y` is (sample, 2) times and events, or scikit-survival's structured array.

        `groups` names each sample's donor. Each of `strata` has a baseline hazard of its own.
        """
        features, outcome = self._validated(X), survival_of(y)
        check_consistent_length(features, outcome.times, strata)
        family = Cox(outcome.times, outcome.events, None if strata is None else np.asarray(strata))
        return self._fit(features, family, outcome.events, outcome.strata, groups, sample_weight)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(sample,) the risk: the log hazard ratio against the mean training sample."""
        return self._scores(X)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Harrell's C."""
        risks, outcome = self.predict(X), survival_of(y)
        check_consistent_length(risks, outcome.times)
        return outcome.measure(risks[:, None], np.zeros(len(risks)))["c_index"]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
