"""The checks of data and settings that the scikit-learn estimators share."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from bigexpr.errors import InputError
from bigexpr.learners.classic.training import TrainingSet
from bigexpr.outcomes.survival import Survival

FLOATS = [np.float64, np.float32]


def class_codes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    check_classification_targets(labels)
    return np.unique(labels, return_inverse=True)


def survival_of(y: ArrayLike) -> Survival:
    """From (sample, 2) times and events, or from records of an event (bool) and a time."""
    table = np.asarray(y)
    if fields := table.dtype.names:
        time_first = sorted(fields, key=lambda name: table.dtype[name].kind == "b")
        table = np.column_stack([table[name] for name in time_first])
    if table.ndim != 2 or table.shape[1] != 2:
        raise InputError(f"y should be a time and an event for each sample, not {table.shape}.")
    times, events = check_array(table, dtype=np.float64, input_name="y").T
    if (times < 0).any() or not np.isin(events, [0, 1]).all():
        raise InputError("y needs times of 0 or more, then events: 1 if seen, 0 if censored.")
    return Survival("time", "event", times, events == 1)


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
