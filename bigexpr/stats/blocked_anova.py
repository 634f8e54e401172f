"""The F test of classes after batches, as the second row of R's `anova(lm(y ~ batch + class))`."""

import operator

import numpy as np

from bigexpr.stats.anova import class_moments, matrix_moments
from bigexpr.store.matrix import Matrix


def contrasts_within(codes: np.ndarray, batches: np.ndarray) -> np.ndarray | None:
    """(sample, class - 1) orthonormal columns: what the batches leave of the classes.

    None where some difference between classes is only one between batches.
    """
    indicators = np.eye(codes.max() + 1)[codes, 1:]
    sums = np.zeros((batches.max() + 1, indicators.shape[1]))
    np.add.at(sums, batches, indicators)
    left = indicators - sums[batches] / np.bincount(batches)[batches, None]
    basis, lengths, _ = np.linalg.svd(left, full_matrices=False)
    return basis if len(lengths) and lengths.min() > 1e-6 else None


def blocked_f_test(
    matrix: Matrix, codes: np.ndarray, batches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's F and p. A missing value takes its batch's mean, and adds no freedom."""
    from scipy.special import fdtrc

    contrasts = contrasts_within(codes, batches)
    assert contrasts is not None
    moments, n_contrasts = matrix_moments(matrix, batches), contrasts.shape[1]
    projections = matrix.reduce_blocks(
        _projected,
        operator.add,
        moments.means,
        per_sample=np.column_stack([batches, contrasts]),
        description="Testing genes",
    )
    between = np.square(projections).sum(axis=0)
    within = np.maximum(moments.squares.sum(axis=0) - between, 0)
    freedom = np.maximum(moments.counts - 1, 0).sum(axis=0) - n_contrasts
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = (between / n_contrasts) / (within / freedom)
    return statistics, fdtrc(n_contrasts, freedom, statistics)


def _projected(block: np.ndarray, design: np.ndarray, means: np.ndarray) -> np.ndarray:
    """`design` is each sample's batch, then its contrasts."""
    return design[:, 1:].T @ np.nan_to_num(block - means[design[:, 0].astype(int)], copy=False)


def less_batches(values: np.ndarray, codes: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """(sample, gene) values less the batches' shifts in that model, which keeps the classes'."""
    shifts = np.eye(batches.max() + 1)[batches]
    design = np.column_stack([shifts, np.eye(codes.max() + 1)[codes]])
    means = class_moments(values, batches, shifts.shape[1]).means
    filled = np.where(np.isnan(values), means[batches], values)
    effects = np.linalg.pinv(design)[: shifts.shape[1]] @ filled
    return values - ((shifts - shifts.mean(axis=0)) @ effects).astype(values.dtype)
