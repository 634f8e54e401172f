"""The genes that the model uses, and how their number was chosen."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bigexpr.commands.train.training import Training
from bigexpr.learners.fit import Tuning
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.axes import Axis
from bigexpr.report.charts.chart import (
    FAINT,
    FULL_WIDTH,
    INK,
    Chart,
    Label,
    Lines,
    Mark,
    Panel,
    Points,
)
from bigexpr.report.charts.colours import ACCENT, Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Figure, Section

_MOST_GENES, _MOST_PATHS, _NAMED_PATHS = 30, 80, 8


def sections(training: Training, palette: Palette) -> list[Section]:
    tuning = training.genes.tuning
    chosen = [_cross_validation(tuning), _paths(training, tuning, palette)] if tuning else []
    return [
        Section("The genes", [_signature(training, palette)]),
        Section("How they were chosen", chosen),
    ]


def _signature(training: Training, palette: Palette) -> Figure | None:
    table, model = training.genes.table, training.model
    top = table.head(_MOST_GENES)
    if top.empty:
        return None
    names, caption = [shortened(symbol, 24) for symbol in top["symbol"]], ""
    if "coefficient" in top:
        caption = f"A bar's colour is the class that the gene {_role(model.readout.positive)}. "
        if palette.numbered:
            names = [f"{a} ({shortened(b, 18)})" for a, b in zip(names, top["class"], strict=True)]
    rows = axes.rows(names, 45)
    panels = [_weights(top, rows, model.readout.positive, palette)]
    if "stability" in top:
        x = axes.shares("Share of the folds", 0, 1, most=3)
        bars = [common.bars(top["stability"])]
        panels.append(Panel(x, axes.unnamed(rows), bars, "Chosen again", weight=0.55))
        caption += "A gene that few folds choose again could be swapped for another. "
    means = top[[f"mean_{name}" for name in model.readout.names]].to_numpy()
    x = axes.numbers("log2(CPM + 1)" if model.unit.is_sequencing else "Expression", means)
    lined = axes.unnamed(replace(rows, grid=True))
    panels.append(
        Panel(x, lined, common.class_dots(means, palette), "Mean in training", weight=1.2)
    )
    return Figure(
        "signature",
        "The signature" + f": the heaviest {len(top)} of {len(table):,}" * (len(top) < len(table)),
        f"{caption}Genes are in order of their weight in the model.",
        Chart(panels, palette.legend(), FULL_WIDTH, common.rows_height(len(top))),
        table,
    )


def _role(positive: str | None) -> str:
    return "bears on most" if positive is None else "points to when high"


def _weights(top: pd.DataFrame, rows: Axis, positive: str | None, palette: Palette) -> Panel:
    if "coefficient" not in top:
        x = axes.shares("Share of the model's weight", 0, top["weight"], most=5)
        return Panel(x, rows, [common.bars(top["weight"])], "Weight")
    slopes = top["coefficient"].to_numpy()
    codes = pd.Index(palette.names).get_indexer(top["class"])
    if positive is not None:
        codes = np.where(slopes > 0, codes, 1 - codes)
    x = axes.numbers(f"Log odds of {shortened(positive or 'its class', 24)}", 0, slopes, most=5)
    return Panel(x, rows, [common.bars(slopes, list(map(palette.colour, codes)))], "Coefficient")


def _steps(tuning: Tuning) -> tuple[np.ndarray, Axis, dict[str, float]]:
    """Each step's position on an axis along which genes are added, and the steps to mark."""
    at = np.log10(tuning.values)
    x = axes.logarithms(tuning.parameter[0].upper() + tuning.parameter[1:], at)
    best, chosen = at[[tuning.index_best, tuning.index_chosen]]
    names = ("used", "best")
    if tuning.parameter == "λ":
        x, names = replace(x, label="Penalty λ", start=x.end, end=x.start), ("λ 1se, used", "λ min")
    if tuning.index_best == tuning.index_chosen:
        return at, x, {" and ".join(names[::-1]): chosen}
    return at, x, dict(zip(names, (chosen, best), strict=True))


