"""How well predictions of a measurement matched the truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.outcomes.blocks import centred, thinned
from bigexpr.outcomes.evidence import Evidence
from bigexpr.outcomes.metrics import Estimate, Z, estimates_json, student, wilson
from bigexpr.outcomes.outcome import Performance
from bigexpr.outcomes.value_readout import COVERAGE, ValueReadout
from bigexpr.outcomes.wording import short

_FEWEST_DONORS = 3


@dataclass(frozen=True, eq=False)
class ValuePerformance(Performance):
    """A figure that the samples cannot give is None. With one or two donors, limits are NaN.

    Attributes:
        r2: against always giving the training mean, so it may be negative.
        mae, blind_mae: the mean absolute error of the model, and of giving that mean.
        bias: the mean of predicted less true.
        coverage: the share of true values inside their prediction interval.
        points: `value`, `predicted`, `lower`, `upper`, for up to 2,000 samples.
    """

    n_samples: int
    n_donors: int
    column: str
    r2: Estimate | None
    r: Estimate | None
    mae: Estimate
    blind_mae: float
    bias: float
    coverage: Estimate
    points: pd.DataFrame
    design: str

    @property
    def estimates(self) -> dict[str, Estimate | None]:
        return {"r2": self.r2, "r": self.r, "mae": self.mae, "coverage": self.coverage}

    def to_json(self) -> dict[str, Any]:
        others = {"blind_mae": self.blind_mae, "bias": self.bias, "n_scored": self.n_samples}
        return estimates_json(self.estimates) | others

    def cautions(self) -> list[str]:
        found, errors = [], f"{short(self.mae.value)} against {short(self.blind_mae)}"
        if self.r is not None and self.r.low <= 0:
            found.append(
                f"The correlation with the true {self.column}, {self.r}, is not clearly above 0."
            )
        elif self.r is not None and self.mae.value >= self.blind_mae:
            found.append(
                f"The predictions follow {self.column}, but their mean error is no less than that "
                f"of always giving the training mean ({errors}). If the samples are from another "
                "laboratory, `bigexpr calibrate` corrects their level."
            )
        if self.coverage.high < COVERAGE:
            found.append(
                f"Only {self.coverage.value:.0%} of the true values lie in their {COVERAGE:.0%} "
                "prediction intervals, which are too narrow for these samples."
            )
        return found

    def method(self) -> str:
        return (
            "R² compares the squared errors with those of always giving the training mean. It and "
            "the mean absolute error have 95% t intervals on the log scale, from each donor's "
            "summed errors; Pearson's r has Fisher's interval, counting each donor once."
            + self.design
        )


def correlation(
    values: np.ndarray, predicted: np.ndarray, blocks: np.ndarray, weights: np.ndarray
) -> float:
    """Pearson's r within blocks: 0 if the predictions do not vary, NaN if the values do not."""
    x, y = centred(values, blocks, weights), centred(predicted.astype(float), blocks, weights)
    if not x.any():
        return np.nan
    spread = np.sqrt((weights @ x**2) * (weights @ y**2))
    return float(np.clip(weights @ (x * y) / spread, -1, 1)) if spread else 0.0


def score_values(
    values: np.ndarray, calls: pd.DataFrame, readout: ValueReadout, evidence: Evidence
) -> ValuePerformance:
    predicted, weights = calls["predicted"].to_numpy(dtype=float), evidence.weights
    errors, blind = predicted - values, readout.mean - values
    left = _ratio(errors**2, blind**2, evidence) if blind.any() else None
    covered = (calls["lower"].to_numpy() <= values) & (values <= calls["upper"].to_numpy())
    points = calls[["predicted", "lower", "upper"]].copy()
    points.insert(0, "value", values)
    if evidence.repeats > 1:
        points = points[~points.index.duplicated()]
    return ValuePerformance(
        n_samples=evidence.n_samples,
        n_donors=evidence.n_donors,
        column=readout.column,
        r2=left and Estimate(1 - left.value, 1 - left.high, 1 - left.low),
        r=_fisher(correlation(values, predicted, evidence.blocks, weights), evidence),
        mae=_ratio(np.abs(errors), np.ones(len(errors)), evidence),
        blind_mae=float(np.average(np.abs(blind), weights=weights)),
        bias=float(np.average(errors, weights=weights)),
        coverage=wilson(np.average(covered, weights=weights), evidence.n_donors),
        points=thinned(points, 2000).reset_index(drop=True),
        design=evidence.method("r"),
    )


def _ratio(above: np.ndarray, below: np.ndarray, evidence: Evidence) -> Estimate:
    """Of two sums, with the delta method's interval for its logarithm."""
    tops, bottoms = (np.bincount(evidence.donors, evidence.weights * v) for v in (above, below))
    ratio, n = float(tops.sum() / bottoms.sum()), len(tops)
    if n < _FEWEST_DONORS:
        return Estimate(ratio, np.nan, np.nan)
    influence = tops / (tops.sum() or 1) - bottoms / bottoms.sum()
    variance = influence @ influence * n / (n - 1) * evidence.inflation
    reach = float(np.exp(student(n - 1) * np.sqrt(variance)))
    return Estimate(ratio, ratio / reach, ratio * reach)


def _fisher(r: float, evidence: Evidence) -> Estimate | None:
    if np.isnan(r):
        return None
    freedom = evidence.n_donors - (evidence.blocks.max() + 1) / evidence.repeats - 2
    if freedom <= 0:
        return Estimate(r, -1.0, 1.0)
    reach = float(np.tanh(Z * np.sqrt(evidence.inflation / freedom)) * (1 - 1e-12))
    return Estimate(r, (r - reach) / (1 - r * reach), (r + reach) / (1 + r * reach))
