"""Finding a sheet's columns and values from what a person typed."""

import fnmatch
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from bigexpr.errors import InputError, suggest

# What the GDC and TCGA write in an empty cell.
_PLACEHOLDERS = {"--", "'--"} | {
    f"[{reason}]"
    for reason in ("not available", "not applicable", "not evaluated", "unknown", "discrepancy")
}
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", *_PLACEHOLDERS} | {
    f"not {reason}" for reason in ("available", "applicable", "reported", "collected", "provided")
}
# These may be a class, but are never a number or a person.
_VAGUE = {".", "-", "?", "none", "unknown", "missing", "nd"}
_BETWEEN_POOLED = re.compile(r", |; ?|(?<!\d),|,(?!\d)")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_PLAINLY_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?:(?:[ ']\d{3})+(?:[.,]\d+)?|(?:\.\d{3})+(?:,\d+|\.\d{3}))"
)
_SHOWS_THOUSANDS = re.compile(r"\.|,.*,|^[+-]?\d{3}$")
_NORMAL = re.compile(r"(?<!ab)(?<!un)(?<!no[nt][ _-])(?<!non)(normal|healthy|control|ctrl)(?!l|iz)")


def folded(text: str) -> str:
    """The form in which spellings that differ only in case or spacing are equal."""
    return " ".join(unicodedata.normalize("NFC", text).split()).casefold()


def column_key(name: object) -> str:
    """A column's name without case or punctuation: 'Patient ID' gives 'patientid'."""
    return re.sub(r"[\W_]", "", str(name)).casefold()


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or what R, Excel, the GDC and TCGA write for empty."""
    return folded(cell) in _MISSING


def is_vague(cell: str) -> bool:
    return folded(cell) in _VAGUE


def pooled(cell: str) -> list[str]:
    """The distinct values in a cell that lists one for each specimen of a pool."""
    return list(dict.fromkeys(part.strip() for part in _BETWEEN_POOLED.split(cell)))


def plain_cell(cell: str) -> str:
    """A portal's cell as others would write it: `'--` is empty, and `A, A` is `A`."""
    if "," in cell or ";" in cell:
        first, *others = pooled(cell)
        # 'A,A' may be a genotype.
        cell = first if not others and (len(first) > 2 or f"{first}, " in cell) else cell
    return "" if cell.casefold() in _PLACEHOLDERS else cell


def numbers(cells: Iterable[str], column: str, option: str) -> np.ndarray:
    """A column's cells as floats, NaN where they are missing.

    A comma is the decimal mark, unless the column's other cells show that it groups thousands.

    >>> numbers(["61,5", "NA", "40"], "age", "--value").tolist()
    [61.5, nan, 40.0]
    """
    cells = list(cells)
    texts = {cell: _ungrouped(folded(cell)) for cell in dict.fromkeys(cells)}
    texts = {cell: t for cell, t in texts.items() if t not in _MISSING and t not in _VAGUE}
    with_comma = [text for text in texts.values() if "," in text]
    grouped = all(map(_GROUPED.fullmatch, with_comma))
    values = {}
    for cell, text in texts.items():
        plain = text.replace(",", "" if grouped else ".")
        if not _NUMBER.fullmatch(plain) or not np.isfinite(float(plain)):
            raise InputError(
                f"{option}: the column {column!r} holds {cell!r}, which is not a number. "
                "Correct that cell, or empty it."
            )
        values[cell] = float(plain)
    # Beside 850 or 2.5, 1,234 is over a thousand; beside only its like, it may be either.
    if with_comma and grouped and not any(map(_SHOWS_THOUSANDS.search, texts.values())):
        raise InputError(
            f"{option}: in the column {column!r}, the comma of {with_comma[0]!r} may mark "
            "decimals or thousands. Write decimals with a point, and thousands with no mark."
        )
    return np.array([values.get(cell, np.nan) for cell in cells], dtype=float)


def _ungrouped(text: str) -> str:
    """In ASCII, and without the marks between thousands that cannot be decimal marks."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if not _PLAINLY_GROUPED.fullmatch(text):
        return text
    spaced = " " in text or "'" in text
    return re.sub(r"[ ']" if spaced else r"\.", "", text)


def known_cells(cells: np.ndarray) -> np.ndarray:
    """Cells with the missing ones empty, and one spelling for each value."""
    usual: dict[str, str] = {}
    spelled = {
        cell: "" if is_missing(cell) else usual.setdefault(folded(cell), cell)
        for cell in sorted(set(cells))
    }
    return np.array([spelled[cell] for cell in cells], dtype=object)


def sounds_normal(cell: str) -> bool:
    return bool(_NORMAL.search(folded(cell)))


def column_cells(samples: pd.DataFrame, column: str, option: str) -> np.ndarray:
    """One column as text. `sample` is the names, unless the sheet has such a column."""
    if column in samples.columns:
        return samples[column].to_numpy(dtype=object)
    alike = [name for name in samples.columns if folded(name) == folded(column)]
    if len(alike) == 1:
        return samples[alike[0]].to_numpy(dtype=object)
    if folded(column) == "sample":
        return samples.index.to_numpy(dtype=object)
    advice = (
        suggest(column, samples.columns)
        if len(samples.columns)
        else "Pass a sample sheet with --samples."
    )
    raise InputError(f"{option}: the samples have no column {column!r}. {advice}")


class Vocabulary:
    """The distinct values of one column, looked up by name or glob, whatever their case."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.values = list(dict.fromkeys(cells))
        self._spellings: dict[str, list[str]] = {}
        for value in self.values:
            self._spellings.setdefault(folded(value), []).append(value)

    def find(self, term: str) -> list[str]:
        """The values that a term names. A value that holds `*` or `[` is tried as it is first."""
        key = folded(term)
        if key in self._spellings or not set(key) & set("*?["):
            return self._spellings.get(key, [])
        keys = fnmatch.filter(filter(None, self._spellings), key)
        return [value for found in keys for value in self._spellings[found]]

    def terms(self, listed: str | Sequence[str]) -> list[str]:
        """Split 'A,B' at its commas, but for those that belong to a value."""
        if not isinstance(listed, str):
            return [str(term) for term in listed]
        pieces, terms, start = listed.split(","), [], 0
        most_commas = max((value.count(",") for value in self.values), default=0)
        while start < len(pieces):
            ends = range(min(start + most_commas + 1, len(pieces)), start + 1, -1)
            end = next((e for e in ends if self._is_one(pieces[start:e])), start + 1)
            terms.append(",".join(pieces[start:end]).strip())
            start = end
        return [term for term in terms if term] or [""]

    def _is_one(self, pieces: list[str]) -> bool:
        # 'Soft*,Bone*' is two globs, even though it would also match 'Soft tissue,Bone' as one.
        return folded(",".join(pieces)) in self._spellings

    def require(self, term: str, column: str, option: str) -> list[str]:
        if found := self.find(term):
            return found
        advice = suggest(term, filter(None, self.values))
        raise InputError(f"{option}: no sample has {term!r} in the column {column!r}. {advice}")
