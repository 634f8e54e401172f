"""Parting what is due to classes from what is due to studies."""

import numpy as np


def class_and_study_effects(
    means: np.ndarray,
    classes: np.ndarray,
    studies: np.ndarray,
    weights: np.ndarray,
    priors: np.ndarray | float,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each mean of a class in a study as the class's level plus the study's shift.

    Shifts are random effects. So classes are compared within studies wherever they can be, and
    between studies where they must be.

    Args:
        means: (cell, column). The results are (class, column) and (study, column).
        classes: (cell, class) indicators.
        studies: (cell,) numbers from 0.
        weights: (cell,) one over each mean's variance.
        priors: one over the variance of each study's shift.
    """
    both, n_classes = np.column_stack([classes, means]), classes.shape[1]
    by_study = np.zeros((studies.max() + 1, both.shape[1]))
    np.add.at(by_study, studies, weights[:, None] * both)
    by_study /= (np.bincount(studies, weights) + priors)[:, None]
    normal = (classes.T * weights) @ (both - by_study[studies])
    levels = np.linalg.lstsq(normal[:, :n_classes], normal[:, n_classes:], rcond=None)[0]
    return levels, by_study[:, n_classes:] - by_study[:, :n_classes] @ levels
