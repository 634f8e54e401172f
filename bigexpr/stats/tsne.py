"""A t-SNE map of the samples (van der Maaten and Hinton, 2008), from their components.

Repulsion is summed over all pairs. For up to several thousand samples, that vectorises into less
time than scikit-learn's tree takes, or for a small cohort than importing it.
"""

import numpy as np

from bigexpr.compiled import vector_kernel
from bigexpr.stats.neighbours import nearest_rows

MOST_FITTED = 8000
ITERATIONS = 500
_EXAGGERATION, _EXAGGERATED_ITERATIONS = 12, 125
_ANCHORS = 7
_WHOLE = 10_000  # the first component's deviation, once the scores are whole numbers
_START_SPREAD = 1e-4


def perplexity(n_samples: int) -> int:
    return max(min(30, n_samples // 5), 2)


def tsne(scores: np.ndarray, seed: int) -> np.ndarray:
    """(sample, 2) positions.

    Past `MOST_FITTED` samples, that many are drawn and mapped, and each of the rest is placed
    among its nearest neighbours on that map.
    """
    # t-SNE magnifies the last bit of its input, which the number of BLAS threads can change.
    # Products of whole numbers are exact.
    scores = np.rint(_WHOLE * scores / (scores[:, 0].std() or 1))
    random = np.random.default_rng(seed)
    if len(scores) <= MOST_FITTED:
        return _fit(scores, random)
    drawn = random.choice(len(scores), MOST_FITTED, replace=False)
    landmarks = _fit(scores[drawn], random)
    positions = _amid(landmarks[nearest_rows(scores[drawn], scores, _ANCHORS)[0]])
    positions[drawn] = landmarks
    return positions


def _amid(around: np.ndarray) -> np.ndarray:
    """From (sample, anchor, 2), nearest first, a mean that leans to the most central anchor.

    A plain mean would put a sample in the void between two clusters that it resembles.
    """
    gaps = np.linalg.norm(around[:, :, None] - around[:, None], axis=-1)
    from_central = gaps[np.arange(len(around)), gaps.sum(axis=2).argmin(axis=1)]
    weights = 1 / (1 + from_central**2) / np.arange(1, _ANCHORS + 1)
    return np.einsum("sa,sad->sd", weights, around) / weights.sum(axis=1)[:, None]


def affinities(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(sample, neighbour) positions, and Gaussian shares as wide as gives the perplexity."""
    wanted = perplexity(len(scores))
    neighbours, squares = nearest_rows(scores, scores, min(3 * wanted + 1, len(scores)))
    others = neighbours != np.arange(len(scores))[:, None]
    squares = (squares - squares[:, 1:2]).clip(0)
    squares /= np.maximum(squares.mean(axis=1, keepdims=True), 1e-300)
    log_precision = np.zeros((len(scores), 1))
    for step in 8 * 0.5 ** np.arange(20):
        shares = others * np.exp(-squares * np.exp(log_precision))
        shares /= shares.sum(axis=1, keepdims=True)
        entropy = -(shares * np.log(shares + 1e-300)).sum(axis=1, keepdims=True)
        log_precision += step * np.sign(entropy - np.log(wanted))
    return neighbours, shares


def _fit(scores: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Gradient descent with momentum and gains, from the first two components."""
    n = len(scores)
    neighbours, shares = affinities(scores)
    pulls = (shares / (2 * n)).astype(np.float32)
    start = _START_SPREAD * (scores[:, :2].T / _WHOLE + random.normal(0, 0.01, (2, n)))
    positions = np.ascontiguousarray(start, np.float32)
    velocity, gains = np.zeros_like(positions), np.ones_like(positions)
    for iteration in range(ITERATIONS):
        early = iteration < _EXAGGERATED_ITERATIONS
        exaggeration, momentum = (_EXAGGERATION, 0.5) if early else (1, 0.8)
        x, y = positions
        slope = exaggeration * _attraction(x, y, neighbours, pulls) - _repulsion(x, y)
        gains = np.where(slope * velocity < 0, gains + 0.2, np.maximum(gains * 0.8, 0.01))
        velocity = momentum * velocity - n / exaggeration * gains * slope
        positions += velocity
        positions -= positions.mean(axis=1, keepdims=True)
        # Exaggeration shrinks a cohort without clusters, which must not end as a single point.
        positions *= np.maximum(_START_SPREAD / positions.std(), 1)
    return positions.T.astype(float)


@vector_kernel
def _attraction(
    x: np.ndarray, y: np.ndarray, neighbours: np.ndarray, pulls: np.ndarray
) -> np.ndarray:
    """(2, sample). With the repulsion taken off, a quarter of the divergence's gradient."""
    force = np.zeros((2, len(x)), np.float32)
    for i in range(len(x)):
        for rank in range(neighbours.shape[1]):
            j = neighbours[i, rank]
            dx, dy = x[i] - x[j], y[i] - y[j]
            pull = pulls[i, rank] / (np.float32(1) + dx * dx + dy * dy)
            force[0, i] += pull * dx
            force[1, i] += pull * dy
            force[0, j] -= pull * dx
            force[1, j] -= pull * dy
    return force


@vector_kernel
def _repulsion(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    force, total = np.empty((2, len(x)), np.float32), 0.0
    for i in range(len(x)):
        along_x = along_y = closeness = np.float32(0)
        for j in range(len(x)):
            dx, dy = x[i] - x[j], y[i] - y[j]
            near = np.float32(1) / (np.float32(1) + dx * dx + dy * dy)
            closeness += near
            along_x += near * near * dx
            along_y += near * near * dy
        force[0, i], force[1, i] = along_x, along_y
        total += float(closeness) - 1  # less the sample's closeness to itself
    for i in range(len(x)):
        force[0, i] /= total
        force[1, i] /= total
    return force
