"""Each new sample's call, beside the training samples', and the genes behind it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bigexpr.model.prediction import Prediction
from bigexpr.outcomes.class_readout import ClassReadout
from bigexpr.outcomes.risk_readout import RISK_GROUPS, RiskReadout
from bigexpr.outcomes.wording import short
from bigexpr.report import wording
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.axes import Axis
from bigexpr.report.charts.chart import FULL_WIDTH, Boxes, Chart, Key, Lines, Mark, Panel
from bigexpr.report.charts.colours import ACCENT, Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Figure
from bigexpr.report.scores import survival
from bigexpr.report.summaries import brief_calls, told_apart

_MOST_ROWS, _MOST_EXPLAINED = 30, 12
_SPREAD = "#dde3e9"
_MIDDLE = [5, 95]
_REASONS = {
    "classes": "What most favours each call over the runner-up",
    "survival": "What most favours each sample's risk group",
    "measurement": "What moves each prediction furthest from the usual",
}


def score_name(found: Prediction) -> str:
    return "probability" if found.model.predictor.gives_probabilities else "share of the vote"


def groups(found: Prediction) -> tuple[Palette, np.ndarray]:
    """What samples can be called, and each one's call. A measurement has one group."""
    table, readout = found.table, found.model.readout
    if isinstance(readout, ClassReadout):
        return Palette(readout.words), pd.Index(readout.names).get_indexer(table["predicted"])
    if isinstance(readout, RiskReadout):
        return survival.PALETTE, pd.Index(RISK_GROUPS).get_indexer(table["risk_group"])
    return Palette(["samples"], [ACCENT]), np.zeros(len(table), int)


def spread(found: Prediction) -> Figure:
    """A row for each sample, or with many samples for each call."""
    table, guards, (palette, codes) = found.table, found.model.guards, groups(found)
    assert guards is not None
    if is_few := len(table) <= _MOST_ROWS:
        row_codes, y = codes, np.arange(len(table), dtype=float)
        rows = axes.rows(table["sample"].tolist())
    else:
        row_codes, at = np.unique(codes, return_inverse=True)
        y, rows = common.scattered(at), axes.rows(list(np.array(palette.titles())[row_codes]))
    height = max(common.rows_height(len(row_codes)), 160 * (not is_few))
    rows = replace(rows, end=-0.5 - 16 * len(row_codes) / height)

    def panel(
        title: str, x: Axis, values: np.ndarray, usual: np.ndarray, lines: dict[str, float]
    ) -> Panel:
        at = np.arange(len(row_codes))
        marks: list[Mark] = [Boxes(usual[..., 0], usual[..., 1], at - 0.42, at + 0.42, _SPREAD)]
        if is_few and "lower" in table and not lines:
            marks.append(Lines(table[["lower", "upper"]], y[:, None], ACCENT))
        marks += palette.points(values, y, codes, table["sample"])
        return Panel(x, rows, marks + common.verticals(lines, x, rows), title)

    x, values, usual, cut = _scale(found, guards.held_out[:, _MIDDLE], row_codes)
    distances, limit = table["distance"].to_numpy(), guards.profile.distance_limit
    far = axes.numbers("Distance from the training samples", 0, distances, limit)
    near = guards.profile.distance_percentiles[_MIDDLE]
    unusual = panel("How unusual", far, distances, near, {"limit": limit})
    panels = [panel("The score", x, values, usual, cut), replace(unusual, y=axes.unnamed(rows))]
    legend = [
        palette.legend()[code] for code in np.unique(codes) if is_few and len(palette.names) > 1
    ]
    known = "training or calibration" if found.model.calibrations else "training"
    own = " (for the score, of that class)" * isinstance(found.model.readout, ClassReadout)
    legend.append(Key(f"the middle 90% of {known} samples{own}", _SPREAD, "s"))
    return Figure(
        "scores",
        "Each sample against the training samples",
        "A sample past the limit is unlike all that the model has seen, so its call means little, "
        "however sure."
        + " The limit leaves aside training's failed samples and odd studies."
        * bool(near[1] > limit),
        Chart(panels, legend, FULL_WIDTH, height + 16),
        table.filter(["sample", "predicted", "risk_group", "distance", "flags"]).assign(
            score=values
        ),
    )


def _scale(
    found: Prediction, usual: np.ndarray, row_codes: np.ndarray
) -> tuple[Axis, np.ndarray, np.ndarray, dict[str, float]]:
    """The scores' axis, the scores, the usual range in each row, and any cut between the calls."""
    table, readout, kind = found.table, found.model.readout, wording.capital(score_name(found))
    if isinstance(readout, RiskReadout):
        x = axes.numbers("Risk (log hazard ratio)", table["risk"], usual, readout.cut)
        return x, table["risk"].to_numpy(), usual, {"cut": readout.cut}
    if not isinstance(readout, ClassReadout):
        label = f"Predicted {shortened(readout.columns[0])}"
        x = axes.numbers(label, table[["lower", "upper"]], usual)
        return x, table["predicted"].to_numpy(), usual, {}
    if readout.positive is None:
        return (
            axes.shares(f"{kind} of the call"),
            brief_calls(found)["p"].to_numpy(),
            usual[row_codes],
            {},
        )
    x = axes.shares(f"{kind}: {shortened(readout.words[readout.side], 24)}")
    usual = np.where((row_codes == readout.side)[:, None], usual[row_codes], 1 - usual[row_codes])
    return (
        x,
        table[f"p_{readout.positive}"].to_numpy(),
        usual,
        {"threshold": readout.threshold or 0.5},
    )


def reasons(found: Prediction, order: np.ndarray) -> Figure | None:
    table, every = found.table, found.reasons
    shown = order[np.isin(order, every["row"])][:_MOST_EXPLAINED]
    if not len(shown):
        return None
    palette, codes = groups(found)
    each = [every[every["row"] == row] for row in shown]
    x = axes.numbers("", 0, *(own["strength"] for own in each), most=4)
    most, panels = max(map(len, each)), []
    for row, code, own in zip(shown, codes[shown], each, strict=True):
        genes = zip(told_apart(own), own["level"], strict=True)
        names = [f"{shortened(symbol, 18)} {level}" for symbol, level in genes]
        bars = [common.bars(own["strength"], palette.colour(code))]
        rows = replace(axes.rows(names), start=most - 0.5)
        title = shortened(table["sample"][row], 28) + f" → {code + 1}" * palette.numbered
        if found.model.readout.kind == "measurement":
            title += f" → {short(table['predicted'][row])}"
        panels.append(Panel(x, rows, bars, title))
    some = f" For {len(shown)} samples, the most flagged first." * (len(shown) < len(table))
    legend = [palette.legend()[code] for code in np.unique(codes[shown]) if len(palette.names) > 1]
    if covariates := found.model.terms.columns:
        some += f" The part of {wording.listed(covariates)} is not drawn, and may be larger."
    return Figure(
        "reasons",
        _REASONS[found.model.readout.kind],
        f"A longer bar is stronger evidence.{some}",
        Chart(panels, legend, FULL_WIDTH, 18 * most, columns=min(len(panels), 3)),
        every.drop(columns="row"),
    )
