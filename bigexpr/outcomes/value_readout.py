"""From scores to a measurement with its interval."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.outcomes.outcome import Readout
from bigexpr.outcomes.wording import short, value_range

COVERAGE = 0.9


@dataclass(frozen=True)
class ValueReadout(Readout):
    """`margin` is half of the interval's width. The other numbers are the training values'."""

    column: str
    margin: float
    mean: float
    lowest: float
    highest: float

    kind = "measurement"
    figures = ("r", "r2", "mae")

    @property
    def score_meaning(self) -> str:
        return f"It is the predicted {self.column}, and its interval is ± {self.margin:.6g}."

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def calls(self, scores: np.ndarray, is_linear: bool = True) -> pd.DataFrame:
        value = scores[:, 0].astype(float)
        return pd.DataFrame(
            {"predicted": value, "lower": value - self.margin, "upper": value + self.margin}
        )

    def describe(self) -> str:
        return value_range(self.column, self.lowest, self.highest, self.mean)

    def facts(self) -> dict[str, Any]:
        return {
            "value": self.column,
            "mean": self.mean,
            "range": [self.lowest, self.highest],
            "margin": self.margin,
        }

    def method(self) -> str:
        return (
            f"The {COVERAGE:.0%} prediction interval is the prediction ± {short(self.margin)}, the "
            "conformal quantile of the training samples' absolute out-of-fold errors."
        )

    def tally(self, calls: pd.DataFrame) -> str:
        values = calls["predicted"]
        if len(values) == 1:
            return f"{self.column} {short(values.iloc[0])} ± {short(self.margin)}"
        return value_range(self.column, values.min(), values.max(), values.mean())
