"""How far another laboratory moves a model's scores, and the offsets that move them back.

A laboratory shifts each gene by an amount of its own, and so all of its scores together. A known
sample's score is taken to be its class's usual score, plus that shift, plus a smaller shift of that
class alone, plus noise. A few samples cannot tell a change of slope from noise, so none is made.
"""

from dataclasses import dataclass

import numpy as np

from bigexpr.outcomes.measurement import Measurement
from bigexpr.outcomes.outcome import Outcome
from bigexpr.stats.two_way import class_and_study_effects

_DEFAULTS_WORTH = 2  # studies, against those that training saw
_NOISE_WORTH = 4  # samples: training's noise, against that seen in the laboratory
_CLASS_SHIFT = 0.5  # by default, in deviations within a class
_TAIL = 2  # degrees of freedom of the shift's t prior: another platform may lie far out
_CLEAR_ERRORS = 3.0
_CLEAR_DEVIATIONS = 0.5
_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Shift:
    """A laboratory's scores against those of training.

    Attributes:
        offsets: (k,) to add to the model's intercepts. With two classes the first is zero.
        errors: (k,) their standard errors.
        amount: how far the scores had moved, with its standard error in `error`. For two classes
            it is in log odds of the second; for more, the root mean square over pairs of
            classes. Otherwise it is in the score's own unit.
        deviations: the size of `amount`, in deviations of like samples in training.
    """

    offsets: np.ndarray
    errors: np.ndarray
    amount: float
    error: float
    deviations: float

    @property
    def is_clear(self) -> bool:
        """Whether it is both beyond chance and large enough to change calls."""
        return abs(self.amount) > _CLEAR_ERRORS * self.error and self.deviations > _CLEAR_DEVIATIONS


@dataclass(frozen=True, eq=False)
class ScoreProfile:
    """Where held-out scores lay in training. Variances are of one score, less the classes' mean.

    Attributes:
        centres: (class, k) usual scores. Survival has one row; a measurement's is zero, since its
            scores are taken less the truth.
        extremes: (corner, k) the mean score of any cohort is a mix of these.
        noise: the variance among samples of one class and study.
        study_variance: that of whole studies' shifts.
        class_variance: that of one class's further shift in one study.
    """

    centres: np.ndarray
    extremes: np.ndarray
    noise: float
    study_variance: float
    class_variance: float

    @classmethod
    def of(cls, held_out: np.ndarray, outcome: Outcome, studies: np.ndarray) -> ScoreProfile:
        """From the training samples' (sample, k) held-out scores."""
        # A fold that lacked a class gave it no finite score.
        usable = np.flatnonzero(np.isfinite(held_out).all(axis=1))
        scores, outcome, k = _centred(held_out[usable]), outcome.take(usable), held_out.shape[1]
        study_of = np.unique(studies[usable], return_inverse=True)[1]
        residuals = _less_truth(scores, outcome)
        cells, sizes, means, squares = _cells(residuals, study_of * k + outcome.groups)
        study, group = np.divmod(cells, k)
        noise = max(squares / max(len(scores) - len(cells), 1), _LEAST_VARIANCE)

        # Until studies show otherwise, a laboratory may move scores as far as they spread.
        wide = max(_mean_square(scores - scores.mean(axis=0)), noise)
        weights = 1 / (_CLASS_SHIFT**2 * noise + noise / sizes)
        centres, shifts = class_and_study_effects(means, np.eye(k)[group], study, weights, 1 / wide)
        misfit = _mean_square(means - centres[group] - shifts[study]) * len(cells)
        spare = max(len(cells) - len(centres) - len(shifts) + 1, 0)
        excess = max(misfit - spare * float(np.mean(noise / sizes)), 0) if spare else 0
        class_variance = _pooled(_CLASS_SHIFT**2 * noise, _DEFAULTS_WORTH, excess, spare)
        spread = _mean_square(shifts) * len(shifts)
        study_variance = _pooled(wide, _DEFAULTS_WORTH, spread, len(shifts) - 1)

        if k > 1:
            return cls(centres, centres, noise, study_variance, class_variance)
        extremes = np.quantile(scores - shifts[study_of], [0.1, 0.9], axis=0)
        centres = np.zeros((1, 1)) if isinstance(outcome, Measurement) else centres
        return cls(centres, extremes, noise, study_variance, 0.0)


