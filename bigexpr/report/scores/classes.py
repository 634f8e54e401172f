"""Calls of classes against the truth: the confusion matrix, and calibration."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bigexpr.outcomes.class_performance import ClassPerformance
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.chart import FULL_WIDTH, HALF_WIDTH, Chart, Mark, Panel, Points
from bigexpr.report.charts.colours import ACCENT, Palette
from bigexpr.report.charts.text import shortened, width
from bigexpr.report.page import Figure

_FEWEST_TO_CALIBRATE = 10


def confusion(scores: ClassPerformance, caption: str) -> Figure:
    palette = Palette(list(scores.words.values()))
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


def calibration(scores: ClassPerformance, caption: str) -> Figure | None:
    if scores.n_samples < _FEWEST_TO_CALIBRATE:
        return None
    if scores.positive is None:
        labels = "Probability given to the call", "Calls that were right"
        return binned(scores.calibration, *labels, f"{caption} Below the diagonal is too sure.")
    name = shortened(scores.words[scores.positive], 30)
    return binned(scores.reliability, f"Probability of {name}", "Share that truly are", caption)


def binned(bins: pd.DataFrame, across: str, up: str, caption: str) -> Figure:
    """The first columns of `bins` are what was predicted and observed. No line joins them."""
    (x, y), sizes = bins.iloc[:, :2].to_numpy().T, bins.filter(["samples", "patients"]).iloc[:, 0]
    size = " to ".join(f"{n:,}" for n in sorted({sizes.min(), sizes.max()}))
    marks: list[Mark] = [
        common.diagonal(),
        common.whiskers(x, bins["low"], bins["high"], ACCENT),
        Points(x, y, ACCENT, size=8),
    ]
    return Figure(
        "calibration",
        "Are the probabilities honest?",
        f"{caption} Each point is a group of {size} {sizes.name}, with its 95% interval.",
        Chart([Panel(axes.shares(across), axes.shares(up), marks)]),
        bins,
    )
