"""The report of `predict`."""

import numpy as np
import pandas as pd

from bigexpr.commands.predict import Predicted
from bigexpr.errors import counted
from bigexpr.model.flags import FLAGS
from bigexpr.model.prediction import Prediction
from bigexpr.outcomes.class_readout import ClassReadout
from bigexpr.outcomes.risk_readout import RiskReadout
from bigexpr.outcomes.value_readout import COVERAGE
from bigexpr.report import scores, wording
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Figure, Highlight, Report, Section, Table
from bigexpr.report.predict import calls
from bigexpr.report.scores import forests
from bigexpr.report.scores.scored import MEANS_METHOD, Scored
from bigexpr.report.scores_text import VOTE_SHARES
from bigexpr.report.summaries import brief_calls, known_outcomes

_MOST_TALLIED = 5
_ADAPTED = {
    "none": "Each sample was called by itself, with every step frozen as in training.",
    "scale": "Genes were standardised with the new cohort's own means and deviations.",
    "all": "Any gene filter and TMM were fitted again to the new cohort, and genes were "
    "standardised with its own means and deviations.",
}


def build(predicted: Predicted) -> Report:
    found, scored = predicted.prediction, None
    table = found.table
    # The doubtful calls come first, since a page cannot show them all.
    order = np.argsort(
        -found.flags.drop(columns="in-training").sum(axis=1).to_numpy(), kind="stable"
    )
    if predicted.performance:
        samples = counted(predicted.performance.n_samples, "new sample")
        scored = Scored("New samples", samples, predicted.performance)
    about = shortened(table["sample"][0]) if len(table) == 1 else counted(len(table), "sample")
    return Report(
        title=f"Predictions for {about}",
        answer=_answer(predicted, scored),
        highlights=scored.highlights() if scored else _highlights(found),
        sections=[
            Section("The calls", [calls.spread(found), _groups(predicted), _flags(found)]),
            Section("Against the truth", _checks(predicted, scored) if scored else []),
            Section("The genes behind the calls", [calls.reasons(found, order)]),
            Section("Sample by sample", [_calls(found, order)]),
        ],
        methods=_methods(predicted),
    )


def _methods(predicted: Predicted) -> list[str]:
    model, table = predicted.prediction.model, predicted.prediction.table
    columns = wording.listed(model.readout.columns)
    made = f"A model ({model.recipe}) of {columns} was trained ({model.readout.describe()})."
    used = [f"It was applied to {counted(len(table), 'sample')}.", _ADAPTED[predicted.adapt]]
    if most := table["missing_weight"].max():
        level = "to their" if model.readout.kind != "classes" else "midway between the classes'"
        used.append(
            f"Missing genes, with up to {most:.1%} of the model's weight, were set {level} "
            "training means."
        )
    if predicted.performance:
        used += [predicted.performance.method(), *[MEANS_METHOD] * bool(predicted.by_study)]
    return [" ".join([made, model.method, *model.calibrations]), " ".join(used)]


def _answer(predicted: Predicted, scored: Scored | None) -> list[str]:
    found = predicted.prediction
    model, table, raised = found.model, found.table, found.flags.sum()
    raised = raised[raised > 0]
    if len(table) == 1:
        said, flags = _one_call(found), [FLAGS[name] for name in raised.index]
    else:
        said = f"The calls for {len(table):,} samples: {_tally(found)}."
        flags = [f"{count:,} as {name}" for name, count in raised.items()]
    paragraphs = [
        said + (f" Flagged: {wording.listed(flags)}." if flags else " No flag was raised.")
    ]
    if scored:
        paragraphs.append(scored.sentence(f"On {scored.samples} with a known outcome"))
    if seen := predicted.in_training:
        where = f"On {counted(seen.n_samples, 'sample')} known from training, which is no test"
        paragraphs.append(Scored("", "", seen).sentence(where))
    return [
        *paragraphs,
        *model.calibrations,
        *[VOTE_SHARES] * (not model.predictor.gives_probabilities),
    ]


def _tally(found: Prediction) -> str:
    """With many classes, the commonest."""
    table, readout = found.table, found.model.readout
    if not isinstance(readout, ClassReadout):
        return readout.tally(table)
    is_common = table["predicted"].isin(table["predicted"].value_counts().index[:_MOST_TALLIED])
    others = f", and {(~is_common).sum():,} of other classes" * (not is_common.all())
    return readout.tally(table[is_common]) + others


def _one_call(found: Prediction) -> str:
    call, readout = brief_calls(found).iloc[0], found.model.readout
    if isinstance(readout, ClassReadout):
        name = readout.words[readout.names.index(call["predicted"])]
        score = f"{calls.score_name(found)} of {wording.share(call['p'])}"
        return f"{call['sample']} is called {name}, with a {score}."
    if not isinstance(readout, RiskReadout):
        return f"{call['sample']} is given {readout.tally(found.table)} ({COVERAGE:.0%} interval)."
    said = f"{call['sample']} is in the {call['risk_group']}-risk group"
    if readout.horizon is None:
        return f"{said}."
    horizon = f"{readout.time_column} = {readout.horizon:g}"
    return f"{said}. Its chance of no event by {horizon} is {wording.share(call['survival'])}."


def _highlights(found: Prediction) -> list[Highlight]:
    palette, codes = calls.groups(found)
    tally = pd.Series(codes).value_counts().head(4 * (len(palette.names) > 1))
    items = [Highlight(f"{n:,}", f"called {shortened(palette.names[c])}") for c, n in tally.items()]
    items = items or [Highlight(f"{len(codes):,}", "predictions")]
    flagged = Highlight(f"{found.flags.any(axis=1).sum():,}", "flagged", f"of {len(codes):,}")
    return [*items, flagged] if len(codes) > 1 else []


def _checks(predicted: Predicted, scored: Scored) -> list[Figure | Table | None]:
    by_group = None
    if predicted.by_study:
        caption = "Each group's own new samples, with 95% intervals."
        by_group = forests.studies(scored, predicted.by_study, "In each group", caption)
    rest = scores.other_figures(scored, predicted.prediction.model.predictor.gives_probabilities)
    return [by_group, forests.estimates([scored]), scores.main_figure(scored), *rest]


def _groups(predicted: Predicted) -> Table | None:
    if predicted.groups is None:
        return None
    names = {"study": "group", "n": "samples", "flagged": "share flagged"}
    return Table("By group", "The groups of --by.", predicted.groups.rename(columns=names))


def _flags(found: Prediction) -> Table | None:
    rows = [(name, int(n), FLAGS[name]) for name, n in found.flags.sum().items() if n]
    table = pd.DataFrame(rows, columns=["flag", "samples", "meaning"])
    return Table("Flags", "Reasons to doubt a call.", table) if rows else None


def _calls(found: Prediction, order: np.ndarray) -> Table:
    table = brief_calls(found).rename(columns={"p": calls.score_name(found)})
    table = table.join([known_outcomes(found), found.table[["flags", "top_genes"]]])
    table["flags"] = table["flags"].str.replace(",", ", ")
    rows = table.rename(columns={"top_genes": "genes behind the call"}).iloc[order]
    return Table("Each call", "The most flagged come first.", rows, "predictions.tsv")
