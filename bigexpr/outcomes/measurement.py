"""A measurement, as an outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.errors import counted
from bigexpr.outcomes.blocks import numbered, shares
from bigexpr.outcomes.evidence import Evidence
from bigexpr.outcomes.outcome import Outcome
from bigexpr.outcomes.quantiles import predictive_quantile
from bigexpr.outcomes.value_performance import ValuePerformance, correlation, score_values
from bigexpr.outcomes.value_readout import COVERAGE, ValueReadout
from bigexpr.outcomes.wording import value_range
from bigexpr.stats.strata import value_strata


@dataclass(frozen=True, eq=False)
class Measurement(Outcome):
    """`values` is NaN where the sheet gives none.

    `reference` is what `measure` takes R² against: by default the mean, which subsets then keep.
    """

    column: str
    values: np.ndarray
    reference: float = np.nan

    kind = "measurement"
    measures = ("r2", "r", "mae")

    def __post_init__(self) -> None:
        if np.isnan(self.reference) and self.known.any():
            object.__setattr__(self, "reference", float(np.nanmean(self.values)))

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @property
    def strata(self) -> np.ndarray:
        strata = np.full(len(self.values), -1)
        strata[self.known] = value_strata(self.values[self.known])
        return strata

    def targets(self, studies: np.ndarray) -> np.ndarray:
        return self.values[:, None].astype(float)

    def residuals(self, scores: np.ndarray, blocks: np.ndarray) -> np.ndarray:
        return self.values[:, None] - scores

    def blind_scores(self) -> np.ndarray:
        return np.array([np.nanmean(self.values)])

    def truth(self) -> dict[str, np.ndarray]:
        return {"value": self.values}

    def describe(self) -> str:
        values = self.values[self.known]
        if not len(values):
            return f"no {self.column}"
        return value_range(self.column, values.min(), values.max(), values.mean())

    def shortfall(self, donors: np.ndarray, fewest: int) -> str:
        n_donors = len(set(donors[self.known]))
        if n_donors < 2 * fewest:
            return (
                f"The column {self.column!r} has a value for {counted(n_donors, 'donor')}, and a "
                f"measurement needs {2 * fewest} to be both learned and tested. "
                "Check --value, --where and --group."
            )
        if not self.varies:
            return (
                f"Every sample has {self.column} = {np.nanmax(self.values):g}, so there is nothing "
                "to predict. Check --value and --where."
            )
        return ""

    @property
    def varies(self) -> bool:
        return len(np.unique(self.values[self.known])) > 1

    def freeze(self, held_out: np.ndarray, donors: np.ndarray, studies: np.ndarray) -> ValueReadout:
        values = self.values
        margin = predictive_quantile(np.abs(values - held_out[:, 0]), shares(donors), COVERAGE)
        summary = map(float, (values.mean(), values.min(), values.max()))
        return ValueReadout(self.column, margin, *summary)

    def measure(self, scores: np.ndarray, studies: np.ndarray) -> dict[str, float]:
        if not len(self.values):
            return dict.fromkeys(self.measures, np.nan)
        errors, blind = self.values - scores[:, 0], self.values - self.reference
        return {
            "r2": float(1 - errors @ errors / (blind @ blind)) if blind.any() else np.nan,
            "r": correlation(self.values, scores[:, 0], numbered(studies), np.ones(len(errors))),
            "mae": float(np.abs(errors).mean()),
        }

    def score(
        self,
        calls: pd.DataFrame,
        readout: Any,
        donors: np.ndarray,
        studies: np.ndarray,
        folds: np.ndarray | None = None,
    ) -> ValuePerformance:
        return score_values(self.values, calls, readout, Evidence.of(calls, donors, studies, folds))
