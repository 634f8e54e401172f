"""Keeping a spreadsheet from running a cell of a text file as a formula."""

import re

# Leading apostrophes are looked past, so that text which starts with one also comes back whole.
_FORMULA = re.compile(r"'*\s*[-+=@]")
# Signs alone, and numbers, have nothing to run.
_HARMLESS = re.compile(r"'*\s*(?:[-+=@/\s]*|[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?%?)")


def defused(text: str) -> str:
    """With an apostrophe before it, if it could run.

    >>> [defused(text) for text in ("=1+1", "-", "+/-", "ER-", "-1.5")]
    ["'=1+1", '-', '+/-', 'ER-', '-1.5']
    """
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def restored(cell: str) -> str:
    """The reverse of `defused`."""
    return cell[1:] if cell.startswith("'") and defused(cell[1:]) == cell else cell
