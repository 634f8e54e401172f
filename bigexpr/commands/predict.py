"""`predict`: line new samples up with a model, call each by itself, and flag what is doubtful."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.cohort.donors import resolve_donors
from bigexpr.cohort.health import usable_samples
from bigexpr.commands import lining_up
from bigexpr.commands.shifts import shift_warning
from bigexpr.errors import InputError, examples, suggest
from bigexpr.evaluate.validation import ByStudy, score_studies, score_table
from bigexpr.inputs.meeting import whole_inputs
from bigexpr.inputs.unit_inference import probed_samples
from bigexpr.model.calls import Caller
from bigexpr.model.frozen import FrozenModel
from bigexpr.model.prediction import Prediction, call_blocks, tabulate
from bigexpr.outcomes.outcome import Performance
from bigexpr.outcomes.reading import OutcomeOptions, read_truth
from bigexpr.stats.anova import ClassMoments
from bigexpr.steps.normalization import fit_normalization
from bigexpr.steps.scaling import Scaled
from bigexpr.store.cells import column_cells
from bigexpr.store.matrix import Matrix

ADAPTATIONS = ("none", "scale", "all")
FEWEST_TO_ADAPT = 20


@dataclass(frozen=True)
class Predicted:
    """Calls for new samples.

    Attributes:
        is_scored: whether an outcome was named.
        performance: on the samples with a known outcome that were not in training, if any.
        in_training: on those that were.
        groups: with `by`, `study`, `n`, the share `flagged`, and the calls in words.
        by_study: with `by` and an outcome, the performance in each group.
    """

    prediction: Prediction
    adapt: str = "none"
    is_scored: bool = False
    performance: Performance | None = None
    in_training: Performance | None = None
    groups: pd.DataFrame | None = None
    by_study: ByStudy | None = None


def predict(
    model: FrozenModel,
    matrix: Matrix,
    asked: OutcomeOptions,
    adapt: str = "none",
    group: str | None = None,
    by: str | None = None,
) -> Predicted:
    if adapt not in ADAPTATIONS:
        raise InputError(f"--adapt cannot be {adapt!r}. {suggest(adapt, ADAPTATIONS)}")
    if adapt != "none":
        matrix = usable_samples(matrix)
    truth = read_truth(matrix.samples, asked, model.readout) if asked.given else None
    studies = (
        np.full(matrix.n_samples, "", object)
        if by is None
        else column_cells(matrix.samples, by, "--by")
    )
    with journal.stage("predict"):
        prediction = call_new(model, matrix, adapt)
    rows, is_new = prediction.positions, ~prediction.flags["in-training"].to_numpy()
    predicted = Predicted(
        prediction, adapt, groups=_groups(prediction, studies[rows]) if by else None
    )
    cohort = None
    if truth is not None:
        cohort = Cohort.of(matrix, truth, resolve_donors(matrix.samples, group), studies)
        predicted = _scored(
            replace(predicted, prediction=prediction.with_truth(truth)), cohort, is_new, by
        )
    # Each input may be from a laboratory of its own, whatever --by groups by.
    inputs = whole_inputs(matrix)
    laboratories = studies if inputs is None else inputs.astype(str).astype(object)
    if adapt == "none" and (warning := shift_warning(prediction, cohort, laboratories)):
        journal.warn(warning)
    return predicted


def call_new(model: FrozenModel, matrix: Matrix, adapt: str = "none") -> Prediction:
    for step in (step for step in model.steps if step.caution):
        journal.warn(step.caution)
    caller, matrix, lacking = lining_up.lined_up(model, matrix)
    probed = matrix.take_samples(probed_samples(matrix.n_samples)).load().values.T
    if why := lining_up.other_technology(caller, probed):
        raise InputError(f"{why} {lining_up.WAYS_ACROSS}")
    if adapt != "none":
        caller = _adapted(caller, matrix, adapt)
    calls, names = call_blocks(caller, matrix), matrix.samples.index
    # Standardising with the cohort's own moments puts it on any scale.
    refused = lining_up.off_scale(caller, calls.spreads) & ~calls.is_empty & (adapt == "none")
    if refused.any():
        why = lining_up.other_scale(calls.spreads[refused], names[refused])
        if (refused | calls.is_empty).all():
            raise InputError(f"{why} {lining_up.WAYS_ACROSS}")
        journal.warn(f"{why} Those samples are not called.")
        journal.changed("sample", names[refused], "left out, on another scale")
    lining_up.name_gaps(caller, matrix, calls)
    return tabulate(caller, calls, names, lacking, refused)


def _scored(predicted: Predicted, cohort: Cohort, is_new: np.ndarray, by: str | None) -> Predicted:
    prediction, readout = predicted.prediction, predicted.prediction.model.readout
    table, known = (
        prediction.table.set_axis(prediction.positions),
        cohort.outcome.known[prediction.positions],
    )
    if not known.any():
        columns = examples(cohort.outcome.columns)
        journal.warn(
            f"No call is scored, as no sample has an outcome in {columns}. Check the sheet, and "
            "any --class."
        )
    new, seen = table[known & is_new], table[known & ~is_new]
    return replace(
        predicted,
        is_scored=True,
        performance=score_table(cohort, new, readout) if len(new) else None,
        in_training=score_table(cohort, seen, readout) if len(seen) else None,
        by_study=score_studies(cohort, [(new, readout)]) if by and len(new) else None,
    )


def _groups(prediction: Prediction, studies: np.ndarray) -> pd.DataFrame:
    tally = prediction.model.readout.tally
    parts = prediction.table.groupby(studies)
    rows = [(name, len(own), (own["flags"] != "").mean(), tally(own)) for name, own in parts]
    return pd.DataFrame(rows, columns=["study", "n", "flagged", "calls"])


def _adapted(caller: Caller, matrix: Matrix, adapt: str) -> Caller:
    """Standardise with the new cohort's own moments; for `all`, after its own filter and TMM."""
    if matrix.n_samples < FEWEST_TO_ADAPT:
        raise InputError(
            f"--adapt {adapt} learns from the new cohort, and needs {FEWEST_TO_ADAPT} samples "
            f"where there are {matrix.n_samples}. Leave it out: the default works on one sample."
        )
    model = caller.model
    journal.warn(
        f"--adapt {adapt} assumes that this cohort has the training mix "
        f"({model.readout.describe()}). If it does not, as in a batch of tumours alone, many calls "
        "will be wrong."
    )
    scaled = [step for step in model.steps if isinstance(step, Scaled)]
    if adapt == "all" and scaled:
        signature = caller.columns[model.signature]
        fit = fit_normalization(
            matrix, model.quantile, model.min_expression, always_kept=signature[signature >= 0]
        )
        caller = replace(caller, divisors=scaled[0].divisors(fit))
    rows = np.arange(matrix.n_samples)
    cohort = matrix.reduce_blocks(
        caller.moments, ClassMoments.__add__, per_sample=rows, description="Adapting"
    )
    return replace(caller, cohort=cohort)
