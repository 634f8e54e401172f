"""Outcomes in words."""

import re
from collections.abc import Iterable, Sequence

from bigexpr.store.cells import folded

_BARE = re.compile(r"[-+\d.,]+|.|true|false|yes|no|pos(itive)?|neg(ative)?|high|low|i{1,3}|iv")


def class_words(column: str, names: Sequence[str]) -> tuple[str, ...]:
    """The names, with the column's where they say nothing alone.

    >>> class_words("relapse", ["0", "1"])
    ('relapse = 0', 'relapse = 1')
    """
    if column and all(_BARE.fullmatch(folded(name)) for name in names):
        return tuple(f"{column} = {name}" for name in names)
    return tuple(names)


def class_sizes(column: str, names: Sequence[str], sizes: Iterable[int]) -> str:
    """'40 tumour, 70 normal', or '70 with relapse = 0, 40 with relapse = 1'."""
    return ", ".join(
        f"{size:,} {name}" if word == name else f"{size:,} with {word}"
        for name, word, size in zip(names, class_words(column, names), sizes, strict=True)
    )


def value_range(column: str, lowest: float, highest: float, mean: float) -> str:
    """'age from 21 to 80, mean 52.3'."""
    return f"{column} from {short(lowest)} to {short(highest)}, mean {short(mean)}"


def event_counts(n: int, n_events: int) -> str:
    return f"{n_events:,} with an event, {n - n_events:,} censored"


def short(number: float) -> str:
    """Three figures, but never a large number with an exponent."""
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
