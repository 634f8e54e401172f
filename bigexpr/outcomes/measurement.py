"""A measurement, as an outcome."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr.errors import counted
from bigexpr.outcomes.blocks import quantile_bins
from bigexpr.outcomes.outcome import Outcome, Performance, Readout


@dataclass(frozen=True, eq=False)
class Measurement(Outcome):
    """`values` is NaN where the sheet gives none."""

    column: str
    values: np.ndarray

    kind = "measurement"
    measures = ("r2", "r", "mae")

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @property
    def strata(self) -> np.ndarray:
        strata = np.full(len(self.values), -1)
        strata[self.known] = quantile_bins(self.values[self.known], most=5, least_size=5)
        return strata

    def targets(self, studies: np.ndarray) -> np.ndarray:
        return self.values[:, None].astype(float)

    def blind_scores(self) -> np.ndarray:
        return np.array([np.nanmean(self.values)])

    def truth(self) -> dict[str, np.ndarray]:
        return {"value": self.values}

    def describe(self) -> str:
        values = self.values[self.known]
        if not len(values):
            return f"no {self.column}"
        return (
            f"{self.column} from {values.min():.4g} to {values.max():.4g}, mean {values.mean():.4g}"
        )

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

    def freeze(self, held_out: np.ndarray, donors: np.ndarray, studies: np.ndarray) -> Readout:
        raise NotImplementedError

    def measure(self, scores: np.ndarray, studies: np.ndarray) -> dict[str, float]:
        raise NotImplementedError

    def score(
        self,
        calls: pd.DataFrame,
        readout: Readout,
        donors: np.ndarray,
        studies: np.ndarray,
        folds: np.ndarray | None = None,
    ) -> Performance:
        raise NotImplementedError
