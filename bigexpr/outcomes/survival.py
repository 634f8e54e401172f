"""Time to an event, as an outcome."""

from dataclasses import dataclass

import numpy as np

from bigexpr.outcomes.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """`times` is NaN where the sheet gives none; `events` is false where a sample is censored."""

    time_column: str
    event_column: str
    times: np.ndarray
    events: np.ndarray

    kind = "survival"
    measures = ("c_index",)
