"""All values, and what the filter makes of the genes."""

import numpy as np
import pandas as pd

from bigexpr.commands.exploration import Exploration
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.chart import FAINT, FULL_WIDTH, HALF_WIDTH, Chart, Panel, Points
from bigexpr.report.charts.colours import ACCENT, NEUTRAL
from bigexpr.report.charts.layout import names_width
from bigexpr.report.explore import words
from bigexpr.report.page import Figure, Section
from bigexpr.report.wording import percentile


def section(found: Exploration) -> Section:
    parts = [_all_values(found), _by_class(found), _quantiles(found), _steps(found), _iqrs(found)]
    return Section("Values and genes", parts)


def _all_values(found: Exploration) -> Figure:
    values, overall = found.values, found.values.overall
    marked = {
        "lower quartile": overall.lower_quartile,
        "shorth": overall.shorth,
        "median": overall.median,
        "upper quartile": overall.upper_quartile,
    }
    named = {f"{name} {at:.2f}": at for name, at in marked.items()}
    x = axes.numbers(words.scale(found), values.edges)
    caption = "The shorth is the mean of the densest half of the values."
    if (share := values.n_at_minimum / overall.count) >= 0.005:
        caption += f" The {share:.0%} that are {overall.minimum:.3g} are counted but not drawn."
    return Figure(
        "values",
        "All values",
        caption,
        Chart([common.histogram(values.edges, values.heights, x, "Values", named)]),
        pd.DataFrame(
            {"above": values.edges[:-1], "to": values.edges[1:], "values": values.heights}
        ),
    )


def _by_class(found: Exploration) -> Figure:
    table = found.value_table
    palette = words.palette(found)
    five = table[["minimum", "lower_quartile", "median", "upper_quartile", "maximum"]].to_numpy()
    fills = [FAINT, *map(palette.colour, range(len(palette.names)))]
    shorths = table["shorth"], np.arange(len(table))
    marks = [
        *common.box_plots(five, fills),
        Points(*shorths, "#ffffff", "D", 9),
        Points(*shorths, shape="D"),
    ]
    panel = Panel(
        axes.numbers(words.scale(found), five), axes.rows(["all", *palette.titles()]), marks
    )
    error, wide = found.values.error, palette.numbered or names_width(panel.y) > HALF_WIDTH / 2
    return Figure(
        "value_summary",
        f"Values in each {words.group(found)}" if found.label else "Their quartiles",
        "Minimum, quartiles, maximum and shorth (◆)."
        + (f" Quartiles are right to within {error:.2g}." if error else ""),
        Chart([panel], (), FULL_WIDTH if wide else HALF_WIDTH, common.rows_height(len(table))),
        table,
    )


def _quantiles(found: Exploration) -> Figure:
    name, threshold = percentile(found.filtering.quantile), found.filtering.min_expression
    heights, edges = np.histogram(found.genes["quantile"].dropna(), bins=64)
    marked, caption = {}, "Microarrays are filtered by spread, so no threshold applies here."
    if found.unit.is_sequencing:
        marked, caption = (
            {f"threshold {threshold:g}": threshold},
            "Genes below the line are dropped.",
        )
    x = axes.numbers(f"{name} {words.scale(found)}", edges, list(marked.values()))
    return Figure(
        "gene_quantiles",
        f"Each gene's {name}",
        caption,
        Chart([common.histogram(edges, heights, x, "Genes", marked)]),
        pd.DataFrame({"from": edges[:-1], "below": edges[1:], "genes": heights}),
    )


def _steps(found: Exploration) -> Figure:
    steps = {step: count for step, count in found.dropped.items() if count}
    numbers = pd.DataFrame(
        {"step": [*steps, "kept"], "genes": [*steps.values(), len(found.kept_genes)]}
    )
    fills = [FAINT] * len(steps) + [ACCENT]
    panel = common.counted_bars(numbers["step"].tolist(), numbers["genes"], "Genes", fills)
    return Figure(
        "filter_steps",
        "What the filter dropped",
        f"Of {len(found.genes):,} genes, step by step.",
        Chart([panel], height=common.rows_height(len(numbers))),
        numbers,
    )


def _iqrs(found: Exploration) -> Figure:
    genes, kept = found.genes, found.kept_genes
    x = axes.numbers(f"Median {words.scale(found)}", genes["median"])
    y = axes.numbers("Interquartile range", genes["iqr"])
    size, opacity = (2.5, 0.3) if len(genes) > 2000 else (4, 0.6)
    before = Points(genes["median"], genes["iqr"], NEUTRAL, "o", size, opacity, genes["symbol"])
    after = Points(kept["median"], kept["iqr"], ACCENT, "o", size, opacity, kept["symbol"])
    panels = [
        Panel(x, y, [before], f"Before: {len(genes):,} genes"),
        Panel(x, axes.unnamed(y), [after], f"After: {len(kept):,} genes"),
    ]
    return Figure(
        "median_iqr",
        "Level and spread, before and after filtering",
        "Each point is a gene.",
        Chart(panels, width=FULL_WIDTH, height=260),
        genes[["gene", "symbol", "median", "iqr", "kept"]],
    )
