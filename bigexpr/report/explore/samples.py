"""Each sample's depth and scaling, and those that stand apart or nearly repeat another."""

import numpy as np
import pandas as pd

from bigexpr.commands.exploration import Exploration
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.chart import INK, MUTED, Chart, Label, Lines, Mark, Panel, Points
from bigexpr.report.charts.colours import NEUTRAL, Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.explore import words
from bigexpr.report.page import Figure, Section, Table


def section(found: Exploration) -> Section:
    if found.unit.is_sequencing:
        over = "a sample's values over the kept genes"
        figures = [
            _spread(found, "library_size", "Library size", f"The sum of {over}."),
            _spread(found, "upper_quartile", "Upper quartile", f"The 75th percentile of {over}."),
            _factors(found),
        ]
    else:
        caption = "The 75th percentile of a sample's values. Normalised arrays lie close together."
        figures = [_spread(found, "upper_quartile", "Upper quartile", caption)]
    return Section("Samples", [*figures, _isolation(found), _outliers(found), _duplicates(found)])


def _spread(found: Exploration, column: str, name: str, caption: str) -> Figure:
    values = found.samples[column].to_numpy()
    heights, edges = np.histogram(values, bins=int(np.clip(2 * len(values) ** 0.5, 10, 60)))
    x = axes.numbers(name, edges, most=6)
    panel = common.histogram(edges, heights, x, "Samples", {"median": float(np.median(values))})
    return Figure(
        f"{column}s", f"{name}s", caption, Chart([panel]), found.samples[["sample", column]]
    )


def _factors(found: Exploration) -> Figure:
    samples = found.samples
    sizes, factors = np.log10(
        samples[["library_size", "factor"]].where(lambda v: v > 0)
    ).T.to_numpy()
    at = int(samples["reference"].argmax())
    x, y = axes.logarithms("Library size", sizes), axes.logarithms("TMM factor", factors)
    palette, points = _by_class(found, sizes, factors)
    marks = [
        *points,
        Points(sizes[at], factors[at], "#ffffff", "D", 14),
        Points(sizes[at], factors[at], INK, "D", 10, names=samples["sample"][at]),
        Label(sizes[at], factors[at], "reference", shift=(0, 15), optional=True),
    ]
    return Figure(
        "tmm_factors",
        "TMM factors",
        "Below 1, a few genes take much of the library. The reference (◆) is "
        f"{shortened(samples['sample'][at], 200)}.",
        Chart(
            [Panel(x, y, marks)], palette.legend() if found.label and not palette.numbered else ()
        ),
        samples[["sample", "library_size", "factor", "reference"]],
    )


def _isolation(found: Exploration) -> Figure:
    samples, limit = found.samples, found.embedding.neighbours.outlier_limit
    places, distances = np.arange(1, len(samples) + 1), samples["isolation"].to_numpy()
    x = axes.numbers("Sample, in the matrix's order", places, most=6, whole=True)
    y = axes.numbers("Distance to its neighbours", distances, 1.05 * limit)
    palette, marks = _by_class(found, places, distances)
    marks.append(Lines([x.start, x.end], limit, MUTED, dashed=True))
    for at, name in found.outliers["sample"].head(8).items():
        marks.append(common.beside(places[at], distances[at], shortened(name, 28), x))
    return Figure(
        "isolation",
        "How far each sample lies from the rest",
        "Root-mean-square difference in standardised genes. Those above the line are outliers.",
        Chart(
            [Panel(x, y, marks)], palette.legend() if found.label and not palette.numbered else ()
        ),
        samples[["sample", "nearest", "isolation", "outlier"]],
    )


def _by_class(found: Exploration, x: np.ndarray, y: np.ndarray) -> tuple[Palette, list[Mark]]:
    """Points in their classes' colours, where a short legend can name those."""
    palette, names = words.palette(found), found.samples["sample"]
    if found.label and not palette.numbered:
        return palette, [*palette.points(x, y, found.label.codes, names)]
    return palette, [*Palette([""], [NEUTRAL]).points(x, y, 0, names)]


def _outliers(found: Exploration) -> Table | None:
    rows = found.outliers.filter(["sample", "outlier", "isolation", "library_size", "factor"])
    return _listed("Outliers", "Worth a look before you train; none was removed.", rows, "samples")


def _duplicates(found: Exploration) -> Table | None:
    caption = "Pairs so alike that they may be one specimen. A distance of 0 is an exact copy."
    return _listed("Near-duplicates", caption, found.duplicates, "duplicates")


def _listed(title: str, caption: str, rows: pd.DataFrame, stem: str) -> Table | None:
    return Table(title, caption, rows, f"{stem}.tsv") if len(rows) else None
