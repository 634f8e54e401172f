"""How the number of genes was chosen, and how few would do."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bigexpr.commands.train.training import Training
from bigexpr.learners.tuning import Tuning
from bigexpr.outcomes.class_readout import ClassReadout
from bigexpr.outcomes.outcome import Readout
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.axes import Axis
from bigexpr.report.charts.chart import (
    FAINT,
    INK,
    Chart,
    Key,
    Label,
    Lines,
    Mark,
    Panel,
    Points,
)
from bigexpr.report.charts.colours import ACCENT, NEUTRAL
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Figure, Section
from bigexpr.report.scores_text import name_of
from bigexpr.report.train.genes import directions

_MOST_PATHS, _NAMED_PATHS = 80, 8
_BY_SIZE = ["balanced_accuracy", "auc", "c_index", "r2", "r"]


def section(training: Training) -> Section:
    tuning, parts = training.genes.tuning, []
    if tuning and len(tuning.values) > 1:
        parts = [_cross_validation(training, tuning), _paths(training, tuning)]
    return Section("How they were chosen", [*parts, _panel_sizes(training)])


def _steps(tuning: Tuning) -> tuple[np.ndarray, Axis, dict[str, float]]:
    """Each step's position on an axis along which genes are added, and the steps to mark."""
    at = np.log10(tuning.values)
    x = axes.logarithms(tuning.parameter[0].upper() + tuning.parameter[1:], at)
    best, chosen = at[[tuning.index_best, tuning.index_chosen]]
    names = ("used", "best")
    if tuning.parameter == "λ":
        x, names = replace(x, label="Penalty λ", start=x.end, end=x.start), ("used", "λ min")
    if tuning.index_best == tuning.index_chosen:
        return at, x, {" and ".join(names[::-1]): chosen}
    return at, x, dict(zip(names, (chosen, best), strict=True))


def _gene_counts(tuning: Tuning, at: np.ndarray, x: Axis) -> Axis | None:
    if not np.ptp(tuning.n_genes):  # as in ridge regression, which keeps them all
        return None
    steps = np.unique(np.linspace(0, len(at) - 1, 8).round().astype(int))
    return replace(x, label="Genes", ticks=[(at[i], f"{tuning.n_genes[i]:,}") for i in steps])


def _cross_validation(training: Training, tuning: Tuning) -> Figure:
    at, x, marked = _steps(tuning)
    bounds = tuning.cv_mean[:, None] + tuning.cv_se[:, None] * [-1, 1]
    loss = "Squared error" if training.model.readout.kind == "measurement" else "Deviance"
    y = axes.numbers(f"{loss} out of fold", bounds, bounds.max() + 0.15 * np.ptp(bounds))
    marks = [
        *common.verticals(marked, x, y),
        Lines(at[:, None], bounds, FAINT, 1 if len(at) > 20 else 3),
        Points(at, tuning.cv_mean, ACCENT, size=4 if len(at) > 20 else 7),
    ]
    numbers = {"genes": tuning.n_genes, "deviance": tuning.cv_mean, "standard_error": tuning.cv_se}
    return Figure(
        "cross_validation",
        "Tuning",
        f"{tuning.n_folds} folds of the training samples, with standard errors.",
        Chart([Panel(x, y, marks, top=_gene_counts(tuning, at, x))], height=260),
        pd.DataFrame({tuning.parameter: tuning.values, **numbers}),
    )


def _paths(training: Training, tuning: Tuning) -> Figure | None:
    model, table = training.model, training.genes.table
    if not len(tuning.genes) or table.empty:
        return None
    shown, paths = _largest_paths(tuning, model.readout)
    palette, directed = directions(model, table)
    genes = model.genes.index[model.feature_genes[tuning.genes[shown]]]
    rows = pd.Index(table["gene"]).get_indexer(genes)
    codes, used = directed[rows], rows >= 0
    symbols = training.genes.tuning_symbols[shown]
    at, x, marked = _steps(tuning)
    x = replace(x, end=x.end + 0.24 * (x.end - x.start))  # room for names
    y = axes.numbers("Coefficient", paths, paths.max() + 0.15 * np.ptp(paths))
    marks: list[Mark] = [Lines(at, paths[~used], FAINT, 0.7)]
    for code in np.unique(codes[used]):
        marks.append(Lines(at, paths[used & (codes == code)], palette.colour(code)))
    marks += common.verticals(marked, x, y)
    for i in np.flatnonzero(used)[:_NAMED_PATHS]:
        name = shortened(symbols[i], 10)
        marks.append(Label(at[-1], paths[i, -1], name, INK, "left", (4, 0), optional=True))
    gene, step = np.nonzero(paths)
    numbers = {
        "gene": genes[gene],
        "symbol": symbols[gene],
        tuning.parameter: tuning.values[step],
        "coefficient": paths[gene, step],
    }
    legend = () if palette.numbered else palette.legend()
    some = f"The largest {len(shown)} of {len(tuning.genes):,}. " * (len(shown) < len(tuning.genes))
    return Figure(
        "coefficient_paths",
        "Coefficient paths",
        f"{some}Genes in the model are coloured as in the signature; any others are grey.",
        Chart([Panel(x, y, marks, top=_gene_counts(tuning, at, x))], legend, height=260),
        pd.DataFrame(numbers),
    )


def _largest_paths(tuning: Tuning, readout: Readout) -> tuple[np.ndarray, np.ndarray]:
    """Positions among `tuning.genes`, and their (gene, step) paths."""
    chosen, last = np.abs(tuning.coefficients[[tuning.index_chosen, -1]])
    shown = np.lexsort([-last.max(axis=0), -chosen.max(axis=0)])[:_MOST_PATHS]
    slopes = tuning.coefficients[:, :, shown]
    if isinstance(readout, ClassReadout) and len(readout.names) == 2:
        return shown, (slopes[:, readout.side] - slopes[:, 1 - readout.side]).T
    largest = np.abs(slopes[tuning.index_chosen] + 1e-9 * slopes[-1]).argmax(axis=0)
    return shown, slopes[:, largest, np.arange(len(shown))].T


def _panel_sizes(training: Training) -> Figure | None:
    sizes = training.genes.panel_sizes.dropna(axis=1)
    colours = dict(zip(sizes.filter(_BY_SIZE), (ACCENT, NEUTRAL), strict=False))
    if len(sizes) < 2 or not colours:
        return None
    at, marks = np.log10(sizes["genes"]), list[Mark]()
    for name, colour in colours.items():
        marks += [Lines(at, sizes[name], colour, 1.5), Points(at, sizes[name], colour, size=7)]
    ticks = list(zip(at, sizes["genes"].astype(str), strict=True))
    x = replace(axes.logarithms("Genes in the panel", at), ticks=ticks)
    chance = 0 if "r2" in colours else 0.5
    y = axes.numbers("Mean out of fold", sizes[list(colours)], chance)
    return Figure(
        "panel_sizes",
        "How few genes would do?",
        "For --max-genes. Each panel was chosen and fitted within folds of the training samples, "
        "and scored on the rest of them."
        + " Those folds mix the studies, so another laboratory may do worse."
        * ("study" in training.split),
        Chart(
            [Panel(x, y, marks)], [Key(name_of(name), colour) for name, colour in colours.items()]
        ),
        training.genes.panel_sizes,
    )