def estimate_shift(
    profile: ScoreProfile, scores: np.ndarray, outcome: Outcome, donors: np.ndarray
) -> Shift:
    """From the (sample, k) scores of known samples, whose classes are numbered as in training."""
    k = scores.shape[1]
    residuals = _less_truth(_centred(scores), outcome) - profile.centres[outcome.groups]
    donor_of = np.unique(donors, return_inverse=True)[1]
    people, _, residuals, _ = _cells(residuals, donor_of * k + outcome.groups)
    _, sizes, means, squares = _cells(residuals, people % k)
    noise = _pooled(profile.noise, _NOISE_WORTH, squares, len(people) - len(sizes))
    precisions = 1 / (profile.class_variance + noise / sizes)
    seen, variance = precisions @ means / precisions.sum(), 1 / precisions.sum()

    # A t prior is a mix of normal ones, each of which shrinks by a share that is known.
    ratios = 2.0 ** np.arange(-8, 40, 0.25)
    totals = ratios * profile.study_variance + variance
    evidence = -max(k - 1, 1) * (np.log(totals) + _mean_square(seen[None]) / totals)
    logs = (evidence - _TAIL * (np.log(ratios) + 1 / ratios)) / 2
    weights = np.exp(logs - logs.max())
    kept = float(np.average(1 - variance / totals, weights=weights))
    return _shift(profile, kept * seen, kept * variance)


def cohort_shift(profile: ScoreProfile, scores: np.ndarray) -> Shift:
    """The least shift that explains unlabelled scores; none if a mix of the classes gives them."""
    scores = _centred(scores)
    mean, corners = scores.mean(axis=0), profile.extremes
    nearest = corners[np.square(corners - mean).sum(axis=1).argmin()]
    for _ in range(1000):  # Frank and Wolfe's steps, to the nearest mix of the corners
        towards = corners[(corners @ (mean - nearest)).argmax()] - nearest
        gain = towards @ (mean - nearest)
        if gain <= 1e-6 * profile.noise:
            break
        nearest = nearest + towards * min(gain / (towards @ towards), 1)
    return _shift(profile, mean - nearest, profile.noise / len(scores))


def _shift(profile: ScoreProfile, moved: np.ndarray, variance: float) -> Shift:
    k, error = len(moved), float(np.sqrt(variance))
    if k == 1:
        amount = float(moved[0])
        return Shift(-moved, np.array([error]), amount, error, abs(amount) / profile.noise**0.5)
    amount = float(moved[1] - moved[0] if k == 2 else np.sqrt(2 * _mean_square(moved[None])))
    deviations = abs(amount) / (2 * profile.noise) ** 0.5
    if k == 2:
        offsets, errors = np.array([[0, -amount], [0, error * 2**0.5]])
        return Shift(offsets, errors, amount, error * 2**0.5, deviations)
    return Shift(-moved, np.full(k, error), amount, error * 2**0.5, deviations)


def _cells(
    values: np.ndarray, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The distinct keys, their sizes and means, and the sum of squares about those means."""
    cells, cell_of, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    means = np.zeros((len(cells), values.shape[1]))
    np.add.at(means, cell_of, values / sizes[cell_of, None])
    return cells, sizes, means, _mean_square(values - means[cell_of]) * len(values)


def _centred(scores: np.ndarray) -> np.ndarray:
    """Only the differences between classes' scores mean anything."""
    return scores - scores.mean(axis=1, keepdims=True) if scores.shape[1] > 1 else scores


def _less_truth(scores: np.ndarray, outcome: Outcome) -> np.ndarray:
    return scores - outcome.values[:, None] if isinstance(outcome, Measurement) else scores


def _mean_square(rows: np.ndarray) -> float:
    """For each row and each score that is free to vary."""
    return float(np.square(rows).sum() / (len(rows) * max(rows.shape[1] - 1, 1)))


def _pooled(default: float, worth: float, squares: float, degrees: int) -> float:
    return (worth * default + squares) / (worth + degrees)
