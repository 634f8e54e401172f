"""Results that come with a report: a page, its figures, and the numbers behind each."""

import html
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from bigexpr.api.result import Result, RunRecord
from bigexpr.errors import InputError, suggest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bigexpr.report.page import Report

_FORMATS = ("svg", "png", "pdf")
_DERIVED = ("_report", "figures")


def checked_formats(figure_formats: str | Sequence[str]) -> tuple[str, ...]:
    """The formats to save beside SVG. Call it before the work, to fail early."""
    asked = [figure_formats] if isinstance(figure_formats, str) else figure_formats
    for name in asked:
        if name not in _FORMATS:
            raise InputError(f"Figures cannot be saved as {name!r}. {suggest(name, _FORMATS)}")
    return tuple(name for name in _FORMATS[1:] if name in asked)


class ReportedResult(Result):
    """Subclasses give `_build_report`, and add `_report_files()` to their `_files`."""

    def __init__(self, run: RunRecord, figure_formats: tuple[str, ...]) -> None:
        super().__init__(run)
        self.figure_formats = figure_formats

    def __getstate__(self) -> dict[str, Any]:
        """Without the report and its figures, which are made again on use."""
        return {name: held for name, held in vars(self).items() if name not in _DERIVED}

    def _build_report(self) -> Report:
        raise NotImplementedError

    @cached_property
    def _report(self) -> Report:
        return self._build_report()

    @cached_property
    def figures(self) -> Mapping[str, Figure]:
        """The report's figures by name, as matplotlib figures. Each is drawn on first use."""
        return _Figures(self._report)

    @property
    def figure_tables(self) -> dict[str, pd.DataFrame]:
        """The numbers behind each figure, by the figure's name."""
        return {figure.name: figure.numbers for figure in self._report.figures}

    def to_html(self) -> str:
        """The report, as one page that works offline."""
        from bigexpr.report.page import to_html

        return to_html(self._report, self.run.to_json())

    def _report_files(self) -> dict[str, Any]:
        files: dict[str, Any] = {"report.html": self.to_html()}
        for figure in self._report.figures:
            files[f"figures/{figure.name}.svg"] = figure.svg
            files[f"figures/{figure.name}.tsv"] = figure.numbers
            for name in self.figure_formats:
                from bigexpr.report.charts.mpl import to_file

                files[f"figures/{figure.name}.{name}"] = to_file(figure.chart, name)
        return files

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        page = html.escape(self.to_html())
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:720px;border:0"></iframe>'


class _Figures(Mapping[str, "Figure"]):
    def __init__(self, report: Report) -> None:
        self._charts = {figure.name: figure.chart for figure in report.figures}
        self._drawn: dict[str, Figure] = {}

    def __getitem__(self, name: str) -> Figure:
        from bigexpr.report.charts.mpl import to_figure

        if name not in self._drawn:
            self._drawn[name] = to_figure(self._charts[name])
        return self._drawn[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._charts)

    def __len__(self) -> int:
        return len(self._charts)

    def __repr__(self) -> str:
        return f"Figures: {', '.join(self)}"
