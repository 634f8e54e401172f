"""A t-SNE map of the samples, in a time that stays short for a compendium."""

import numpy as np
from threadpoolctl import threadpool_limits

from bigexpr.preprocess.neighbours import nearest_rows

MOST_FITTED = 3000
ITERATIONS = 500


def perplexity(n_samples: int) -> float:
    return max(min(30, (n_samples - 1) // 3), 1)


def tsne(scores: np.ndarray, seed: int) -> np.ndarray:
    """(sample, 2) positions from principal components.

    Past `MOST_FITTED` samples, that many are drawn and mapped, and each of the rest is placed
    among its nearest neighbours on that map.
    """
    if len(scores) <= MOST_FITTED:
        return _fit(scores, seed)
    drawn = np.random.default_rng(seed).choice(len(scores), MOST_FITTED, replace=False)
    landmarks = _fit(scores[drawn], seed)
    around = landmarks[nearest_rows(scores[drawn], scores, 7)]
    # A plain mean would put a sample in the void between two clusters that it resembles.
    gaps = np.linalg.norm(around[:, :, None] - around[:, None], axis=-1)
    central = gaps.sum(axis=2).argmin(axis=1)
    weights = 1 / (1 + gaps[np.arange(len(scores)), central] ** 2) / np.arange(1, 8)
    positions = np.einsum("sn,snd->sd", weights, around) / weights.sum(axis=1)[:, None]
    positions[drawn] = landmarks
    return positions


def _fit(scores: np.ndarray, seed: int) -> np.ndarray:
    from sklearn.manifold import TSNE

    # t-SNE magnifies the last bit of its input and of its threads' sums, so both are fixed.
    rounded = np.round(scores / (scores[:, 0].std() or 1), 4)
    start = 1e-4 * (rounded[:, :2] + np.random.default_rng(seed).normal(0, 0.01, (len(scores), 2)))
    model = TSNE(perplexity=perplexity(len(scores)), init=start, max_iter=ITERATIONS)
    with threadpool_limits(1):
        return model.fit_transform(rounded).astype(float)
