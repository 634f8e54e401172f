"""From the options and a sheet to an outcome."""

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, examples
from bigexpr.outcomes.class_readout import ClassReadout
from bigexpr.outcomes.classes import Classes
from bigexpr.outcomes.events import event_meaning
from bigexpr.outcomes.labels import Labels, choose_positive, resolve_labels
from bigexpr.outcomes.measurement import Measurement
from bigexpr.outcomes.options import FLAGS, OutcomeOptions
from bigexpr.outcomes.outcome import Outcome, Readout
from bigexpr.outcomes.risk_readout import RiskReadout
from bigexpr.outcomes.survival import Survival
from bigexpr.store.cells import column_cells, folded, is_missing, numbers

__all__ = ["OutcomeOptions", "read_outcome", "read_truth"]

_MANY_CLASSES = 20
_MANY_NUMBERS = 10
_SUBJECTS = {"classes": "classes", "measurement": "a measurement", "survival": "survival"}


def read_outcome(samples: pd.DataFrame, options: OutcomeOptions) -> Outcome:
    """What to learn. Samples that lack it stay, and are not `known`."""
    if options.label is not None:
        return _classes(samples, options.label, options)
    if options.value is not None:
        return _measurement(samples, options.value, "left out")
    if options.time is None:
        raise InputError(f"Say what to predict: {', or '.join(FLAGS.values())}.")
    survival = _survival(samples, options, options.horizon, {}, "left out")
    if survival.horizon is not None and survival.observed.any():
        first, last = survival.times[survival.observed].min(), np.nanmax(survival.times)
        if not first <= survival.horizon < last:
            raise InputError(
                f"--horizon {survival.horizon:g} is outside what {options.time!r} can show. Give a "
                f"time in its unit, from the first event ({first:g}) to before the end of "
                f"follow-up ({last:g})."
            )
    return survival


def read_truth(samples: pd.DataFrame, options: OutcomeOptions, readout: Readout) -> Outcome:
    """What a model's calls are checked against, in the model's own terms."""
    if options.kind != readout.kind:
        raise InputError(
            f"The model predicts {_SUBJECTS[readout.kind]} ({examples(readout.columns)}). "
            f"Name the truth with {FLAGS[readout.kind]}."
        )
    if isinstance(readout, ClassReadout):
        return _known_classes(samples, options, readout)
    if not isinstance(readout, RiskReadout):
        return _measurement(samples, options.columns[0], "not scored")
    if options.horizon not in (None, readout.horizon):
        raise InputError(
            f"The horizon is frozen in the model. Train again with --horizon {options.horizon:g}."
        )
    before = dict.fromkeys(readout.censored_values, False) | dict.fromkeys(
        readout.event_values, True
    )
    if options.columns[1] != readout.event_column:
        before = {}
    return _survival(samples, options, readout.horizon, before, "not scored")


def _classes(samples: pd.DataFrame, column: str, options: OutcomeOptions) -> Classes:
    labels = resolve_labels(samples, column, options.classes)
    if not options.classes:
        _refuse_unless_classes(labels, column)
    names, positive = labels.names, None
    if len(names) == 2:
        positive = names[choose_positive(labels, options.positive)]
    elif len(names) > 2:
        if options.threshold is not None or options.prevalence is not None:
            raise InputError(
                f"--threshold and --prevalence need two classes, and {column!r} has {len(names)}. "
                f"Make two as in --class '{names[0]}={names[0]}' --class 'rest=*'."
            )
        if options.positive is not None:
            chosen = names[choose_positive(labels, options.positive)]
            journal.warn(
                f"--positive does nothing with {len(names)} classes: each gets its recall. For "
                f"{chosen!r} against the rest, use --class '{chosen}={chosen}' --class 'rest=*'."
            )
    return Classes(column, names, labels.codes, positive, options.threshold, options.prevalence)


