"""The report of `predict`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bigexpr.commands.predict import Predicted
from bigexpr.errors import counted
from bigexpr.model.flags import FLAGS
from bigexpr.model.prediction import Prediction
from bigexpr.report import scores, wording
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.chart import FULL_WIDTH, Boxes, Chart, Key, Mark, Panel
from bigexpr.report.charts.colours import Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Figure, Highlight, Report, Section, Table
from bigexpr.report.scores_text import VOTE_SHARES

_MOST_ROWS, _MOST_EXPLAINED = 30, 12
_SPREAD = "#dde3e9"
_ADAPTED = {
    "none": "Each sample was called by itself, with every step frozen as in training.",
    "scale": "Genes were standardised with the new cohort's own means and deviations.",
    "all": "Any gene filter and TMM were fitted again to the new cohort, and genes were "
    "standardised with its own means and deviations.",
}


def build(predicted: Predicted) -> Report:
    found = predicted.prediction
    model, table = found.model, found.table
    if model.readout.kind != "classes":
        calls = Section(
            "Sample by sample", [Table("Each call", "", table, "predictions.tsv"), _flags(found)]
        )
        return Report("Predictions", [model.readout.tally(table)], [], [calls], model.method)
    palette = Palette(model.readout.names)
    # The doubtful calls come first, since a page cannot show them all.
    order = np.argsort(
        -found.flags.drop(columns="in-training").sum(axis=1).to_numpy(), kind="stable"
    )
    checked = []
    if tested := predicted.performance:
        caption = f"The {counted(tested.n_samples, 'labelled sample')} that were not in training."
        checked = [scores.confusion(tested, palette, caption), scores.roc(tested, palette)]
    about = shortened(table["sample"][0]) if len(table) == 1 else counted(len(table), "sample")
    return Report(
        title=f"Predictions for {about}",
        answer=_answer(predicted),
        highlights=scores.highlights(tested) if tested else _highlights(found),
        sections=[
            Section("The calls", [_spread(found, palette), _flags(found)]),
            Section("The genes behind them", [_reasons(found, palette, order)]),
            Section("Against the labels", checked),
            Section("Sample by sample", [_calls(found, order)]),
        ],
        methods=f"A model ({model.recipe}) of the column “{model.readout.column}” was trained on "
        f"{counted(sum(model.readout.sizes), 'sample')}. {model.method} The classifier was "
        f"applied to {counted(len(table), 'sample')}. {_ADAPTED[predicted.adapt]}{_filling(found)}",
    )


def _filling(found: Prediction) -> str:
    most = found.table["missing_weight"].max()
    return (
        f" Missing genes, with up to {most:.1%} of the model's weight, were set midway between the "
        "classes' training means."
    ) * bool(most > 0)


def _score_name(found: Prediction) -> str:
    return "probability" if found.model.predictor.gives_probabilities else "share of the vote"


def _answer(predicted: Predicted) -> list[str]:
    found = predicted.prediction
    table, raised = found.table, found.flags.sum()
    raised, tally = raised[raised > 0], table["predicted"].value_counts()
    if len(table) == 1:
        score = f"{_score_name(found)} of {wording.share(scores.confidence(found)[0])}"
        calls = f"{table['sample'][0]} is called {tally.index[0]}, with a {score}."
        flags = [FLAGS[name] for name in raised.index]
    else:
        parts = [f"{count:,} {name}" for name, count in tally.head(5).items()]
        parts += [f"{tally.iloc[5:].sum():,} of other classes"] * (len(tally) > 5)
        calls = f"Of {len(table):,} samples, the model calls {wording.listed(parts)}."
        flags = [f"{count:,} as {name}" for name, count in raised.items()]
    doubts = f" Flagged: {wording.listed(flags)}." if flags else " No flag was raised."
    paragraphs = [calls + doubts]
    if new := predicted.performance:
        paragraphs.append(
            scores.sentence(new, f"of {counted(new.n_samples, 'new labelled sample')}")
        )
    if seen := predicted.in_training:
        paragraphs.append(
            f"It is right on {seen.accuracy.value:.1%} of {counted(seen.n_samples, 'sample')} "
            "known from training, which is no test."
        )
    return paragraphs + [VOTE_SHARES] * (not found.model.predictor.gives_probabilities)


def _highlights(found: Prediction) -> list[Highlight]:
    tally, flagged = found.table["predicted"].value_counts(), found.flags.any(axis=1).sum()
    items = [Highlight(f"{n:,}", f"called {shortened(name)}") for name, n in tally.head(4).items()]
    return [*items, Highlight(f"{flagged:,}", "flagged")] if len(found.flags) > 1 else []


def _spread(found: Prediction, palette: Palette) -> Figure:
    """A row for each sample, or with many samples for each class that was called."""
    table, profile = found.table, found.model.guards.profile
    codes = pd.Index(palette.names).get_indexer(table["predicted"])
    if len(table) <= _MOST_ROWS:
        row_codes, y = codes, np.arange(len(table), dtype=float)
        rows = axes.rows(table["sample"].tolist())
    else:
        row_codes, at = np.unique(codes, return_inverse=True)
        y, rows = (
            common.scattered(at),
            axes.rows(list(np.array(palette.titles())[row_codes]), label="Called"),
        )
    height = max(common.rows_height(len(row_codes)), 160 * (len(table) > _MOST_ROWS))
    rows = replace(rows, end=-0.5 - 16 * len(row_codes) / height)

    def against(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[Mark]:
        at = np.arange(len(row_codes))
        points = palette.points(values, y, codes, table["sample"])
        return [Boxes(low, high, at - 0.42, at + 0.42, _SPREAD), *points]

    confidence, distances = scores.confidence(found), table["distance"].to_numpy()
    sure, usual = found.model.guards.held_out[row_codes], profile.distance_percentiles
    far = axes.numbers("Distance from the nearest class", 0, distances, profile.distance_limit)
    limit = common.verticals({"limit": profile.distance_limit}, far, rows)
    score = axes.shares(f"{_score_name(found).capitalize()} of the call")
    panels = [
        Panel(score, rows, against(confidence, sure[:, 5], sure[:, 95]), "How sure"),
        Panel(
            far, axes.unnamed(rows), against(distances, usual[5], usual[95]) + limit, "How unusual"
        ),
    ]
    legend = [palette.legend()[code] for code in np.unique(codes) if len(table) <= _MOST_ROWS]
    legend.append(Key("the middle 90% of training samples", _SPREAD, "s"))
    return Figure(
        "scores",
        "Each sample against the training samples",
        "A sample past the limit is unlike all that the model has seen, so its call means little, "
        "however sure.",
        Chart(panels, legend, FULL_WIDTH, height + 16),
        table[["sample", "predicted", "distance", "flags"]].assign(score=confidence),
    )


def _flags(found: Prediction) -> Table | None:
    rows = [(name, int(n), FLAGS[name]) for name, n in found.flags.sum().items() if n]
    table = pd.DataFrame(rows, columns=["flag", "samples", "meaning"])
    return Table("Flags", "Reasons to doubt a call.", table) if rows else None


def _calls(found: Prediction, order: np.ndarray) -> Table:
    table = found.table.filter(["sample", "predicted", "label", "flags", "top_genes"])
    table.insert(2, _score_name(found), scores.confidence(found))
    table["flags"] = table["flags"].str.replace(",", ", ")
    rows = table.rename(columns={"top_genes": "genes behind the call"}).iloc[order]
    return Table("Each call", "The most flagged come first.", rows, "predictions.tsv")


def _reasons(found: Prediction, palette: Palette, order: np.ndarray) -> Figure | None:
    table, reasons = found.table, found.reasons
    shown = order[np.isin(order, reasons["row"])][:_MOST_EXPLAINED]
    if not len(shown):
        return None
    codes = pd.Index(palette.names).get_indexer(table["predicted"].iloc[shown])
    each = [reasons[reasons["row"] == row] for row in shown]
    x = axes.numbers("", 0, *(own["strength"] for own in each), most=4)
    most, panels = max(map(len, each)), []
    for row, code, own in zip(shown, codes, each, strict=True):
        names = [f"{shortened(r.symbol, 18)} {r.level}" for r in own.itertuples()]
        bars = [common.bars(own["strength"], palette.colour(code))]
        rows = replace(axes.rows(names), start=most - 0.5)
        title = shortened(table["sample"][row], 28) + f" → {code + 1}" * palette.numbered
        panels.append(Panel(x, rows, bars, title))
    some = f" For {len(shown)} samples, the most flagged first." * (len(shown) < len(table))
    legend = [palette.legend()[code] for code in np.unique(codes)]
    return Figure(
        "reasons",
        "What most favours each call over the runner-up",
        f"A longer bar is stronger evidence.{some}",
        Chart(panels, legend, FULL_WIDTH, 18 * most, columns=min(len(panels), 3)),
        reasons.drop(columns="row"),
    )
