"""How the samples lie to one another, by class and by batch."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bigexpr.commands.exploration import Exploration
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.chart import FAINT, FULL_WIDTH, Boxes, Chart, Key, Label, Mark, Panel
from bigexpr.report.charts.colours import BATCH_COLOURS, NEUTRAL, Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.explore import words
from bigexpr.report.page import Figure, Section
from bigexpr.stats.groupings import EMPTY, Grouping

_MOST_COLUMNS = 10


def section(found: Exploration) -> Section:
    maps = []
    if found.label:
        maps.append(_maps(found, "embedding_by_label", found.label, words.palette(found)))
    if found.batch:
        palette = Palette(found.batch.names, BATCH_COLOURS)
        maps.append(_maps(found, "embedding_by_batch", found.batch, palette))
    plain = _maps(found, "embedding", None, Palette([""], [NEUTRAL])) if not maps else None
    return Section("Structure", [*maps, plain, _variance(found), _followed(found)])


def _maps(found: Exploration, name: str, groups: Grouping | None, palette: Palette) -> Figure:
    components, names = found.embedding.components, found.samples["sample"]
    codes = groups.codes if groups else np.zeros(len(names), int)
    planes = components.scores[:, :2], found.embedding.tsne
    numbers = pd.DataFrame(np.hstack(planes), columns=["pc1", "pc2", "tsne1", "tsne2"])
    numbers.insert(0, "sample", names)
    pca, tsne = (_samples(plane, codes, palette, names) for plane in planes)
    across, up = (f"PC{n + 1} ({components.shares[n]:.1%} of the variance)" for n in (0, 1))
    panels = [
        Panel(axes.numbers(across, numbers["pc1"]), axes.numbers(up, numbers["pc2"]), pca, "PCA"),
        Panel(
            axes.unnamed(axes.numbers("", numbers["tsne1"])),
            axes.unnamed(axes.numbers("", numbers["tsne2"])),
            tsne,
            "t-SNE",
        ),
    ]
    title, keys = "Samples", []
    caption = "Each point is a sample. In t-SNE, only who is near whom has meaning."
    if groups:
        numbers["group"] = np.array([*groups.names, EMPTY], object)[codes]
        title = f"Samples by {shortened(groups.column)}"
        keys = palette.legend() + [Key(EMPTY, FAINT)] * bool((codes < 0).any())
    if groups and found.label and groups is found.batch:
        caption = (
            "The same maps. If a study or batch forms groups of its own, it is a batch effect."
        )
    return Figure(name, title, caption, Chart(panels, keys, FULL_WIDTH, 350), numbers)


def _samples(
    plane: np.ndarray, codes: np.ndarray, palette: Palette, names: pd.Series
) -> list[Mark]:
    marks: list[Mark] = [*palette.points(plane[:, 0], plane[:, 1], codes, names)]
    overall = np.median(_from_centre(plane))
    for code in range(len(palette.names)) if palette.numbered else ():
        own = plane[codes == code]
        gaps = _from_centre(own)
        if np.median(gaps) < overall / 2:  # a number would mislead on a class that is everywhere
            x, y = own[gaps.argmin()]
            up = 10 if len(own) < 30 else 0  # where it would hide much of the group
            marks.append(Label(x, y, str(code + 1), shift=(0, up), optional=True))
    return marks


def _from_centre(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points - np.median(points, axis=0), axis=1)


def _variance(found: Exploration) -> Figure:
    shares = found.embedding.components.shares[: found.followed.shape[1]]
    at = np.arange(len(shares))
    panel = Panel(
        axes.columns(list(at + 1), "Principal component"),
        replace(axes.shares("Share of the variance", 0, shares), start=0),
        [Boxes(at - 0.36, at + 0.36, 0, shares, NEUTRAL)],
    )
    return Figure(
        "variance",
        "Variance of each component",
        f"The first {len(shares)} hold {shares.sum():.0%} of the variance of "
        f"{len(found.embedding.genes):,} standardised genes.",
        Chart([panel]),
        pd.DataFrame({"component": at + 1, "share": shares}),
    )


def _followed(found: Exploration) -> Figure | None:
    shown = found.followed.head(_MOST_COLUMNS)
    if shown.empty:
        return None
    shares = shown.to_numpy()
    texts = np.where(shares >= 0.1, np.char.mod("%.0f", 100 * shares), "")
    panel = Panel(
        axes.columns(range(1, shown.shape[1] + 1), "Principal component"),
        axes.rows(shown.index.tolist(), 22),
        common.written_cells(shares, texts),
    )
    return Figure(
        "components_by_column",
        "What the components follow",
        "The percentage of each component's variance that a column of the sheet explains.",
        Chart([panel], height=common.rows_height(len(shown))),
        found.followed.reset_index(names="column"),
    )