def _refuse_unless_classes(labels: Labels, column: str) -> None:
    names, sizes = labels.names, labels.sizes
    found = f"The label has {len(names):,} values ({examples(names)})"
    mostly_lone = len(names) > 2 and 2 * len(names) > sizes.sum()
    if mostly_lone or len(names) > _MANY_NUMBERS:
        values = np.array([_number(name) for name in names])
        is_number = ~np.isnan(values)
        # Whole numbers with several samples each may be the codes of classes.
        if is_number.mean() > 0.8 and (sizes.min() < 3 or (values[is_number] % 1).any()):
            raise InputError(
                f"{found}, like a measurement. Predict it with --value {column!r} in place of "
                "--label, or make classes with --class."
            )
    if mostly_lone and 2 * len(names) > _MANY_CLASSES:
        raise InputError(
            f"{found}, like an id or a measurement. Choose a --label that holds classes, or make "
            "some with --class."
        )


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def _known_classes(
    samples: pd.DataFrame, options: OutcomeOptions, readout: ClassReadout
) -> Classes:
    column, names = options.columns[0], readout.names
    labels = resolve_labels(samples, column, options.classes, allow_absent=True)
    code_of = {folded(name): code for code, name in enumerate(names)}
    code_of |= {name: code for code, name in enumerate(names)}
    codes = [code_of.get(name, code_of.get(folded(name), -1)) for name in labels.names]
    if unknown := [name for name, code in zip(labels.names, codes, strict=True) if code < 0]:
        raise InputError(
            f"The model knows the classes {examples(names, 8)}, but not {examples(unknown, 8)} of "
            f"the column {column!r}. Say which is which with --class, as in "
            f"--class '{readout.positive or names[0]}={unknown[0]}'."
        )
    if options.prevalence is not None and len(names) > 2:
        raise InputError(f"--prevalence needs two classes, and the model has {len(names)}.")
    truth, prevalence = (
        np.array([*codes, -1])[labels.codes],
        options.prevalence or readout.prevalence,
    )
    return Classes(column, names, truth, readout.positive, readout.threshold, prevalence)


def _measurement(samples: pd.DataFrame, column: str, fate: str) -> Measurement:
    cells = column_cells(samples, column, "--value")
    filled = sorted({cell for cell in cells if not is_missing(cell)})
    if filled and not any(letter.isdigit() for cell in filled for letter in cell):
        raise InputError(
            f"--value: the column {column!r} holds text ({examples(filled)}), not numbers. "
            "For classes, use --label."
        )
    values = numbers(cells, column, "--value")
    journal.changed("sample", samples.index[np.isnan(values)], f"{fate}, with no {column!r}")
    return Measurement(column, values)


def _survival(
    samples: pd.DataFrame,
    options: OutcomeOptions,
    horizon: float | None,
    before: dict[str, bool],
    fate: str,
) -> Survival:
    time, event = options.columns
    times = numbers(column_cells(samples, time, "--time"), time, "--time")
    if (negative := times < 0).any():
        raise InputError(
            f"--time: the column {time!r} is negative for {examples(samples.index[negative])}, as "
            f"low as {np.nanmin(times):g}. Correct or empty those cells, or leave the samples out "
            f"with --where '{time}>=0'."
        )
    cells = column_cells(samples, event, "--event")
    meaning = event_meaning(cells, event, options.event_values, before)
    events = np.array([meaning.get(cell, np.nan) for cell in cells], dtype=float)
    no_time, no_event = np.isnan(times), np.isnan(events)
    journal.changed("sample", samples.index[no_time], f"{fate}, with no {time!r}")
    journal.changed("sample", samples.index[no_event & ~no_time], f"{fate}, with no {event!r}")
    times[no_event] = np.nan
    sides = (tuple(sorted(v for v in meaning if meaning[v] == side)) for side in (True, False))
    return Survival(time, event, times, (events == 1) & ~no_time, horizon, *sides)
