"""The genes that differ between the classes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bigexpr.commands.exploration import Exploration
from bigexpr.learners.classic.class_genes import ClassGenes
from bigexpr.report import wording
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.chart import (
    FULL_WIDTH,
    Chart,
    Panel,
    Points,
)
from bigexpr.report.charts.colours import Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.explore import words
from bigexpr.report.heat_map import heat_map
from bigexpr.report.page import Figure, Section
from bigexpr.report.summaries import told_apart


def section(found: Exploration) -> Section:
    title = "Genes that " + (
        "go with the outcome" if found.is_quartered else "tell the classes apart"
    )
    genes, group = found.class_genes, words.group(found)
    if not (found.label and genes):
        return Section(title, [])
    palette, top = words.palette(found), found.top_genes
    scale = wording.levels(found.unit) + ", less batch shifts" * bool(found.tested_within)
    by_class = top[["gene", "symbol", "importance"]].merge(
        pd.DataFrame({"class": found.label.names}), how="cross"
    )
    top = top.assign(symbol=told_apart(top))
    by_class = by_class.assign(median=genes.medians.ravel(), iqr=genes.iqrs.ravel())
    return Section(
        title,
        [
            _top_genes(genes, top, palette, scale, by_class, group),
            _heat_map(genes, top, palette, found.label.codes, found.samples["sample"]),
            _spreads(genes, top, palette, by_class, group),
            _clusters(genes, found.kept_genes.iloc[genes.ranked]),
        ],
    )


def _top_genes(
    genes: ClassGenes,
    top: pd.DataFrame,
    palette: Palette,
    scale: str,
    numbers: pd.DataFrame,
    group: str,
) -> Figure:
    rows = axes.rows(top["symbol"].tolist())
    importance = top["importance"].to_numpy()
    ranking = Panel(
        axes.numbers("Fall in accuracy, in standard errors", 0, importance),
        rows,
        [common.bars(importance)],
        "Importance to the forest",
    )
    medians = Panel(
        axes.numbers(scale, genes.medians),
        axes.unnamed(replace(rows, grid=True)),
        common.class_dots(genes.medians, palette),
        f"Median in each {group}",
        weight=1.8,
    )
    return Figure(
        "top_genes",
        f"The forest's top {len(top)} genes",
        "These were chosen with every outcome in view, so they look better here than they would on "
        "new samples. Use train or compare for an honest accuracy.",
        Chart([ranking, medians], palette.legend(), FULL_WIDTH, common.rows_height(len(top))),
        numbers,
    )


def _heat_map(
    genes: ClassGenes, top: pd.DataFrame, palette: Palette, codes: np.ndarray, names: pd.Series
) -> Figure:
    order = np.argsort(np.nan_to_num(genes.medians, nan=-np.inf).argmax(axis=1), kind="stable")
    heat = pd.DataFrame(
        genes.heat[order].T, names.iloc[genes.shown], top["gene"].iloc[order].tolist()
    )
    which = f", for {len(heat)} samples drawn evenly from them" * (len(heat) < len(codes))
    caption = f"A column for each sample, under the colours of the groups{which}."
    return heat_map(heat, top["symbol"].iloc[order].tolist(), codes[genes.shown], palette, caption)


def _spreads(
    genes: ClassGenes, top: pd.DataFrame, palette: Palette, numbers: pd.DataFrame, group: str
) -> Figure:
    y = axes.numbers("", 0, genes.iqrs, most=4)
    size, panels = 5 if palette.numbered else 8, []
    for place, symbol in enumerate(top["symbol"]):
        medians, iqrs = genes.medians[place], genes.iqrs[place]
        marks = [
            Points(medians[i], iqrs[i], palette.colour(i), palette.shape(i), size, 0.9, name)
            for i, name in enumerate(palette.names)
        ]
        x = axes.numbers("Median" if place >= len(top) - 6 else "", medians, most=4)
        up = axes.unnamed(y) if place % 6 else replace(y, label="IQR")
        panels.append(Panel(x, up, marks, shortened(symbol, 15)))
    return Figure(
        "median_iqr_by_class",
        f"Level and spread within each {group}",
        "A useful gene has medians that lie far apart and small interquartile ranges (IQR).",
        Chart(panels, palette.legend(), FULL_WIDTH, 76, columns=6),
        numbers,
    )


def _clusters(genes: ClassGenes, ranked: pd.DataFrame) -> Figure:
    numbers = ranked.groupby(genes.clusters).agg(
        genes=("gene", "size"), most_important=("symbol", "first")
    )
    numbers = numbers.reset_index(names="cluster")
    names = [f"{shortened(row.most_important, 20)} · {row.cluster}" for row in numbers.itertuples()]
    highest = axes.counts("Genes", numbers["genes"], room=1.3)
    per_panel = 10
    panels = [
        replace(common.counted_bars(names[part], numbers["genes"][part], ""), x=highest)
        for part in (slice(at, at + per_panel) for at in range(0, len(names), per_panel))
    ]
    return Figure(
        "gene_clusters",
        "Clusters of genes that move together",
        f"The {len(ranked):,} ranked genes in {len(names)} clusters, each named after its most "
        "important gene. The genes of one cluster carry much the same information.",
        Chart(panels, width=FULL_WIDTH, height=18 * min(len(names), per_panel)),
        numbers,
    )
