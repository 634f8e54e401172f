"""`predict`: line new samples up with a model, call each by itself, and flag what is doubtful."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.cohort.donors import resolve_donors
from bigexpr.cohort.health import usable_samples
from bigexpr.commands.flags import flag_samples
from bigexpr.errors import InputError, counted, examples, suggest
from bigexpr.inputs.annotation import gene_symbols
from bigexpr.inputs.gene_matching import match_genes
from bigexpr.inputs.unit_inference import probed_samples
from bigexpr.model.calls import Caller, Calls
from bigexpr.model.frozen import Model
from bigexpr.outcomes.labels import Merges, resolve_labels
from bigexpr.outcomes.metrics import Scores, score
from bigexpr.stats.anova import ClassMoments
from bigexpr.steps.normalization import fit_normalization
from bigexpr.steps.printed_tmm import PRINTED_CAUTION, PrintedTMM
from bigexpr.store.cells import folded
from bigexpr.store.matrix import Matrix

ADAPTATIONS = ("none", "scale", "all")
MOST_MISSING_WEIGHT = 0.5
FEWEST_TO_ADAPT = 20
_MOST_ODD_ZEROS = 0.05
_WAY_TO_SHARE = "Train again with --shared-with and this data, to use only the genes that it has."


@dataclass(frozen=True)
class Prediction:
    """Calls for new samples.

    Attributes:
        predictions: `sample`, `predicted`, `p_<class>` for each class, `flags`, then `distance`,
            `missing_weight`, `library_size`, `top_genes`, and with labels `label`.
        flags: a true-or-false column for each flag, with the rows of `predictions`.
        reasons: `row` (of `predictions`), `sample`, `gene`, `symbol`, `level` (high or low) and
            `strength`, for the genes that most favour each call over the runner-up.
        scores: of the labelled samples that were not in training, if any.
        in_training_scores: of the labelled samples that were.
    """

    model: Model
    predictions: pd.DataFrame
    flags: pd.DataFrame
    reasons: pd.DataFrame
    adapt: str = "none"
    scores: Scores | None = None
    in_training_scores: Scores | None = None


def predict(
    model: Model,
    matrix: Matrix,
    adapt: str = "none",
    label: str | None = None,
    classes: Merges | None = None,
    group: str | None = None,
) -> Prediction:
    if adapt not in ADAPTATIONS:
        raise InputError(f"--adapt cannot be {adapt!r}. {suggest(adapt, ADAPTATIONS)}")
    if classes and label is None:
        raise InputError("--class merges the values of a column. Name that column with --label.")
    _check_unit(model, matrix)
    if model.printed_tmm is not None:
        journal.warn(PRINTED_CAUTION)
    caller, divisors = Caller(model, _line_up(model, matrix), matrix.unit), None
    _refuse_zeros_in_microarray(caller, matrix)
    if caller.lacks_depth:
        journal.warn(
            "The data hold little but the model's own genes, and this model needs others to show "
            "a sample's depth, so calls may be far off. For a panel, train with --recipe auto and "
            "--max-genes."
        )
    if adapt != "none":
        matrix = usable_samples(matrix)
        caller, divisors = _adapted(caller, matrix, adapt)
    truth = None if label is None else _truth(model, matrix, label, classes)

    with journal.stage("predict"):
        prediction, called = call_samples(caller, matrix, divisors)
    prediction = replace(prediction, adapt=adapt)
    if truth is None:
        return prediction
    if (truth[called] < 0).all():
        journal.warn(f"No call is scored, as no sample has a class in {label!r}. Check --class.")
    prediction = with_labels(prediction, truth[called])
    donors = resolve_donors(matrix.samples.iloc[called], group)
    seen = prediction.flags["in-training"].to_numpy()
    return replace(
        prediction,
        scores=score_rows(prediction, truth[called], donors, ~seen),
        in_training_scores=score_rows(prediction, truth[called], donors, seen),
    )


def call_samples(
    caller: Caller, matrix: Matrix, divisors: np.ndarray | None = None
) -> tuple[Prediction, np.ndarray]:
    """The calls, and the positions of the samples that could be called."""
    calls = Calls.joined(matrix.map_blocks(caller, per_sample=divisors, description="Predicting"))
    names = matrix.samples.index
    gutted = (calls.missing_weight > MOST_MISSING_WEIGHT) & ~calls.is_empty
    called = np.flatnonzero(~(calls.is_empty | gutted))
    if not len(called):
        raise InputError(
            f"No sample can be called: in {examples(names)} the model's genes are all zero or "
            "mostly missing. Check the matrix."
        )
    journal.changed("sample", names[calls.is_empty], "left out, all zero or missing")
    journal.changed("sample", names[gutted], "left out, lacking over half of the model's weight")

    model, calls, names = caller.model, calls.take(called), names[called]
    flags, reasons = flag_samples(caller, calls, names), _reasons(model, calls, names)
    listed: list[list[str]] = [[] for _ in names]
    for row, symbol, level in zip(reasons.row, reasons.symbol, reasons.level, strict=True):
        listed[row].append(f"{symbol} {level}")
    table = {
        "sample": names,
        "predicted": [model.classes[code] for code in calls.probabilities.argmax(axis=1)],
        **{f"p_{name}": p for name, p in zip(model.classes, calls.probabilities.T, strict=True)},
        "flags": [",".join(flags.columns.to_numpy()[raised]) for raised in flags.to_numpy()],
        "distance": calls.distances.round(3),
        "missing_weight": calls.missing_weight.round(4),
        "library_size": calls.library_sizes.round(),
        "top_genes": [", ".join(genes) for genes in listed],
    }
    return Prediction(model, pd.DataFrame(table), flags, reasons), called


def with_labels(prediction: Prediction, truth: np.ndarray) -> Prediction:
    names = np.array([*prediction.model.classes, ""], dtype=object)
    return replace(prediction, predictions=prediction.predictions.assign(label=names[truth]))


def score_rows(
    prediction: Prediction, truth: np.ndarray, donors: np.ndarray, rows: np.ndarray | bool = True
) -> Scores | None:
    model, scored = prediction.model, rows & (truth >= 0)
    if not scored.any():
        return None
    probabilities = prediction.predictions[[f"p_{name}" for name in model.classes]].to_numpy()
    return score(
        truth[scored], probabilities[scored], model.classes, model.positive, donors[scored]
    )


def _check_unit(model: Model, matrix: Matrix) -> None:
    if model.unit.is_sequencing != matrix.unit.is_sequencing:
        raise InputError(
            f"The model was trained on {model.unit.name} values and these are {matrix.unit.name}. "
            "Microarray and RNA-seq values cannot be compared. If the unit is wrong, give --unit."
        )


def _refuse_zeros_in_microarray(caller: Caller, matrix: Matrix) -> None:
    """FPKM do not show their unit, and so pass for `normalized`; but their zeros give them away."""
    if matrix.unit.is_sequencing:
        return
    inputs = caller.model.inputs
    probed = matrix.take_samples(probed_samples(matrix.n_samples)).load().values.T
    values = caller.aligned(probed)[:, inputs.genes]
    values = values[(np.abs(values) > 0).any(axis=1)]
    # By Chebyshev's inequality, at most 4% of the training values were five deviations out.
    unheard_of = (values == 0) & (np.abs(inputs.means) > 5 * inputs.deviations)
    share = unheard_of.sum() / max(np.isfinite(values).sum(), 1)
    if share > _MOST_ODD_ZEROS:
        raise InputError(
            f"{share:.0%} of these values are 0 in genes that were far from 0 in training, as when "
            "RNA-seq meets a microarray model; the two cannot be compared. If 0 stands for "
            "a missing value, leave those cells empty."
        )


def _line_up(model: Model, matrix: Matrix) -> np.ndarray:
    """Each of the model's genes' position in the data, or -1. Declines if too much is absent."""
    columns = match_genes(model.genes, matrix.genes)
    absent = columns < 0
    if absent.all():
        raise InputError(
            f"No gene matches: the model has {examples(model.genes.index)}, and the data "
            f"{examples(matrix.genes.index)}. Give --genes a table that links the two kinds of id."
        )
    lost = float(model.weights[absent[model.inputs.genes]].sum())
    if lost > MOST_MISSING_WEIGHT:
        symbols = gene_symbols(model.genes)[model.signature[absent[model.signature]]]
        raise InputError(
            f"The data lack {counted(len(symbols), 'gene')} with {lost:.0%} of the model's weight "
            f"({examples(symbols)}), so its calls would mean little. {_WAY_TO_SHARE}"
        )
    what = f"absent from the data and filled in neutrally ({lost:.1%} of the model's weight)"
    journal.changed("gene", model.genes.index[absent], what)
    return columns


def _adapted(caller: Caller, matrix: Matrix, adapt: str) -> tuple[Caller, np.ndarray | None]:
    """Standardise with the new cohort's own moments; for `all`, after its own filter and TMM."""
    if matrix.n_samples < FEWEST_TO_ADAPT:
        raise InputError(
            f"--adapt {adapt} learns from the new cohort, and needs {FEWEST_TO_ADAPT} samples "
            f"where there are {matrix.n_samples}. Leave it out: the default works on one sample."
        )
    model, divisors = caller.model, None
    sizes = zip(model.classes, model.class_sizes, strict=True)
    mix = ", ".join(f"{size / sum(model.class_sizes):.0%} {name}" for name, size in sizes)
    journal.warn(
        f"--adapt {adapt} assumes that this cohort has the training mix of classes ({mix}). "
        "If it does not, as in a batch of tumours alone, many calls will be wrong."
    )
    if adapt == "all" and model.normalization is not None:
        signature = caller.columns[model.signature]
        fit = fit_normalization(
            matrix, model.quantile, model.min_expression, always_kept=signature[signature >= 0]
        )
        divisors = fit.library_sizes * fit.factors
        if model.printed_tmm is not None:
            divisors = PrintedTMM.of(fit).cohort_factors(fit)
    cohort = matrix.reduce_blocks(
        caller.moments, ClassMoments.__add__, per_sample=divisors, description="Adapting"
    )
    return replace(caller, cohort=cohort), divisors


