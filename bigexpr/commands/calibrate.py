"""`calibrate`: a model for one laboratory, from a few of its known samples."""

from dataclasses import dataclass, replace

import numpy as np

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.cohort.donors import resolve_donors
from bigexpr.cohort.health import usable_samples
from bigexpr.commands import lining_up
from bigexpr.commands.predict import call_new
from bigexpr.errors import InputError, counted
from bigexpr.inputs.unit_inference import probed_samples
from bigexpr.learners.shift import Shift, estimate_shift
from bigexpr.model.calls import Caller
from bigexpr.model.fingerprints import profile_digests
from bigexpr.model.frozen import FrozenModel
from bigexpr.model.prediction import Prediction
from bigexpr.outcomes.reading import OutcomeOptions, read_truth
from bigexpr.steps.levelling import Level, Rebased
from bigexpr.steps.scaling import Tmm
from bigexpr.steps.step import fit_steps, group_moments
from bigexpr.store.matrix import Matrix

_FEWEST_TO_REBASE = 3
_MOST_STRETCH = 10


@dataclass(frozen=True)
class Calibration:
    """The new model, and the known samples as the old and the new one call them.

    Attributes:
        before: None where the old model could not read the platform.
        record: what was done, in a sentence that the model keeps.
    """

    model: FrozenModel
    shift: Shift
    before: Prediction | None
    after: Prediction
    record: str


def calibrate(
    model: FrozenModel, matrix: Matrix, asked: OutcomeOptions, group: str | None
) -> Calibration:
    guards, linear = model.guards, model.linear
    if guards is None or guards.scores is None or linear is None:
        raise InputError(
            f"calibrate moves a linear model's intercept, and {model.recipe} has none. Train with "
            "the recipe auto, lasso, elastic-net, ridge or ranks."
        )
    matrix = usable_samples(matrix)
    truth = read_truth(matrix.samples, asked, model.readout)
    known = Cohort.of(matrix, truth, resolve_donors(matrix.samples, group))
    known = _some(known, truth.known, "No sample has a known outcome. Check the sheet.")
    with journal.muted():
        caller, lined, _ = lining_up.lined_up(model, known.matrix)
    crosses = _cannot_read(caller, lined)
    if crosses:
        model = _rebased(caller, known.on(lined))
    before = call_new(model, known.matrix)
    seen = before.flags["in-training"].to_numpy()
    journal.changed("sample", before.table["sample"][seen], "left out, as the model has seen them")
    known = _some(
        known,
        np.isin(np.arange(len(known)), before.positions[~seen]),
        "The model has seen every one of these samples, so they cannot show a shift. Give known "
        "samples from the new laboratory.",
    )
    scores = before.scores[~seen]
    shift = estimate_shift(guards.scores, scores, known.outcome, known.donors)
    record = _record(known, shift, crosses, model)
    moved = replace(
        model,
        predictor=replace(linear, intercepts=linear.intercepts + shift.offsets),
        readout=model.readout.recalibrated(scores + shift.offsets, known.outcome, known.donors),
        calibrations=(*model.calibrations, record),
    )
    with journal.muted():
        moved = _with_guards_of(moved, known, before)
        after = call_new(moved, known.matrix).with_truth(known.outcome)
        earlier = None if crosses else call_new(model, known.matrix)
    return Calibration(_remembering(moved, known), shift, earlier, after, record)


def _some(cohort: Cohort, rows: np.ndarray, otherwise: str) -> Cohort:
    if not rows.any():
        raise InputError(otherwise)
    some = cohort.take(np.flatnonzero(rows))
    return some.on(some.matrix.load())


def _cannot_read(caller: Caller, matrix: Matrix) -> bool:
    probed = matrix.take_samples(probed_samples(matrix.n_samples)).load().values.T
    if lining_up.other_technology(caller, probed):
        return True
    spreads = (
        caller.levelled.spreads(caller.aligned(probed).values) if caller.levelled else np.ones(1)
    )
    return bool(lining_up.off_scale(caller, spreads).mean() >= 0.5)


