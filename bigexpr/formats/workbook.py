"""A workbook's tab as tab-separated text, so that one parser reads both."""

import csv
import datetime
import io
import re
from collections import Counter
from typing import IO, Any

from bigexpr.errors import InputError, examples, suggest

_DATES = (datetime.datetime, datetime.date, datetime.time)
_DAY_ZERO, _DAY = datetime.datetime(1899, 12, 30), datetime.timedelta(1)
_BREAKS = re.compile(r"[\r\n]+")


def tab_as_text(
    file: IO[bytes], tab: str | None, name: str, is_excel: bool, counts_days: bool
) -> tuple[str, bytes]:
    """The tab's name and its cells. A line of the text is the row of the same number.

    `counts_days` says that the workbook's dates are known to count from 1900.
    """
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with CalamineWorkbook.from_filelike(file) as book:
        tabs = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
        if tab is None:
            names = [about.name for about in tabs if about.visible == SheetVisibleEnum.Visible]
        elif tab in (known := [about.name for about in tabs]):
            names = [tab]
        else:
            raise InputError(f"{name}: there is no tab {tab!r}. {suggest(tab, known)}")
        sheets = [book.get_sheet_by_name(each, load_merged_cells=is_excel) for each in names]
        sheet = _only_table(sheets, name)
        text = io.StringIO()
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        _fill_merged(rows, sheet.merged_cell_ranges if is_excel else [])
        if counts_days:
            _undo_dates(rows)
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
            map(cell_text, row) for row in rows
        )
        return sheet.name, text.getvalue().encode()


def _fill_merged(rows: list[list[Any]], ranges: list[Any]) -> None:
    """A label in a cell merged down several rows is meant for each of them."""
    for (top, left), (bottom, right) in ranges:
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]


def _undo_dates(rows: list[list[Any]]) -> None:
    """Among numbers, a date is a number under a format that a gene such as MARCH1 left behind."""
    for at, column in enumerate(zip(*rows, strict=True)):
        kinds = Counter(map(type, column))
        if 0 < sum(kinds[kind] for kind in _DATES) < kinds[float] + kinds[int]:
            heading = next(row for row, cell in enumerate(column) if cell != "")
            for row in rows[heading + 1 :]:
                if isinstance(row[at], _DATES):
                    row[at] = _days(row[at])


def _days(shown: Any) -> Any:
    if isinstance(shown, datetime.time):
        shown = datetime.datetime.combine(_DAY_ZERO + _DAY, shown)
    if not isinstance(shown, datetime.datetime):
        shown = datetime.datetime.combine(shown, datetime.time())
    days = (shown - _DAY_ZERO) / _DAY
    # Excel counts a 29 February 1900, so that 59 and 60 arrive as one date, and stay one.
    return shown if 60 <= days < 61 else round(days - (days < 60), 7)


def _only_table(sheets: list[Any], name: str) -> Any:
    filled = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled
    if not tables:
        raise InputError(f"{name} is empty.")
    if len(tables) > 1:
        raise InputError(
            f"{name} has several tabs: {examples((sheet.name for sheet in tables), most=12)}. "
            f"Pick one, as in {name}#{tables[0].name}"
        )
    return tables[0]


def cell_text(cell: object) -> str:
    """A cell as its spreadsheet would show it: 7, not 7.0."""
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    if type(cell).__name__ == "CellError":
        return cell.value  # type: ignore[attr-defined]
    return _BREAKS.sub(" ", str(cell))
