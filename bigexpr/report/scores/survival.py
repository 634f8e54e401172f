"""Risks against survival."""

from dataclasses import replace

import numpy as np

from bigexpr.errors import counted
from bigexpr.outcomes.risk_readout import RISK_GROUPS
from bigexpr.outcomes.survival_performance import SurvivalPerformance
from bigexpr.report import wording
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.axes import Axis
from bigexpr.report.charts.chart import Band, Chart, Key, Label, Lines, Mark, Panel
from bigexpr.report.charts.colours import Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Figure, Table
from bigexpr.report.scores.classes import binned
from bigexpr.report.scores.scored import Scored

PALETTE = Palette([f"{name} risk" for name in RISK_GROUPS])


def kaplan_meier(scores: SurvivalPerformance, scored: Scored) -> Figure:
    last = scores.curves["time"].max() or 1
    ticks = [(time, f"{time:,g}") for time in scores.at_risk.columns]
    x = Axis(shortened(scores.time_column), -0.07 * last, 1.04 * last, ticks, grid=True)
    marks: list[Mark] = []
    counts: list[Mark] = []
    legend = []
    for row, group in enumerate(scores.groups.itertuples()):
        colour = PALETTE.colour(RISK_GROUPS.index(group.group))
        curve = scores.curves[scores.curves["group"] == group.group]
        times, censored = np.r_[0, np.repeat(curve["time"], 2)], curve[curve["censored"] > 0]
        level, low, high = (
            np.r_[1, 1, np.repeat(curve[name], 2)[:-1]] for name in ("survival", "low", "high")
        )
        notches = censored["survival"] - 0.013, censored["survival"] + 0.013
        marks += [Band(times, low, high, colour), Lines(times, level, colour, 2)]
        marks.append(common.whiskers(censored["time"], *notches, colour))
        at_risk = scores.at_risk.loc[group.group].items()
        counts += [Label(time, row, f"{n:,}", colour) for time, n in at_risk]
        legend.append(Key(f"{group.group} risk, {counted(group.events, 'event')}", colour, "s"))
    y = axes.shares("Free of the event")
    if scores.log_rank_p is not None:
        test = f"log-rank {wording.p_value(scores.log_rank_p)}"
        marks.append(Label(x.end, y.end, test, align="right", shift=(-8, -19), optional=True))
    rows, below = (
        axes.rows(scores.groups["group"].tolist()),
        replace(x, label="", ticks=(), grid=False),
    )
    panels = [Panel(x, y, marks), Panel(below, rows, counts, "At risk", height=16 * len(legend))]
    within = f" The p-value compares patients within a {scored.pooled or 'study'}." * bool(
        scores.design
    )
    return Figure(
        "kaplan_meier",
        "Survival by risk group",
        f"{scored.caption} Kaplan–Meier curves with 95% bands; a notch is a censored patient. The "
        f"cut between the groups was fixed in training.{within}",
        Chart(panels, legend, columns=1),
        scores.curves,
    )


def calibration(scores: SurvivalPerformance, scored: Scored) -> Figure | None:
    if scores.calibration.empty:
        return None
    across = f"Predicted survival to {shortened(scores.time_column, 24)} = {scores.horizon:g}"
    return binned(scores.calibration, across, "Observed, by Kaplan–Meier", scored.caption)


def groups(scores: SurvivalPerformance, scored: Scored) -> Table:
    caption = f"{scored.caption} A median is missing where survival stays above a half."
    rows = scores.groups.rename(columns={"median": f"median {shortened(scores.time_column)}"})
    return Table("The risk groups", caption, rows)
