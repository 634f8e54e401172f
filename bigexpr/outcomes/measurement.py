"""A measurement, as an outcome."""

from dataclasses import dataclass

import numpy as np

from bigexpr.outcomes.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Measurement(Outcome):
    """`values` is NaN where the sheet gives none."""

    column: str
    values: np.ndarray

    kind = "measurement"
    measures = ("r2", "r", "mae")
