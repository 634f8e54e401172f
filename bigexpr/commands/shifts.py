"""Saying once that a whole cohort lies apart from training, and what that does to its calls."""

from dataclasses import replace

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.errors import examples
from bigexpr.evaluate.validation import score_table
from bigexpr.learners.shift import cohort_shift, estimate_shift
from bigexpr.model.prediction import Prediction
from bigexpr.outcomes.outcome import Performance

_FEWEST = 5


def shift_warning(prediction: Prediction, known: Cohort | None, studies: np.ndarray) -> str:
    """`known` and `studies` are of the whole matrix. Each study is judged by itself."""
    guards = prediction.model.guards
    assert guards is not None
    moved, unlike = {}, set()
    is_new = ~prediction.flags["in-training"].to_numpy()
    for study in np.unique(studies[prediction.positions]):
        rows = np.flatnonzero((studies[prediction.positions] == study) & is_new)
        if len(rows) < _FEWEST:
            continue
        if guards.profile.has_shifted(prediction.table["distance"].to_numpy()[rows]):
            unlike.add(study)
        if guards.scores is None:
            continue
        positions, scores = prediction.positions[rows], prediction.scores[rows]
        if known is not None and (sure := known.outcome.known[positions]).sum() >= _FEWEST:
            outcome, donors = known.outcome.take(positions[sure]), known.donors[positions[sure]]
            shift = estimate_shift(guards.scores, scores[sure], outcome, donors)
        else:
            shift = cohort_shift(guards.scores, scores)
        if shift.is_clear:
            moved[study] = shift
    if not (moved or unlike):
        return ""
    every = {*moved, *unlike} == set(studies[prediction.positions])
    named = [] if every else sorted({*moved, *unlike} - {""})
    signs = ["most samples lie further out than training's usually do"] if unlike else []
    performance = None
    if known is not None:
        table = prediction.table.set_axis(prediction.positions)
        shifted = np.isin(studies[table.index], [*moved, *unlike]) & is_new
        if len(own := table[shifted & known.outcome.known[table.index]]):
            performance = score_table(
                replace(known, studies=studies), own, prediction.model.readout
            )
    if moved:
        most = max(shift.deviations for shift in moved.values())
        signs.append(f"the scores have moved by {'up to ' * (len(moved) > 1)}{most:.1f} deviations")
    whole = (
        f"{examples(named)} {'have' if len(named) > 1 else 'has'}" if named else "This cohort has"
    )
    moves = "level" if prediction.model.readout.kind == "measurement" else "cut-off"
    return (
        f"{whole} shifted from training as a whole: {' and '.join(signs)}. "
        f"{_ranking(performance, moves)} `bigexpr calibrate` moves the {moves} with a few known "
        "samples from the same laboratory, and then flags only that laboratory's own outliers."
    )


def _ranking(performance: Performance | None, moves: str) -> str:
    figures = performance.estimates if performance else {}
    for name, words, chance in (("auc", "AUC", 0.5), ("c_index", "C", 0.5), ("r", "r", 0)):
        if found := figures.get(name):
            holds = f"holds, but the {moves} may not" if found.low > chance else "is in doubt too"
            return f"There, {words} is {found}: the ranking {holds}."
    return (
        "If it is the same tissue from another laboratory, the ranking of the samples probably "
        f"holds, and the {moves} does not."
    )