def _truth(model: Model, matrix: Matrix, label: str, classes: Merges | None) -> np.ndarray:
    """Each sample's class as the model numbers them; -1 leaves it out of the score."""
    labels = resolve_labels(matrix.samples, label, classes, allow_absent=True)
    code_of = {folded(name): code for code, name in enumerate(model.classes)}
    code_of |= {name: code for code, name in enumerate(model.classes)}
    codes = [code_of.get(name, code_of.get(folded(name), -1)) for name in labels.names]
    if unknown := [name for name, code in zip(labels.names, codes, strict=True) if code < 0]:
        raise InputError(
            f"The model knows the classes {examples(model.classes, 8)}, but not "
            f"{examples(unknown, 8)} of the column {label!r}. Say which is which with --class, "
            f"as in --class '{model.positive or model.classes[0]}={unknown[0]}'."
        )
    return np.array([*codes, -1])[labels.codes]


def _reasons(model: Model, calls: Calls, names: pd.Index) -> pd.DataFrame:
    favours = calls.reason_strengths > 0
    rows, genes = np.nonzero(favours)[0], model.genes.iloc[calls.reason_genes[favours]]
    return pd.DataFrame(
        {
            "row": rows,
            "sample": names[rows],
            "gene": genes.index,
            "symbol": gene_symbols(genes),
            "level": np.where(calls.reason_is_high[favours], "high", "low"),
            "strength": calls.reason_strengths[favours],
        }
    )
