"""Rows beside the header that say more of each column: its measure, or its sample's class."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from bigexpr.formats import cells
from bigexpr.formats.measures import is_measure
from bigexpr.formats.roles import heads_genes, names_trait

_MOST_CLASSES = 12
_WORD = re.compile(r"(?![#+-]|inf).*[^\W\d_]", re.IGNORECASE)


def _or_last(last: str, cell: str) -> str:
    return cell or last


@dataclass
class Header:
    """A cell for each column in `headings`, in `measures` if any, and in each row of `traits`."""

    headings: list[str]
    measures: list[str] = field(default_factory=list)
    traits: dict[str, list[str]] = field(default_factory=dict)

    def take_above(self, row: list[str], ids: int, values: Sequence[int]) -> None:
        """Note the row above the header, unless it is only a title."""
        row = self._padded(row)
        own = [self.headings[at] for at in values]
        if row[values[0]] and len(set(own)) < len(own) and all(map(is_measure, own)):
            # A name in a cell merged over its sample's columns stands in the first of them.
            names: list[str] = list(accumulate(row, _or_last))
            self.measures, self.headings = self.headings, list(self.headings)
            for at in values:
                self.headings[at] = names[at]
        elif len(values) > 1 and row[ids] and all(row[at] for at in values):
            self.traits[row[ids]] = row

    def take_below(self, row: list[str], ids: int, values: Sequence[int]) -> bool:
        """Note a row under the header, and say whether it belongs to the header."""
        row = self._padded(row)
        own = {row[at] for at in values if not cells.is_missing(row[at])}
        words = bool(own) and all(map(_WORD.match, own)) and cells.NUMBER not in cells.kinds([*own])
        coded = len(own) <= _MOST_CLASSES and all(len(cell) < 3 for cell in own)
        if words and (all(map(is_measure, own)) or (len(own) == 1 and heads_genes(row[ids]))):
            self.measures = row
            self.headings = [top or cell for top, cell in zip(self.headings, row, strict=True)]
        elif (names_trait(row[ids]) and (words or coded)) or (words and len(values) > 1):
            self.traits[row[ids] or f"row {len(self.traits) + 2}"] = row
        else:
            return False
        return True

    def _padded(self, row: list[str]) -> list[str]:
        return (row + [""] * len(self.headings))[: len(self.headings)]
