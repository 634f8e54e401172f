"""Any scikit-learn classifier as a workflow's learner."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bigexpr.errors import InputError
from bigexpr.learn.training import Training


@dataclass(frozen=True, eq=False)
class ForeignFit:
    estimator: Any
    n_classes: int

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        # A copy, because other learners come next and an estimator may scale in place.
        return np.eye(self.n_classes)[np.asarray(self.estimator.predict(features.copy()), int)]


@dataclass(frozen=True, repr=False)
class ForeignLearner:
    name: str
    estimator: Any

    def fit(self, training: Training) -> ForeignFit:
        estimator = seeded_clone(self.estimator, training.seed)
        # Its own cross-validation would find one sample's copies on both sides of a fold.
        splits = any(key.rpartition("__")[2] == "cv" for key in estimator.get_params())
        rows = np.arange(len(training.codes)) if splits else training.owners
        try:
            estimator.fit(training.features[rows], training.codes[rows])
        except ValueError as error:
            raise InputError(f"The workflow {self.name!r} failed on a draw: {error}") from error
        return ForeignFit(estimator, training.n_classes)

    def __repr__(self) -> str:
        """Unlike an estimator's own, this tells all its settings apart; checkpoints rely on it."""
        from dask.base import tokenize

        return f"ForeignLearner({tokenize(seeded_clone(self.estimator, 0))})"


def seeded_clone(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with the seed wherever a `random_state` was left open."""
    from sklearn.base import clone

    open_seeds = [
        key
        for key, value in estimator.get_params().items()
        if key.rpartition("__")[2] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(open_seeds, seed))
