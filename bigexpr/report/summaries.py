"""What `train`, `predict` and `calibrate` print."""

import numpy as np
import pandas as pd

from bigexpr.commands.calibrate import Calibration
from bigexpr.commands.predict import Predicted
from bigexpr.commands.train.covariates import AddedValue
from bigexpr.commands.train.training import Training
from bigexpr.errors import counted
from bigexpr.evaluate.validation import Validation
from bigexpr.model.frozen import FrozenModel
from bigexpr.model.prediction import Prediction
from bigexpr.model.signature import formula_table
from bigexpr.outcomes.class_readout import ClassReadout
from bigexpr.report.scores_text import VOTE_SHARES, flags_text, name_of, scores_text, studies_text
from bigexpr.report.tables import to_text

_GENE_COLUMNS = ["symbol", "coefficient", "high_in", "correlation", "weight", "stability"]
LEVEL = 0.05


def of_training(training: Training) -> str:
    model, n_train = training.model, (training.split["side"] == "train").sum()
    parts = [
        f"Trained {model.recipe} on {counted(n_train, 'sample')} ({model.readout.describe()}) and "
        f"{counted(training.n_passed, 'gene')}."
    ]
    parts.append(_threshold(model))
    # Then every figure but the left-out studies' is of laboratories that the model knows.
    mixes_studies = "study" in training.split and not training.checking.test_where
    for found in reversed(training.validations.values()):
        parts.append(_validation(found, found is training.headline, mixes_studies))
    if not training.validations:
        parts.append("No sample was held out, so there is no estimate of how well it does.")
    if training.added_value and training.headline:
        parts.append(_added_value(training.added_value, training.headline))
    if training.test:
        parts += [flags_text(training.test.flags), _stress(training.stress)]
    if not model.predictor.gives_probabilities:
        parts.append(VOTE_SHARES)
    if (covariates := covariate_effects(model)) is not None:
        parts.append(f"The covariates, beside the genes:\n{to_text(covariates)}")
    sizes = _sizes(training.genes.panel_sizes, "study" in training.split)
    return "\n\n".join(filter(None, [*parts, _genes(training.genes.table), sizes]))


def _threshold(model: FrozenModel) -> str:
    readout = model.readout
    if not isinstance(readout, ClassReadout) or readout.threshold is None:
        return ""
    rule = f" ({readout.rule})" if readout.rule else ""
    name = readout.words[readout.side]
    return f"The model calls {name} above a probability of {readout.threshold:.3g}{rule}."


def covariate_effects(model: FrozenModel) -> pd.DataFrame | None:
    """Their rows of the formula, with the ratio for one unit where the score is a logarithm."""
    if not model.terms.names or (formula := formula_table(model)) is None:
        return None
    rows = formula.tail(len(model.terms.names))
    ratio = {"classes": "odds ratio", "survival": "hazard ratio"}.get(model.readout.kind)
    if ratio and rows.shape[1] == 2:
        return rows.assign(**{ratio: np.exp(rows["coefficient"])})
    return rows


def _validation(found: Validation, is_headline: bool, mixes_studies: bool) -> str:
    if found.by_study:
        title = (
            f"In another study: means over {len(found.by_study.table):,} studies, each left out in "
            "turn"
        )
        return studies_text(title, found.by_study)
    n_samples, draws = counted(found.performance.n_samples, "sample"), found.draws
    if found.kind == "test":
        title = f"On {n_samples.replace(' ', ' test ')}"
    else:
        repeats = f", {draws.reps} times over" * (draws.reps > 1)
        title = f"By {draws.folds}-fold cross-validation of all {n_samples}{repeats}"
    title += " (from the studies that it trained on)" * mixes_studies
    return scores_text(title, found.performance, brief=not is_headline)


def _added_value(added: AddedValue, both: Validation) -> str:
    figure = next(name for name in ("auc", "c_index", "r2") if name in both.estimates)
    models = {
        "covariates alone": added.covariates_only,
        "genes alone": added.genes_only,
        "both": both,
    }
    lines = [f"  {name:16}  {found.estimates[figure]}" for name, found in models.items()]
    verdict = "add to" if added.p_value < LEVEL else "are not shown to add to"
    title = f"The genes {verdict} the covariates (p = {added.p_value:.2g}). {name_of(figure)} of:"
    return "\n".join([title, *lines])


