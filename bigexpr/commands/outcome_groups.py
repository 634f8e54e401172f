"""Any outcome as a few groups of samples, for `explore` to colour and compare."""

import numpy as np
import pandas as pd

from bigexpr.errors import InputError
from bigexpr.outcomes.labels import resolve_labels
from bigexpr.outcomes.reading import OutcomeOptions, read_outcome
from bigexpr.stats.groupings import Grouping

MOST_GROUPS = 200
_SURVIVAL_NAMES = {
    1: ("all",),
    2: ("longer", "shorter"),
    3: ("longest", "middling", "shortest"),
    4: ("longest", "longer", "shorter", "shortest"),
}


def groups_of(
    samples: pd.DataFrame, asked: OutcomeOptions, allow_absent: bool = False
) -> Grouping | None:
    """The classes that occur, or else the outcome's quarters. Samples that lack it are in none."""
    if asked.label is None:
        return _quarters(samples, asked) if asked.given else None
    labels = resolve_labels(samples, asked.label, asked.classes, allow_absent=allow_absent)
    present = np.unique(labels.codes[labels.codes >= 0])
    if not 1 <= len(present) <= MOST_GROUPS:
        raise InputError(
            f"The column {asked.label!r} has {len(present):,} classes, and explore shows 1 to "
            f"{MOST_GROUPS}. Choose another --label, merge its values with --class, or give a "
            "measurement as --value."
        )
    names = tuple(labels.names[code] for code in present)
    return Grouping(asked.label, names, pd.Index(present).get_indexer(labels.codes))


def _quarters(samples: pd.DataFrame, asked: OutcomeOptions) -> Grouping:
    outcome = read_outcome(samples, asked)
    known, targets = np.flatnonzero(outcome.known), np.full(len(samples), np.nan)
    if not len(known):
        raise InputError(f"No sample has an outcome in {asked.columns[0]!r}. Check the sheet.")
    targets[known] = outcome.take(known).targets(np.zeros(len(known)))[:, 0]
    quarters = Grouping.quartered(asked.columns[0], targets)
    if asked.time is None:
        return quarters
    # Its targets are martingale residuals, whose values would tell a reader nothing.
    names = tuple(f"{name} survival" for name in _SURVIVAL_NAMES[len(quarters.names)])
    return Grouping("survival", names, quarters.codes)
