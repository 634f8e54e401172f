"""What would follow from each threshold: the ROC, precision-recall and decision curves."""

import numpy as np
import pandas as pd

from bigexpr.outcomes.blocks import thinned
from bigexpr.outcomes.class_performance import ClassPerformance
from bigexpr.report import wording
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.chart import FAINT, FULL_WIDTH, INK, Band, Chart, Key, Lines, Mark, Panel
from bigexpr.report.charts.colours import ACCENT, NEUTRAL, Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Figure
from bigexpr.report.scores.scored import Scored

_RATES = ["false_positive_rate", "true_positive_rate"]
_MOST_CLASSES, _ACROSS, _MOST_POINTS = 12, 4, 300


def roc(scores: ClassPerformance, scored: Scored) -> Figure | None:
    if scores.roc.empty:
        return None
    caption = f"{scored.caption} The band is a pointwise 95% interval."
    if scores.design:
        within = scored.pooled or "study"
        caption += f" The curve pools all calls; its AUC counts only the pairs within a {within}."
    if scored.by_study:
        caption += " Large studies count for more here than in the mean above."
    if scores.positive is None:
        return _each_class(scores, caption)
    x, y = axes.shares("False positives (1 − specificity)"), axes.shares("Sensitivity")
    marks = _curve(scores, scores.positive, ACCENT)
    marks += common.corner(_facts(scores, scores.positive), x, y)
    if scores.sensitivity and scores.specificity:
        marks += common.ringed(1 - scores.specificity.value, scores.sensitivity.value)
    title = f"ROC curve for {shortened(scores.words[scores.positive], 30)}"
    caption += f" ◆ is {_cut(scores, scored)}."
    return Figure("roc", title, caption, Chart([Panel(x, y, marks)]), scores.roc)


def _cut(scores: ClassPerformance, scored: Scored) -> str:
    if scored.pooled and scores.threshold is not None:
        return "the calls as made, each model at its own threshold"
    return f"the calls as made, at a threshold of {scores.threshold or 0.5:.3g}"


def _curve(scores: ClassPerformance, name: str, colour: str) -> list[Mark]:
    own = scores.roc[scores.roc["class"] == name]
    (x, y), some = _corners(own)[_RATES].to_numpy().T, thinned(own, _MOST_POINTS)
    band = Band(some[_RATES[0]], some["low"], some["high"], colour)
    return [band, common.diagonal(), Lines(x, y, colour, 2)]


def _corners(curves: pd.DataFrame) -> pd.DataFrame:
    """A point on a straight stretch has both its neighbours level with it, or both above it."""
    rates = curves[_RATES].to_numpy()
    return curves[np.r_[True, (rates[:-2] != rates[2:]).all(axis=1), True]]


def _facts(scores: ClassPerformance, name: str) -> list[str]:
    size, area = scores.confusion.loc[name].sum(), scores.class_auc.get(name)
    lines = [f"AUC {area.value:.3f} ({wording.limits('auc', area)})"] if area else []
    return [*lines, f"n = {size:,} against {scores.n_samples - size:,}"]


def _each_class(scores: ClassPerformance, caption: str) -> Figure:
    palette, names = Palette(list(scores.words.values())), list(scores.roc["class"].unique())
    if len(names) > _MOST_CLASSES:
        caption += f" These are the {_MOST_CLASSES} of {len(names):,} classes with the lowest AUC."
        areas = {name: found.value for name, found in scores.class_auc.items()}
        lowest = sorted(names, key=lambda name: areas.get(name, 1))[:_MOST_CLASSES]
        names = [name for name in names if name in lowest]
    across, panels = min(len(names), _ACROSS), []
    for place, name in enumerate(names):
        code, is_last = list(scores.words).index(name), place >= len(names) - across
        x, y = axes.shares("False positives" * is_last, most=3), axes.shares("Sensitivity", most=3)
        marks = _curve(scores, name, palette.colour(code)) + common.corner(
            _facts(scores, name), x, y
        )
        title = shortened(palette.titles()[code], 24)
        panels.append(Panel(x, axes.unnamed(y) if place % across else y, marks, title))
    chart = Chart(panels, (), FULL_WIDTH, 600 / max(across, 3), across)
    return Figure(
        "roc", "ROC curve of each class against the rest", caption, chart, _corners(scores.roc)
    )


def precision_recall(scores: ClassPerformance, scored: Scored) -> Figure | None:
    curves, palette = scores.precision_recall, Palette(list(scores.words.values()))
    if curves.empty:
        return None
    marks: list[Mark] = []
    parts = [
        (name, thinned(own, _MOST_POINTS)) for name, own in curves.groupby("class", sort=False)
    ]
    for name, own in parts:
        colour = NEUTRAL if palette.numbered else palette.colour(list(scores.words).index(name))
        look = ACCENT if scores.positive else colour, 1 if palette.numbered else 2
        # Each precision holds for the stretch of recall that leads up to it.
        recall = np.r_[0, np.repeat(own["recall"], 2)[:-1]]
        marks.append(Lines(recall, np.repeat(own["precision"], 2), *look))
    caption = f"{scored.caption} A line for each class against the rest."
    if scores.positive:
        caption = f"{scored.caption} The dashed line is guessing, and ◆ the calls as made."
        marks.insert(0, Lines([0, 1], curves["precision"].iloc[-1], FAINT, dashed=True))
    if scores.sensitivity and scores.ppv:
        marks += common.ringed(scores.sensitivity.value, scores.ppv.value)
    panel = Panel(axes.shares("Recall (sensitivity)"), axes.shares("Precision (PPV)"), marks)
    legend = () if scores.positive or palette.numbered else palette.legend()
    drawn = pd.concat(own for _, own in parts)
    return Figure(
        "precision_recall", "Precision and recall", caption, Chart([panel], legend), drawn
    )


def decision(scores: ClassPerformance, scored: Scored) -> Figure | None:
    curve = scores.decision
    if curve.empty or scores.roc.empty:
        return None
    most = max(curve["net_benefit"].max(), curve["treat_all"].max(), 0.01)
    x, y = (
        axes.shares("Probability at which one would act"),
        axes.numbers("Net benefit", -most / 5, most),
    )
    # Benefits fall without bound, so a line that leaves the panel runs along its floor.
    model, everyone = (curve[name].clip(lower=y.start) for name in ("net_benefit", "treat_all"))
    everyone = everyone.where(everyone.shift(fill_value=0) > y.start)
    marks: list[Mark] = [
        Lines([0, 1], 0, INK),
        Lines(curve["threshold"], everyone, NEUTRAL, 1.5),
        Lines(curve["threshold"], model, ACCENT, 2),
        *common.verticals({"threshold": scores.threshold} if scores.threshold else {}, x, y),
    ]
    keys = {"act on the model": ACCENT, "act on all": NEUTRAL, "act on none": INK}
    return Figure(
        "decision_curve",
        "Is acting on it worthwhile?",
        f"{scored.caption} It helps where it lies above both other lines, in a population with "
        "this mix of classes.",
        Chart([Panel(x, y, marks)], [Key(name, colour, "s") for name, colour in keys.items()]),
        curve,
    )
