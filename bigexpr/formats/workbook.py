"""A workbook's tab as tab-separated text, so that one parser reads both."""

import csv
import datetime
import io
import re
from typing import IO, Any

from bigexpr.errors import InputError, examples, suggest

_BREAKS = re.compile(r"[\r\n]+")


def tab_as_text(file: IO[bytes], tab: str | None, name: str, is_excel: bool) -> tuple[str, bytes]:
    """The tab's name and its cells. A line of the text is the row of the same number."""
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
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
            map(cell_text, row) for row in rows
        )
        return sheet.name, text.getvalue().encode()


def _fill_merged(rows: list[list[Any]], ranges: list[Any]) -> None:
    """A label in a cell merged down several rows is meant for each of them."""
    for (top, left), (bottom, right) in ranges:
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]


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
