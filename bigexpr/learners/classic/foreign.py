"""Any scikit-learn classifier, in the place of a workflow's learner or of a recipe."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bigexpr.errors import InputError
from bigexpr.learners.classic.training import TrainingSet


@dataclass(frozen=True, eq=False)
class ForeignCalls:
    """A fitted estimator, whose call gets the whole vote."""

    gives_probabilities: ClassVar[bool] = False

    estimator: Any
    n_classes: int

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        # A copy, because the features are used again and an estimator may scale in place.
        return np.eye(self.n_classes)[np.asarray(self.estimator.predict(features.copy()), int)]

    def gene_weights(self, n_genes: int) -> np.ndarray:
        """Equal, since an arbitrary estimator may lean on any gene."""
        return np.ones(n_genes)

    def training_values_held(self) -> str:
        return "whatever the estimator keeps"


class ForeignProbabilities(ForeignCalls):
    gives_probabilities: ClassVar[bool] = True

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return self.estimator.predict_proba(features.copy())


@dataclass(frozen=True, repr=False)
class ForeignLearner:
    name: str
    estimator: Any

    def fit(self, training: TrainingSet) -> ForeignCalls:
        estimator = seeded_clone(self.estimator, training.seed)
        # Its own cross-validation would find one sample's copies on both sides of a fold.
        splits = any(key.rpartition("__")[2] == "cv" for key in estimator.get_params())
        rows = np.arange(len(training.codes)) if splits else training.owners
        try:
            estimator.fit(training.features[rows], training.codes[rows])
        except ValueError as error:
            raise InputError(f"The workflow {self.name!r} failed on a draw: {error}") from error
        return ForeignCalls(estimator, training.n_classes)

    def __repr__(self) -> str:
        """Unlike an estimator's own, this tells all its settings apart; checkpoints rely on it."""
        from dask.base import tokenize

        return f"ForeignLearner({tokenize(seeded_clone(self.estimator, 0))})"


def require_classifier(estimator: Any, user: str) -> None:
    from sklearn.base import is_regressor

    methods = all(hasattr(estimator, name) for name in ("fit", "predict", "get_params"))
    tagged = hasattr(estimator, "__sklearn_tags__")
    if isinstance(estimator, type) or not methods or (tagged and is_regressor(estimator)):
        raise InputError(
            f"{user} needs a scikit-learn classifier, such as SVC(), not {estimator!r:.60}."
        )


def seeded_clone(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with the seed wherever a `random_state` was left open."""
    from sklearn.base import clone

    open_seeds = [
        key
        for key, value in estimator.get_params().items()
        if key.rpartition("__")[2] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(open_seeds, seed))
