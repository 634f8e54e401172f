"""Figures and words on how well calls match the truth, for `train` and `predict`."""

from collections.abc import Sequence

import numpy as np

from bigexpr.model.prediction import Prediction
from bigexpr.outcomes.class_performance import ClassPerformance
from bigexpr.outcomes.metrics import Estimate
from bigexpr.report import wording
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.chart import (
    FAINT,
    FULL_WIDTH,
    HALF_WIDTH,
    Chart,
    Lines,
    Mark,
    Panel,
    Points,
)
from bigexpr.report.charts.colours import ACCENT, NEUTRAL, Palette
from bigexpr.report.charts.text import shortened, width
from bigexpr.report.page import Figure, Highlight

_DIAGONAL = Lines([0, 1], [0, 1], FAINT, dashed=True)


SHARES = {"accuracy", "balanced_accuracy"}


def written(figure: str, value: float) -> str:
    return wording.share(value) if figure in SHARES else f"{value:.3f}"


def interval(figure: str, found: Estimate) -> str:
    return f"95% CI {written(figure, found.low)} to {written(figure, found.high)}"


def confidence(found: Prediction) -> np.ndarray:
    """The probability, or share of the vote, that each call got."""
    return found.table[[f"p_{name}" for name in found.model.readout.names]].max(axis=1).to_numpy()


def sentence(scores: ClassPerformance, where: str) -> str:
    """`where` names the samples, as in 'of 95 test samples'."""
    return (
        f"The model is right on {wording.share(scores.accuracy.value)} {where} "
        f"({wording.interval(scores.accuracy)}). Always calling the largest class would be right "
        f"on {scores.largest_class_share:.1%}."
    )


def highlights(scores: ClassPerformance) -> list[Highlight]:
    shares = {
        "accuracy": scores.accuracy,
        f"sensitivity for {shortened(scores.positive, 24)}": scores.sensitivity,
        "specificity": scores.specificity,
    }
    items = [
        Highlight(wording.share(e.value), name, wording.interval(e))
        for name, e in shares.items()
        if e
    ]
    if scores.positive is None:
        items.append(
            Highlight(f"{scores.balanced_accuracy.value:.1%}", "balanced accuracy", "mean recall")
        )
    if auc := scores.auc:
        detail = f"95% CI {auc.low:.3f}–{auc.high:.3f}"
        items.append(Highlight(f"{auc.value:.3f}", "ROC area", detail))
    return items


def confusion(scores: ClassPerformance, palette: Palette, caption: str) -> Figure:
    counts, titles = scores.confusion.to_numpy(), palette.titles()
    wide = len(titles) > 4 or max(map(width, titles)) > 200
    room = (FULL_WIDTH if wide else HALF_WIDTH) - 45 - max(map(width, titles))
    called: Sequence[object] = titles
    if max(map(width, titles)) + 6 > room / len(titles):
        called, titles = range(1, len(titles) + 1), palette.titles(numbered=True)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # Any mistake at all is shaded, however large its class.
    shades = np.where(counts > 0, np.maximum(shares, 0.15), 0)
    panel = Panel(
        axes.columns(called, "Called"),
        axes.rows(titles, label="True class"),
        common.written_cells(shades, common.fitting_counts(counts, room)),
    )
    height = max(230, 19 * len(titles))
    return Figure(
        "confusion",
        "Calls against the truth",
        caption,
        Chart([panel], width=FULL_WIDTH if wide else HALF_WIDTH, height=height),
        scores.confusion.rename(columns="called_{}".format).reset_index(names="class"),
    )


def roc(scores: ClassPerformance, palette: Palette) -> Figure | None:
    if scores.roc.empty:
        return None
    rates = scores.roc.groupby("class")[["false_positive_rate", "true_positive_rate"]]
    # A point on a straight stretch has both its neighbours level with it, or both above it.
    corners = scores.roc[(rates.shift(1) != rates.shift(-1)).all(axis=1)]
    marks = [_DIAGONAL]
    for name, own in corners.groupby("class", sort=False):
        code = list(palette.names).index(name)
        style = (NEUTRAL, 1) if palette.numbered else (palette.colour(code), 2)
        marks.append(Lines(own["false_positive_rate"], own["true_positive_rate"], *style))
    panel = Panel(axes.shares("False positives"), axes.shares("True positives"), marks)
    of = shortened(scores.positive) if scores.positive else "each class against the rest"
    legend = () if scores.positive or palette.numbered else palette.legend()
    caption = f"For {of}. The diagonal is guessing."
    return Figure("roc", "ROC curve", caption, Chart([panel], legend), corners)


def calibration(scores: ClassPerformance) -> Figure:
    bins = scores.calibration
    x, y = bins["confidence"], bins["accuracy"]
    across = axes.shares("Probability given to the call")
    marks: list[Mark] = [_DIAGONAL, Lines(x, y, ACCENT, 1.5), Points(x, y, ACCENT, size=8)]
    for row in bins[::-1].itertuples():
        up = -10 if row.accuracy > 0.5 else 10
        marks.append(common.beside(row.confidence, row.accuracy, f"{row.samples:,}", across, up))
    return Figure(
        "calibration",
        "Are the probabilities honest?",
        "Calls grouped by confidence, with their number. Below the diagonal is too sure.",
        Chart([Panel(across, axes.shares("Calls that were right"), marks)]),
        bins,
    )