def _stress(stress: pd.DataFrame) -> str:
    figure = stress.columns[2]
    if stress.empty:
        return ""
    whole, samples = stress[figure].iloc[0], counted(stress["samples"].iloc[0], "test sample")
    lines = [f"Under stress, from {name_of(figure)} {whole:.3f} on {samples} as they are:"]
    for kind, noun in (("depth", "reads"), ("genes", "genes")):
        rows = stress[stress["stress"] == kind]
        if len(rows):
            levels = (
                f"{v:.3f} with {s:.0%}" for s, v in zip(rows["share"], rows[figure], strict=True)
            )
            lines.append(f"  {', '.join(levels)} of the {noun}")
    return "\n".join(lines) * (len(lines) > 1)


def _genes(table: pd.DataFrame) -> str:
    if table.empty:
        return ""
    shown = table.filter([*_GENE_COLUMNS, "stability_shuffled"]).assign(symbol=told_apart(table))
    shown = shown.rename(columns={"stability_shuffled": "if shuffled", "high_in": "high in"})
    return f"It uses {counted(len(shown), 'gene')}:\n{to_text(shown, most_rows=15)}"


def told_apart(genes: pd.DataFrame) -> pd.Series:
    """Each `symbol`, with its `gene` where several probes share the symbol."""
    symbols = genes["symbol"]
    return symbols.where(~symbols.duplicated(keep=False), symbols + " (" + genes["gene"] + ")")


def _sizes(sizes: pd.DataFrame, mixes_studies: bool) -> str:
    if sizes.empty:
        return ""
    figure = next(name for name in ("balanced_accuracy", "c_index", "r2") if name in sizes)
    levels = (f"{v:.3f} with {n}" for n, v in zip(sizes["genes"], sizes[figure], strict=True))
    folds = "in folds that mix the studies" if mixes_studies else "out of fold"
    title = f"For --max-genes, the {name_of(figure)} of a panel {folds}:"
    return f"{title}\n  {', '.join(levels)} genes"


def of_predictions(predicted: Predicted) -> str:
    found, model = predicted.prediction, predicted.prediction.model
    parts = [
        f"Called {counted(len(found.table), 'sample')}: {model.readout.tally(found.table)}",
        _threshold(model),
        to_text(brief_calls(found).join(found.table[["flags"]]), most_rows=10),
        flags_text(found.flags),
        "" if model.predictor.gives_probabilities else VOTE_SHARES,
    ]
    if predicted.groups is not None and not predicted.by_study:
        parts.append(to_text(predicted.groups.rename(columns={"study": "group"}), most_rows=30))
    if new := predicted.performance:
        parts.append(scores_text(f"On {counted(new.n_samples, 'new sample')}", new))
    if predicted.by_study:
        parts.append(studies_text("Means over the groups", predicted.by_study, "group"))
    if seen := predicted.in_training:
        title = f"On {counted(seen.n_samples, 'sample')} known from training, and so no test"
        parts.append(scores_text(title, seen, brief=new is not None))
    return "\n\n".join(filter(None, parts))


def brief_calls(found: Prediction) -> pd.DataFrame:
    """`sample` and the call; with classes, `p` is the probability of the class called."""
    calls = found.model.calls(found.scores)
    shares = calls.filter(regex="^p_")
    if len(shares.columns):
        called = shares.columns.get_indexer("p_" + calls["predicted"])
        calls = calls[["predicted"]].assign(p=shares.to_numpy()[range(len(calls)), called])
    return found.table[["sample"]].join(calls)


def known_outcomes(found: Prediction) -> pd.DataFrame:
    known = found.table.filter(["label", "value", "time", "event"])
    if "event" in known:
        return known.assign(event=known["event"].map({1: "yes", 0: "no"}).fillna(""))
    return known


def of_calibration(found: Calibration) -> str:
    readout, after = found.model.readout, found.after
    table = brief_calls(after).join(known_outcomes(after))
    before = f"before, {readout.tally(found.before.table)}; now, " if found.before else ""
    return (
        f"{found.record}\n\nOf the known samples, the calls are: "
        f"{before}{readout.tally(after.table)}. They set the shift, so this is no "
        f"test.\n{to_text(table, most_rows=12)}"
    )
