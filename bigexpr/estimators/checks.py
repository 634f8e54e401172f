"""The checks of data and settings that the scikit-learn estimators share."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from bigexpr.learners.classic.training import TrainingSet

FLOATS = [np.float64, np.float32]


def class_codes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    check_classification_targets(labels)
    return np.unique(labels, return_inverse=True)


def seed_of(estimator: Any) -> int:
    state = getattr(estimator, "random_state", 0)
    return int(state if isinstance(state, Integral) else check_random_state(state).randint(2**31))


def checked_training(estimator: Any, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, TrainingSet]:
    """The class names, and the samples as the learners take them."""
    features, labels = validate_data(estimator, X, y, dtype=FLOATS)
    classes, codes = class_codes(labels)
    return classes, TrainingSet.of(features, codes, seed_of(estimator))


def positive_setting(
    estimator: Any, name: str, kind: type = Integral, optional: bool = False
) -> Any:
    """A setting that must be above 0; the learners take 0 for "the default"."""
    value = getattr(estimator, name)
    if optional and value is None:
        return 0
    return check_scalar(value, name, kind, min_val=0, include_boundaries="neither")
