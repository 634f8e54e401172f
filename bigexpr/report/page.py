"""What a report is made of, and its page: one HTML file that needs no script and no network."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from importlib import resources
from typing import Any

import pandas as pd

from bigexpr.report.charts.chart import HALF_WIDTH, Chart
from bigexpr.report.charts.svg import to_svg
from bigexpr.report.tables import number_text

_LONGEST_CELL = 400


@dataclass(frozen=True, eq=False)
class Figure:
    """A chart with the numbers that it shows. `name` is the stem of its files."""

    name: str
    title: str
    caption: str
    chart: Chart
    numbers: pd.DataFrame

    @cached_property
    def svg(self) -> str:
        return to_svg(self.chart, self.title)

    @property
    def is_wide(self) -> bool:
        return self.chart.width > HALF_WIDTH


@dataclass(frozen=True, eq=False)
class Table:
    """A table on the page. `file` is where all of its rows are, should it be long."""

    title: str
    caption: str
    rows: pd.DataFrame
    file: str = ""


@dataclass(frozen=True)
class Section:
    """Parts that are None do not apply to this run, and a section with no others is left out."""

    title: str
    parts: Sequence[Figure | Table | None]


@dataclass(frozen=True)
class Highlight:
    """One of the few numbers that stand at the top of the page."""

    value: str
    name: str
    detail: str = ""


@dataclass(frozen=True)
class Report:
    title: str
    answer: Sequence[str]
    highlights: Sequence[Highlight]
    sections: Sequence[Section]
    methods: Sequence[str]

    @property
    def figures(self) -> list[Figure]:
        parts = (part for section in self.sections for part in section.parts)
        return [part for part in parts if isinstance(part, Figure)]


def to_html(report: Report, run: Mapping[str, Any]) -> str:
    """The page. `run` is the content of `run.json`, for the warnings, notes and versions."""
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.tests["figure"] = lambda part: isinstance(part, Figure)
    environment.globals["grid"] = _grid
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    sections = [section for section in report.sections if any(section.parts)]
    return environment.from_string(template).render(report=report, sections=sections, run=run)


def _grid(table: pd.DataFrame, file: str, most_rows: int) -> str:
    """A table's first rows as HTML. The template's own loops take several times as long."""
    looks = [' class="number"' * (kind.kind in "iuf") for kind in table.dtypes]

    def row(tag: str, cells: Iterable[object]) -> str:
        pairs = zip(looks, map(_cell, cells), strict=True)
        written = "".join(f"<{tag}{look}>{escape(cell)}</{tag}>" for look, cell in pairs)
        return f"<tr>{written}</tr>"

    head = row("th", table.columns)
    body = "\n".join(row("td", cells) for cells in table.head(most_rows).to_numpy(object).tolist())
    grid = f'<div class="scroll"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'
    if len(table) <= most_rows:
        return grid
    where = f", in <code>{escape(file)}</code>" * bool(file)
    return f'{grid}<p class="caption">And {len(table) - most_rows:,} more{where}.</p>'


def _cell(value: object) -> str:
    if value is None or value is pd.NA:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    return number_text(value) if isinstance(value, float) else str(value)[:_LONGEST_CELL]
