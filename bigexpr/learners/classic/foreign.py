"""Any scikit-learn classifier, in the place of a workflow's learner or of a recipe."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bigexpr.errors import InputError
from bigexpr.learners.classic.classifier import log_shares
from bigexpr.learners.classic.training import TrainingSet


@dataclass(frozen=True, eq=False)
class Foreign:
    """An estimator fitted to the `genes` at these positions. `n_classes` is 0 for a regressor."""

    estimator: Any
    n_classes: int
    genes: np.ndarray
    deviations: np.ndarray | float = 1.0

    @property
    def gives_probabilities(self) -> bool:
        return not self.n_classes or hasattr(self.estimator, "predict_proba")

    @property
    def names_genes(self) -> bool:
        return hasattr(self.estimator, "coef_") or hasattr(self.estimator, "feature_importances_")

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        if not self.gives_probabilities:
            return np.eye(self.n_classes)[
                np.asarray(self.estimator.predict(features[:, self.genes]), int)
            ]
        shares = np.zeros((len(features), self.n_classes))
        shares[:, self.estimator.classes_] = self.estimator.predict_proba(features[:, self.genes])
        return shares

    def scores(self, features: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        if self.n_classes:
            return log_shares(self.probabilities(features))
        return np.asarray(self.estimator.predict(features[:, self.genes]), float).reshape(-1, 1)

    def gene_weights(self, n_genes: int) -> np.ndarray:
        """The estimator's own, if it has any. Otherwise it may lean on any gene."""
        weights, own = np.zeros(n_genes), getattr(self.estimator, "feature_importances_", 1)
        if hasattr(self.estimator, "coef_"):
            own = np.abs(np.atleast_2d(self.estimator.coef_)).max(axis=0) * self.deviations
        weights[self.genes] = own
        return weights

    def training_values_held(self) -> str:
        return "whatever the estimator keeps"


@dataclass(frozen=True, repr=False)
class ForeignLearner:
    name: str
    estimator: Any

    def fit(self, training: TrainingSet) -> Foreign:
        estimator = seeded_clone(self.estimator, training.seed)
        # Its own cross-validation would find one sample's copies on both sides of a fold.
        splits = any(key.rpartition("__")[2] == "cv" for key in estimator.get_params())
        rows = np.arange(len(training.codes)) if splits else training.owners
        try:
            estimator.fit(training.features[rows], training.codes[rows])
        except ValueError as error:
            raise InputError(f"The workflow {self.name!r} failed on a draw: {error}") from error
        return Foreign(estimator, training.n_classes, np.arange(training.n_genes))

    def __repr__(self) -> str:
        """Unlike an estimator's own, this tells all its settings apart; checkpoints rely on it."""
        from dask.base import tokenize

        return f"ForeignLearner({tokenize(seeded_clone(self.estimator, 0))})"


def require_estimator(estimator: Any, user: str, regressor: bool = False) -> None:
    from sklearn.base import is_regressor

    methods = all(hasattr(estimator, name) for name in ("fit", "predict", "get_params"))
    usable = methods and not isinstance(estimator, type)
    if not usable or (
        hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator) != regressor
    ):
        wanted = "regressor, such as SVR()" if regressor else "classifier, such as SVC()"
        raise InputError(f"{user} needs a scikit-learn {wanted}, not {estimator!r:.60}.")


def seeded_clone(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with the seed wherever a `random_state` was left open."""
    from sklearn.base import clone

    open_seeds = [
        key
        for key, value in estimator.get_params().items()
        if key.rpartition("__")[2] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(open_seeds, seed))
