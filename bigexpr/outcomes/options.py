"""What the user asks to predict."""

import math
from dataclasses import dataclass
from numbers import Real

from bigexpr.errors import InputError
from bigexpr.outcomes.labels import Merges
from bigexpr.outcomes.thresholds import parse_rule
from bigexpr.store.cells import folded

FLAGS = {
    "classes": "--label COLUMN",
    "measurement": "--value COLUMN",
    "survival": "--time COLUMN --event COLUMN",
}


@dataclass(frozen=True)
class OutcomeOptions:
    """Checked before any data are read. `event` is a column, or 'COLUMN=A,B' with its events."""

    label: str | None = None
    classes: Merges | None = None
    positive: str | None = None
    value: str | None = None
    time: str | None = None
    event: str | None = None
    threshold: str | float | None = None
    prevalence: float | None = None
    horizon: float | None = None

    def __post_init__(self) -> None:
        self._check_columns()
        for_classes = {
            "class": self.classes or None,
            "positive": self.positive,
            "threshold": self.threshold,
            "prevalence": self.prevalence,
        }
        for flag, setting in for_classes.items():
            if setting is not None and self.label is None:
                raise InputError(f"--{flag} is for classes. Give --label with it, or leave it out.")
        if self.horizon is not None and self.time is None:
            raise InputError("--horizon is for survival. Give --time and --event, or leave it out.")
        if not _is_between(self.prevalence, 1):
            raise InputError(
                f"--prevalence is {self.prevalence!r}. Give the positive class's share, above 0 "
                "and below 1, as in 0.05."
            )
        if not _is_between(self.horizon, math.inf):
            raise InputError(
                f"--horizon is {self.horizon!r}. Give a time above 0, as --time has them."
            )
        if self.threshold is not None:
            object.__setattr__(self, "threshold", parse_rule(self.threshold))

    def _check_columns(self) -> None:
        for name in ("label", "value", "time", "event"):
            if not isinstance(column := getattr(self, name), str | None):
                raise InputError(
                    f"The {name} is the name of a column, not a {type(column).__name__}. "
                    "Pass the table that holds it as samples=."
                )
        survival = self.event if self.time is None else self.time
        if [self.label, self.value, survival].count(None) < 2:
            raise InputError(f"Give one outcome only: {', or '.join(FLAGS.values())}.")
        if (self.time is None) != (self.event is None):
            raise InputError(
                "Survival needs both --time, the column of follow-up times, and --event, the "
                "column that says who had the event."
            )
        if len(set(map(folded, self.columns))) < len(self.columns):
            raise InputError(f"--time and --event both name {self.time!r}. Give each its column.")

    @property
    def kind(self) -> str | None:
        named = zip(FLAGS, (self.label, self.value, self.time), strict=True)
        return next((kind for kind, column in named if column is not None), None)

    @property
    def given(self) -> bool:
        return self.kind is not None

    @property
    def columns(self) -> tuple[str, ...]:
        """The sheet's columns that it names."""
        event = self.event and self.event.partition("=")[0].strip()
        return tuple(c for c in (self.label, self.value, self.time, event) if c is not None)

    @property
    def event_values(self) -> str | None:
        """What follows the column in `event`."""
        return self.event.partition("=")[2] if self.event and "=" in self.event else None


def _is_between(number: object, limit: float) -> bool:
    return number is None or (isinstance(number, Real) and 0 < float(number) < limit)