def _rebased(caller: Caller, known: Cohort) -> FrozenModel:
    """The model with this platform's own normalising, and each gene moved to training's level."""
    model, guards = caller.model, caller.guards
    if (
        len(known) < _FEWEST_TO_REBASE
        or model.watching
        or len(model.genes) == len(model.signature) < 100
    ):
        raise InputError(
            f"These values are from another platform than training's. To cross, calibrate needs "
            f"{_FEWEST_TO_REBASE} samples, and a model that is no panel and not kesling2019. "
            "Train again with --shared-with and this data."
        )
    values = caller.aligned(known.features).values
    own = Cohort.of(Matrix(values.T, model.genes, known.matrix.samples, caller.unit), known.outcome)
    with journal.muted():
        done = fit_steps((Tmm(), Level()), own)
    moments = group_moments(done.cohort)
    spreads = moments.pooled_deviations()[model.feature_genes]
    # Most genes do not follow the outcome, so the median is right for controls alone too.
    ratios = model.usual_features.deviations[spreads > 0] / spreads[spreads > 0]
    freedom = len(known) - 1
    stretch = float(
        np.median(ratios) * (freedom * (1 - 2 / (9 * freedom)) ** 3 / len(known)) ** 0.5
    )
    if not 1 / _MOST_STRETCH < stretch < _MOST_STRETCH:
        raise InputError(
            f"These values vary {1 / stretch:.3g} times as much as training's, as when only one of "
            "the two is logged. Put them on the same scale first."
        )
    usual = guards.profile.class_means[known.outcome.groups].mean(axis=0)
    offsets = np.where(moments.counts.any(axis=0), usual - stretch * moments.pooled_means(), np.nan)
    rebased = Rebased(stretch, offsets.astype(np.float32))
    return replace(model, unit=caller.unit, normalising=(*done.frozen, rebased))


def _with_guards_of(model: FrozenModel, known: Cohort, before: Prediction) -> FrozenModel:
    caller, lined, _ = lining_up.lined_up(model, known.matrix)
    guards, depths = caller.guards, before.table["library_size"]
    has_depth = caller.unit.base == "counts" and depths.notna().all()
    guards = replace(
        guards,
        profile=guards.profile.calibrated(
            caller.watched(lined.load().values.T), known.outcome.groups
        ),
        depth=float(depths.median()) if has_depth else guards.depth,
        usual_missing=float(before.table["missing_weight"].median()),
    )
    return replace(model, unit=caller.unit, guards=guards)


def _remembering(model: FrozenModel, known: Cohort) -> FrozenModel:
    """So that `predict` scores these samples apart, as it does those of training."""
    with journal.muted():
        caller, lined, _ = lining_up.lined_up(model, known.matrix)
    prints = caller.guards.fingerprints
    digests = profile_digests(caller.watched(lined.load().values.T), prints.gene_sets)
    prints = replace(prints, profiles=np.union1d(prints.profiles, digests[digests > 0]))
    return replace(model, guards=replace(caller.guards, fingerprints=prints))


def _record(known: Cohort, shift: Shift, crosses: bool, model: FrozenModel) -> str:
    samples = f"{counted(len(known), 'known sample')} ({known.outcome.describe()})"
    if crosses:
        return (
            f"The model was fitted to another platform with {samples}: each gene was moved to its "
            "training level, and all were stretched alike. The scores are then sure to ± "
            f"{1.96 * shift.error:.3g}."
        )
    sure = "clearly" if shift.is_clear else "not clearly"
    return (
        f"The model was calibrated on {samples}. Their scores had shifted by {shift.amount:+.3g} "
        f"(95% interval ± {1.96 * shift.error:.3g}; {shift.deviations:.1f} deviations of like "
        f"samples), which is {sure} more than chance gives, and the intercept was moved back by "
        "that."
    )
