"""Predictions of a measurement against the truth."""

from bigexpr.outcomes.value_performance import ValuePerformance
from bigexpr.outcomes.value_readout import COVERAGE
from bigexpr.report import wording
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.chart import Chart, Mark, Panel
from bigexpr.report.charts.colours import ACCENT, NEUTRAL, Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Figure
from bigexpr.report.scores.scored import Scored
from bigexpr.report.scores_text import name_of

_INTERVAL = "#d5dce4"


def predicted(scores: ValuePerformance, scored: Scored) -> Figure:
    points, column = scores.points, shortened(scores.column, 28)
    x = axes.numbers(f"True {column}", points, most=6)
    y = axes.numbers(f"Predicted {column}", points, most=6)
    missed = ~points["value"].between(points["lower"], points["upper"])
    palette = Palette([f"{COVERAGE:.0%} interval holds the truth", "misses it"], [NEUTRAL, ACCENT])
    found = {name: estimate for name in ("r", "r2") if (estimate := scores.estimates[name])}
    facts = [f"{name_of(name)} = {wording.written(name, e.value)}" for name, e in found.items()]
    errors = [wording.written("mae", error) for error in (scores.mae.value, scores.blind_mae)]
    lines = [
        ", ".join([*facts, f"n = {scores.n_samples:,}"]),
        "mean error {}; giving the mean, {}".format(*errors),
    ]
    marks: list[Mark] = [
        common.whiskers(points["value"], points["lower"], points["upper"], _INTERVAL),
        common.diagonal(x.start, x.end),
        *palette.points(points["value"], points["predicted"], missed.to_numpy(int)),
        *common.corner(lines, x, y, top_left=True),
    ]
    some = f" {len(points):,} of them are drawn." * (len(points) < scores.n_samples)
    pooled = " These figures pool the studies." * bool(scored.by_study)
    return Figure(
        "predicted",
        "Predicted against true",
        f"{scored.caption}{some} Each has its prediction interval.{pooled}",
        Chart([Panel(x, y, marks)], palette.legend(), height=300),
        points,
    )
