"""The one error that users are meant to see, and the wording that messages share."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user can put right. The message names the cause and the way out."""


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """'1 gene', '2,308 genes'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def examples(names: Iterable[object], most: int = 3) -> str:
    """The first few names, quoted and shortened, with a count of the rest."""
    names = list(names)
    shown = ", ".join(repr(str(name)[:80]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def suggest(wanted: str, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known names, or failing that the first few."""
    names = list(dict.fromkeys(map(str, known)))
    by_folded = {name.casefold(): name for name in names}
    near = difflib.get_close_matches(wanted.casefold(), by_folded, n=3)
    if near:
        return f"Did you mean {' or '.join(repr(by_folded[name]) for name in near)}?"
    return f"Choose from {examples(names, most=12)}." if names else "There are none to choose from."
