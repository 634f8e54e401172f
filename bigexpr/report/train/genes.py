"""The genes that the model uses."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bigexpr.commands.train.genes import N_HALVINGS
from bigexpr.commands.train.training import Training
from bigexpr.model.frozen import FrozenModel
from bigexpr.outcomes.blocks import thinned
from bigexpr.outcomes.class_readout import ClassReadout
from bigexpr.report import wording
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.axes import Axis
from bigexpr.report.charts.chart import FULL_WIDTH, INK, Chart, Key, Lines, Mark, Panel, Points
from bigexpr.report.charts.colours import CLASS_COLOURS, ORDERED_COLOURS, Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.heat_map import heat_map
from bigexpr.report.page import Figure, Section
from bigexpr.report.summaries import told_apart
from bigexpr.stats.groupings import Grouping
from bigexpr.steps.panel_scaling import PanelScaled

_MOST_GENES, _MOST_SAMPLES, _MOST_SPREADS = 30, 120, 3


def section(training: Training) -> Section:
    table = training.genes.table
    if table.empty:
        return Section("The genes", [])
    # Probes of one gene are told apart even if only one of them is shown.
    top = table.assign(symbol=told_apart(table)).head(_MOST_GENES)
    return Section("The genes", [_signature(training, top), _heat_map(training, top)])


def directions(model: FrozenModel, genes: pd.DataFrame) -> tuple[Palette, np.ndarray]:
    """Where each gene is high. A coefficient's sign need not agree: it may correct for others."""
    readout = model.readout
    if isinstance(readout, ClassReadout):
        return Palette(readout.words), pd.Index(readout.names).get_indexer(genes["high_in"])
    what = "the risk" if readout.kind == "survival" else shortened(readout.columns[0], 24)
    palette = Palette([f"falls with {what}", f"rises with {what}"])
    return palette, (genes["correlation"] > 0).to_numpy(int)


def _signature(training: Training, top: pd.DataFrame) -> Figure:
    model, n_genes = training.model, len(training.genes.table)
    palette, codes = directions(model, top)
    names, fills = (
        [shortened(symbol, 28) for symbol in top["symbol"]],
        [*map(palette.colour, codes)],
    )
    if palette.numbered:
        names = [f"{name} · {code + 1}" for name, code in zip(names, codes, strict=True)]
    rows, legend = axes.rows(names), palette.legend()
    panels, unnamed = [_weights(model, top, rows, fills)], axes.unnamed(rows)
    if isinstance(model.readout, ClassReadout):
        legend.insert(0, Key("Highest in"))
        caption = "A gene has the colour of the class in which it is highest"
        panels.append(_differences(model.readout, top, unnamed, fills))
        panels.append(_levels(model, model.readout, top, unnamed))
    else:
        caption = "A gene's colour is how it goes with the outcome by itself"
        alone = axes.numbers("Correlation in training", 0, top["correlation"], most=5)
        panels.append(Panel(alone, unnamed, [common.bars(top["correlation"], fills)], "By itself"))
    caption += ", whatever the sign of its coefficient." if "coefficient" in top else "."
    scale = []
    if "stability" in top:
        panels.append(_stability(top, unnamed))
        scale = [Key("stability with the outcome shuffled", INK, "D")]
        caption += (
            f" Stability is the share of {N_HALVINGS} halvings of the donors in which both halves "
            "choose the gene; one that does no better than ◆ could be there by luck."
        )
    return Figure(
        "signature",
        "The signature" + f": the heaviest {len(top)} of {n_genes:,}" * (len(top) < n_genes),
        f"In order of weight. {caption}",
        Chart(panels, legend, FULL_WIDTH, common.rows_height(len(top)), scale=scale),
        training.genes.table.head(len(top)),
    )


def _weights(model: FrozenModel, top: pd.DataFrame, rows: Axis, fills: list[str]) -> Panel:
    if "coefficient" not in top:
        x = axes.shares("Share of the model's", 0, top["weight"], most=4)
        return Panel(x, rows, [common.bars(top["weight"], fills)], "Weight")
    readout = model.readout
    if not isinstance(readout, ClassReadout):
        is_risk = readout.kind == "survival"
        label = "Log hazard ratio" if is_risk else f"Change in {shortened(readout.columns[0], 16)}"
    elif readout.positive is None:
        label = "Its largest, of any class"
    else:
        label = f"Log odds of {shortened(readout.words[readout.side], 14)}"
    x = axes.numbers(label, 0, top["coefficient"], most=4)
    return Panel(x, rows, [common.bars(top["coefficient"], fills)], "Coefficient")


