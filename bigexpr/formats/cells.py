"""How a text file writes its cells: the delimiter, the decimal mark and what stands for missing."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite

from bigexpr.errors import InputError
from bigexpr.formats.formulas import restored

NUMBER, MISSING, TEXT = "n", "-", "t"
COMMENT_MARKS = ("#", "!", '"#', '"!')
DELIMITER_NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}

_PADDING = " \t\r\n"
_MISSING = {"", "na", "nan", "-nan", "n/a", "#n/a", "<na>", "null", "none"}
_PLAIN = r"[+-]?(?:\d+{0}?\d*|{0}\d+)(?:[eE][+-]?\d+)?"
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+(?:{1}\d+)?"
_SPACED = re.compile(r"[+-]?\d{1,3}( \d{3})+([.,]\d+)?")
_ANY_NUMBER = re.compile(r"[+-]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_WITH_DECIMAL = {mark: re.compile(_PLAIN.format(f"[{mark}]"), re.ASCII) for mark in ".,"}
_WITH_GROUPS = {
    mark: re.compile(_GROUPED.format(f"[{mark}]", f"[{other}]"), re.ASCII)
    for mark, other in (".,", ",.")
}
_OTHER_MARK = {".": ",", ",": "."}


@dataclass(frozen=True)
class Dialect:
    """`settled` is false where the first lines held only whole numbers, and `points_in_doubt`
    where they did not rule out points between thousands.
    """

    delimiter: str
    decimal: str = "."
    grouped: bool = False
    settled: bool = True
    points_in_doubt: bool = False

    def number(self, cell: str) -> float | None:
        """The cell's value, NaN if it is missing, or None if it is no number."""
        cell, mark, other = _as_typed(cell), self.decimal, _OTHER_MARK[self.decimal]
        if _WITH_GROUPS[other].fullmatch(cell):
            if not self.grouped:
                return None
            cell = cell.replace(other, "")
        elif not self.settled and other in cell:
            mark = other
        if _WITH_DECIMAL[mark].fullmatch(cell):
            value = float(cell.replace(",", "."))
            return value if isfinite(value) else None
        return float("nan") if cell.lower() in _MISSING else None

    def __str__(self) -> str:
        words = f"{DELIMITER_NAMES[self.delimiter]}-separated"
        if self.decimal == "," and self.settled:
            words += ", decimal commas"
        return words + (f", {_OTHER_MARK[self.decimal]!r} between thousands" * self.grouped)


def split(line: str, delimiter: str) -> list[str]:
    """A line's trimmed cells."""
    line = line.strip(_PADDING if delimiter == " " else "\r\n").replace("\r", " ")
    if '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            cells = line.split(delimiter)
    else:
        cells = re.split(" +", line) if delimiter == " " else line.split(delimiter)
    cells = [cell.strip(_PADDING) for cell in cells]
    return list(map(restored, cells)) if "'" in line else cells


def kinds(cells: list[str]) -> str:
    """A letter for each cell: NUMBER, MISSING or TEXT."""
    known = {
        cell: MISSING if is_missing(cell) else NUMBER if _is_number(cell) else TEXT
        for cell in set(cells)
    }
    return "".join(map(known.__getitem__, cells))


def _is_number(cell: str) -> bool:
    return bool(_ANY_NUMBER.fullmatch(_as_typed(cell)))


def _as_typed(cell: str) -> str:
    """A number without a typesetter's minus sign, or spaces between thousands."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip()
    return cell.replace(" ", "") if " " in cell and _SPACED.fullmatch(cell) else cell


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def find_delimiter(lines: list[str], delimiters: Iterable[str] = DELIMITER_NAMES) -> str:
    """The delimiter that cuts out rows of numbers, or failing that rows of one width."""
    last = [line for line in lines if line.strip() and not line.startswith(COMMENT_MARKS)][-20:]
    if "\t" in delimiters and sum("\t" in line.strip() for line in last) * 2 > len(last):
        return "\t"

    def merit(delimiter: str) -> tuple[float, ...]:
        widths: Counter[int] = Counter()
        numbers: Counter[int] = Counter()
        for line in last:
            if len(row := kinds(split(line[:10_000], delimiter))) > 1:
                width, n_numbers = len(row) * (len(line) <= 10_000), row.count(NUMBER, 1)
                widths[width] += 1
                numbers[width] += n_numbers * (n_numbers > row.count(TEXT, 1))
        most = max(numbers.values(), default=0)
        regularity = max(widths.values(), default=0) + widths.total()
        # Spaces and bars are common inside cells, so they win only where nothing else cuts.
        return most * (most > len(last)), regularity * (0.4 if delimiter in "| " else 1), most

    return max(delimiters, key=merit)


def find_dialect(delimiter: str, numbers: Iterable[str], name: str) -> Dialect:
    """Tell decimal marks from separators of thousands, by the first rows' numbers."""
    cells = set(map(_as_typed, set(numbers)))
    marked = {mark: [cell for cell in cells if mark in cell] for mark in ".,"}
    whole = [cell.lstrip("+-") for cell in cells if "." not in cell and "," not in cell]
    # Where points mark thousands, commas mark decimals, and so do not part cells.
    in_doubt = delimiter != "," and all(len(cell) < 4 for cell in whole)
    if not marked["."] and not marked[","]:
        decimal = "," if delimiter == ";" else "."
        return Dialect(delimiter, decimal, settled=False, points_in_doubt=in_doubt)
    for mark, other in _OTHER_MARK.items():
        found = marked[mark]
        if not found or not all(map(_WITH_GROUPS[mark].fullmatch, found)):
            continue
        # Spanish and Polish leave four digits bare: 1251, but 12.510.
        spares_four = mark == "." and delimiter == ";" and min(map(len, found)) > 5
        can_group = max(map(len, whole), default=0) <= (4 if spares_four else 3)
        # Whoever pads 1,230 to three decimals would not leave 7 bare.
        padded = any(cell != "0" for cell in whole) and any(cell[-1] == "0" for cell in found)
        continental = mark == "." and delimiter == ";" and len(whole) > len(found)
        proven = any(cell.count(mark) > 1 or other in cell for cell in found)
        if can_group and (padded or continental or proven):
            return Dialect(delimiter, other, grouped=True)
        if mark == "," and delimiter != ";" and not marked["."]:
            raise InputError(
                f"{name}: the comma in {min(found)!r} may mark decimals or thousands. "
                "Save the file with decimal points, and nothing between thousands."
            )
        if can_group and mark == "." and not marked[","] and len(whole) > 2:
            return Dialect(delimiter, points_in_doubt=in_doubt)
    return Dialect(delimiter, "," if len(marked[","]) > len(marked["."]) else ".")
