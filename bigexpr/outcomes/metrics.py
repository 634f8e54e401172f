"""Figures with 95% intervals."""

import math
from dataclasses import astuple, dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

Z = 1.959963984540054
_CALIBRATION_BINS = 5


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True)
class Scores:
    """A figure that the samples cannot give, such as the recall of an absent class, is None.

    Attributes:
        positive: the class that sensitivity is about; None with more than two classes.
        confusion: counts, with the true classes as rows and the calls as columns.
        auc: with more than two classes, the mean of each class against the rest.
        largest_class_share: the accuracy of always calling the commonest class.
        brier: mean squared error of the probabilities, from 0 to 1.
        roc: `class`, `false_positive_rate`, `true_positive_rate`.
        calibration: `confidence` (mean probability of the call), `accuracy`, `samples`, by bin.
    """

    n_samples: int
    positive: str | None
    confusion: pd.DataFrame
    accuracy: Estimate
    balanced_accuracy: float
    recall: dict[str, Estimate | None]
    auc: Estimate | None
    largest_class_share: float
    brier: float
    roc: pd.DataFrame
    calibration: pd.DataFrame

    @property
    def sensitivity(self) -> Estimate | None:
        return None if self.positive is None else self.recall[self.positive]

    @property
    def specificity(self) -> Estimate | None:
        if self.positive is None:
            return None
        return next(found for name, found in self.recall.items() if name != self.positive)

    def to_json(self) -> dict[str, Any]:
        named = ("accuracy", "auc", "sensitivity", "specificity")
        estimates = {name: getattr(self, name) for name in named}
        return {
            **{name: found and found.value for name, found in estimates.items()},
            "balanced_accuracy": self.balanced_accuracy,
            "confusion": self.confusion.to_dict("index"),
            "intervals": {name: e and [e.low, e.high] for name, e in estimates.items()},
            "recall": {name: found and found.value for name, found in self.recall.items()},
            "positive": self.positive,
            "largest_class_share": self.largest_class_share,
            "brier": self.brier,
            "calibration": self.calibration.to_dict("records"),
            "n_scored": self.n_samples,
        }


def scores_json(scores: Scores | None) -> dict[str, Any]:
    """With nothing scored, the keys that scripts rely on are there all the same."""
    unscored = dict.fromkeys(("accuracy", "balanced_accuracy", "auc", "confusion"))
    return unscored if scores is None else scores.to_json()


def score(
    truth: np.ndarray,
    probabilities: np.ndarray,
    classes: tuple[str, ...],
    positive: str | None,
    donors: np.ndarray,
) -> Scores:
    """Score (sample, class) probabilities against class numbers.

    For the intervals, a donor's samples of one class count as one, as they are not independent.
    """
    n_classes = len(classes)
    called = probabilities.argmax(axis=1)
    confusion = np.bincount(truth * n_classes + called, minlength=n_classes**2)
    confusion = confusion.reshape(n_classes, n_classes)
    sizes = confusion.sum(axis=1)
    independent = np.array([len(set(donors[truth == code])) for code in range(n_classes)])
    recall = {
        name: wilson(confusion[code, code] / sizes[code], independent[code])
        if sizes[code]
        else None
        for code, name in enumerate(classes)
    }

    ranked = range(n_classes) if positive is None else [classes.index(positive)]
    curves, areas = [], []
    for code in (code for code in ranked if 0 < sizes[code] < len(truth)):
        false, true = _roc(truth == code, probabilities[:, code])
        rates = {"false_positive_rate": false, "true_positive_rate": true}
        curves.append(pd.DataFrame({"class": classes[code], **rates}))
        others = independent.sum() - independent[code]
        areas.append(astuple(auc_interval(np.trapezoid(true, false), independent[code], others)))

    errors = probabilities - np.eye(n_classes)[truth]
    return Scores(
        n_samples=len(truth),
        positive=positive,
        confusion=pd.DataFrame(confusion, index=list(classes), columns=list(classes)),
        accuracy=wilson(np.mean(called == truth), independent.sum()),
        balanced_accuracy=float(np.mean([found.value for found in recall.values() if found])),
        recall=recall,
        auc=Estimate(*np.mean(areas, axis=0).tolist()) if areas else None,
        largest_class_share=float(sizes.max() / len(truth)),
        brier=float(np.square(errors).sum(axis=1).mean() / 2),
        roc=pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(),
        calibration=_calibration(probabilities.max(axis=1), called == truth, n_classes),
    )


def estimates_json(estimates: dict[str, Estimate | None]) -> dict[str, Any]:
    """Each value under its name, and the limits under `intervals`."""
    values = {name: found and found.value for name, found in estimates.items()}
    limits = {
        name: None if found is None or math.isnan(found.low) else [found.low, found.high]
        for name, found in estimates.items()
    }
    return values | {"intervals": limits}


def wilson(share: float, n: float, z: float = Z) -> Estimate:
    """Wilson's score interval, which stays honest at 0 and 1."""
    share = min(share, 1.0)
    return Estimate(float(share), *map(float, wilson_limits(share, n, z)))


def wilson_limits(shares: Any, n: Any, z: float = Z) -> tuple[np.ndarray, np.ndarray]:
    spread = z**2 / n
    centre = (shares + spread / 2) / (1 + spread)
    half = np.sqrt(spread * shares * (1 - shares) + spread**2 / 4) / (1 + spread)
    return np.clip(centre - half, 0, shares), np.clip(centre + half, shares, 1)


def student(freedom: float, share: float = 0.975) -> float:
    """A quantile of Student's t, by Fisher's series: within 1% from 2 degrees of freedom."""
    z = NormalDist().inv_cdf(share)
    series = [[1], [1, 1], [5, 16, 3], [3, 19, 17, -15], [79, 776, 1482, -1920, -945]]
    terms = [z * np.polyval(each, z * z) for each in series] / np.array([1, 4, 96, 384, 92160])
    return float(np.polyval(terms[::-1], 1 / freedom))


def normal_tail(z: float) -> float:
    """The chance that a standard normal value is above z."""
    return math.erfc(z / math.sqrt(2)) / 2


def _roc(is_positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    level = np.unique(-scores, return_inverse=True)[1]
    false, true = (np.cumsum(np.bincount(level, side)) for side in (~is_positive, is_positive))
    return np.r_[0, false / false[-1]], np.r_[0, true / true[-1]]


def auc_interval(area: float, m: float, n: float, inflation: float = 1) -> Estimate:
    """The areas within 1.96 of their own Hanley-McNeil standard errors, made symmetric in m and n.

    Unlike DeLong's interval, this one does not shrink to a point at an area of 1.
    """
    tried = np.append(np.linspace(0, 1, 10_001), area)
    pairs = 1 + ((m + n) / 2 - 1) * ((1 - tried) / (2 - tried) + tried / (1 + tried))
    variance = np.maximum(tried * (1 - tried), 0) * pairs / (m * n) * inflation
    plausible = tried[np.square(tried - area) <= Z**2 * variance]
    return Estimate(float(area), float(plausible.min()), float(plausible.max()))


def _calibration(confidence: np.ndarray, correct: np.ndarray, n_classes: int) -> pd.DataFrame:
    edges = np.linspace(1 / n_classes, 1, _CALIBRATION_BINS + 1)[1:-1]
    bins = np.unique(np.digitize(confidence, edges), return_inverse=True)[1]
    samples = np.bincount(bins)
    return pd.DataFrame(
        {
            "confidence": np.bincount(bins, confidence) / samples,
            "accuracy": np.bincount(bins, correct) / samples,
            "samples": samples,
        }
    )