def _differences(readout: ClassReadout, top: pd.DataFrame, rows: Axis, fills: list[str]) -> Panel:
    is_ranked = "rank_difference" in top
    values = top["rank_difference" if is_ranked else "log2_fold_change"]
    which = shortened(readout.words[readout.side], 14) if readout.positive else "Highest"
    x = axes.numbers(f"{which} vs the rest", 0, values, most=4)
    title = "Difference in rank" if is_ranked else "log2 fold change"
    return Panel(x, rows, [common.bars(values, fills)], title)


def _levels(model: FrozenModel, readout: ClassReadout, top: pd.DataFrame, rows: Axis) -> Panel:
    means, spreads = (
        top[[f"{kind}_{n}" for n in readout.names]].to_numpy() for kind in ("mean", "sd")
    )
    palette, scale = Palette(readout.words), wording.levels(model.unit, model.crosses_platforms)
    if any(isinstance(step, PanelScaled) for step in model.normalising):
        scale += ", within the panel"
    if len(readout.names) > _MOST_SPREADS:
        dots = common.class_dots(means, palette)
        return Panel(axes.numbers(scale, means), replace(rows, grid=True), dots, "Mean", weight=1.5)
    marks: list[Mark] = []
    for code, (mean, spread) in enumerate(zip(means.T, spreads.T, strict=True)):
        y = np.arange(len(top)) + 0.26 * (code - (len(readout.names) - 1) / 2)
        ends, colour = np.column_stack([mean - spread, mean + spread]), palette.colour(code)
        marks += [Lines(ends, y[:, None], colour), Points(mean, y, colour)]
    x = axes.numbers(scale, means - spreads, means + spreads, most=5)
    return Panel(x, rows, marks, "Mean ± SD in training", weight=1.5)


def _stability(top: pd.DataFrame, rows: Axis) -> Panel:
    by_luck = Points(top["stability_shuffled"], np.arange(len(top)), INK, "D", 6)
    x = axes.shares("Halvings", 0, 1, most=3)
    return Panel(x, rows, [common.bars(top["stability"]), by_luck], "Stability", weight=0.65)


def _heat_map(training: Training, top: pd.DataFrame) -> Figure:
    model, evidence = training.model, training.genes
    palette, codes, order = _groups(model, evidence.samples)
    ordered = evidence.samples.assign(code=codes).sort_values(["code", *order], kind="stable")
    is_drawn = ordered.index.isin(thinned(ordered, _MOST_SAMPLES).index)
    shown = ordered[is_drawn | ~ordered["code"].duplicated()]  # so that no rare class is lost
    genes = np.argsort(directions(model, top)[1], kind="stable")
    levels = pd.DataFrame(evidence.levels[:, genes], columns=top["gene"].iloc[genes].tolist())
    heat = ((levels - levels.mean()) / levels.std()).iloc[shown.index].set_axis(shown["sample"])
    along = f", in order of {shortened(model.readout.columns[0])}" * bool(order)
    caption = (
        f"A column for each of {len(shown):,} training samples{along}. The genes were chosen on "
        "these, so new samples will look less clear."
    )
    return heat_map(
        heat, top["symbol"].iloc[genes].tolist(), shown["code"].to_numpy(), palette, caption
    )


def _groups(model: FrozenModel, samples: pd.DataFrame) -> tuple[Palette, np.ndarray, list[str]]:
    """The colours of the strip, each sample's, and the column to sort by within a colour."""
    readout = model.readout
    if isinstance(readout, ClassReadout):
        return Palette(readout.words), pd.Index(readout.names).get_indexer(samples["label"]), []
    if "event" in samples:
        palette = Palette(["had the event", "censored"], CLASS_COLOURS[1::-1])
        return palette, (samples["event"] == 0).to_numpy(int), ["time"]
    quarters = Grouping.quartered(readout.columns[0], samples["value"].to_numpy())
    return Palette(quarters.names, ORDERED_COLOURS), quarters.codes, ["value"]