def _gene_counts(tuning: Tuning, at: np.ndarray, x: Axis) -> Axis:
    steps = np.unique(np.linspace(0, len(at) - 1, 8).round().astype(int))
    return replace(x, label="Genes", ticks=[(at[i], f"{tuning.n_genes[i]:,}") for i in steps])


def _cross_validation(tuning: Tuning) -> Figure:
    at, x, marked = _steps(tuning)
    bounds = tuning.cv_mean[:, None] + tuning.cv_se[:, None] * [-1, 1]
    y = axes.numbers("Deviance out of fold", bounds, bounds.max() + 0.15 * np.ptp(bounds))
    marks = [
        Lines(at[:, None], bounds, FAINT),
        Points(at, tuning.cv_mean, ACCENT, size=4 if len(at) > 20 else 7),
        *common.verticals(marked, x, y),
    ]
    numbers = {"genes": tuning.n_genes, "deviance": tuning.cv_mean, "standard_error": tuning.cv_se}
    return Figure(
        "cross_validation",
        "Cross-validation",
        f"{tuning.n_folds} folds of the training samples, with standard errors.",
        Chart([Panel(x, y, marks, top=_gene_counts(tuning, at, x))], height=260),
        pd.DataFrame({tuning.parameter: tuning.values, **numbers}),
    )


def _paths(training: Training, tuning: Tuning, palette: Palette) -> Figure | None:
    if not len(tuning.genes):
        return None
    shown, codes, paths = _largest_paths(
        tuning, training.model.readout.names, training.model.readout.positive
    )
    at, x, marked = _steps(tuning)
    x = replace(x, end=x.end + 0.24 * (x.end - x.start))  # room for names
    y = axes.numbers("Coefficient", paths, paths.max() + 0.15 * np.ptp(paths))
    used, symbols = paths[:, tuning.index_chosen] != 0, training.genes.tuning_symbols[shown]
    marks: list[Mark] = [Lines(at, paths[~used], FAINT, 0.7)]
    for code in np.unique(codes[used]):
        marks.append(Lines(at, paths[used & (codes == code)], palette.colour(code)))
    marks += common.verticals(marked, x, y)
    for i in np.flatnonzero(used)[:_NAMED_PATHS]:
        name = shortened(symbols[i], 10)
        marks.append(Label(at[-1], paths[i, -1], name, INK, "left", (4, 0), optional=True))
    gene, step = np.nonzero(paths)
    numbers = {
        "symbol": symbols[gene],
        tuning.parameter: tuning.values[step],
        "coefficient": paths[gene, step],
    }
    legend = () if palette.numbered else palette.legend()
    some = f"The largest {len(shown)} of {len(tuning.genes):,}. " * (len(shown) < len(tuning.genes))
    return Figure(
        "coefficient_paths",
        "Coefficient paths",
        f"{some}Genes in the model have the colour of their class; the rest are grey.",
        Chart([Panel(x, y, marks, top=_gene_counts(tuning, at, x))], legend, height=260),
        pd.DataFrame(numbers),
    )


def _largest_paths(
    tuning: Tuning, classes: tuple[str, ...], positive: str | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions among `tuning.genes`, the class that each speaks for, and (gene, step) paths."""
    chosen, last = np.abs(tuning.coefficients[[tuning.index_chosen, -1]])
    shown = np.lexsort([-last.max(axis=0), -chosen.max(axis=0)])[:_MOST_PATHS]
    slopes = tuning.coefficients[:, :, shown]
    if positive is None:
        codes = np.abs(slopes[tuning.index_chosen] + 1e-9 * slopes[-1]).argmax(axis=0)
        return shown, codes, slopes[:, codes, np.arange(len(shown))].T
    code = classes.index(positive)
    paths = (slopes[:, code] - slopes[:, 1 - code]).T
    return shown, np.where(paths[:, tuning.index_chosen] > 0, code, 1 - code), paths
