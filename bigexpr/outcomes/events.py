"""From a sheet's column to who had the event."""

import re
from collections import Counter

import numpy as np

from bigexpr import journal
from bigexpr.errors import InputError, examples
from bigexpr.store.cells import Vocabulary, column_key, folded, is_missing

_EVENT = re.compile(
    r"dead|death|deceased|died|expired|dod|(dead|died) (of|from|with) (disease|tumou?r|cancer)"
    r"|event|failed|failure|relapsed?|recurred|recurrence|recurrent|progressed|progression"
    r"|recurred progressed|metastasis|uncensored"
)
_NO_EVENT = re.compile(
    r"alive( .*)?|living|live|survived|survivor|censor(ed)?|ned|awd|lost to follow ?up"
    rf"|(no|not|non) ?({_EVENT.pattern})|(disease|event|relapse|recurrence|progression) ?free"
)
_UNKNOWN = {"unknown", "not reported", "not available", "missing", "?", ".", "-"}
_ANSWERS = {"true": 1, "t": 1, "yes": 1, "y": 1, "false": 0, "f": 0, "no": 0, "n": 0}
_CODE = re.compile(r"(\d+)(?:[.,]0*)?(?:\s*[:=-]\s*(\D.*))?")
# In a column of such a name, 1 or yes may well mean that there was no event.
_REVERSED = re.compile(r"cens|cnsr|alive|living|survived|survivor|free$")
_MOST_VALUES = 10


def event_meaning(
    cells: np.ndarray, column: str, named: str | None, before: dict[str, bool]
) -> dict[str, bool]:
    """Whether each value is an event; those that say neither are absent.

    `named` lists the events' values. `before` is how training read this column, which a small
    batch may not show: by itself, the 1 of R's 1 and 2 would be an event.
    """
    counts = Counter(c for c in cells if not is_missing(c) and folded(c) not in _UNKNOWN)
    if named is not None:
        meaning = _named_meaning(Vocabulary(counts), column, named)
    elif counts.keys() <= before.keys():
        meaning = {value: before[value] for value in counts}
    else:
        meaning = _usual_meaning(list(counts), column)
    events, censored = (
        ", ".join(f"{v!r} ({counts[v]:,})" for v in sorted(counts) if meaning[v] == side)
        for side in (True, False)
    )
    journal.note(
        f"In {column!r}, {events or 'nothing'} is read as an event, and {censored or 'nothing'} "
        "as censored." + f" --event '{column}=VALUE' says otherwise." * (named is None)
    )
    return meaning


def _named_meaning(vocabulary: Vocabulary, column: str, named: str) -> dict[str, bool]:
    terms = vocabulary.terms(named)
    codes = {_parts(term)[0] for term in terms} - {None}
    found = {value for term in terms for value in vocabulary.find(term)}
    found |= {value for value in vocabulary.values if _parts(value)[0] in codes}
    for term in terms:
        # A small batch may lack the events, but a word that is absent may as well be misspelt.
        if _parts(term) == (None, None) or (not found and len(vocabulary.values) > 1):
            vocabulary.require(term, column, "--event")
    return {value: value in found for value in vocabulary.values}


def _parts(value: str) -> tuple[int | None, bool | None]:
    """The number that a value stands for, and what its words say: '1:DECEASED' has both."""
    text = folded(value)
    coded = _CODE.fullmatch(text)
    code = int(coded[1]) if coded else _ANSWERS.get(text)
    words = re.sub(r"[\W_]+", " ", (coded[2] or "") if coded else text).strip()
    return code, True if _EVENT.fullmatch(words) else False if _NO_EVENT.fullmatch(words) else None


def _usual_meaning(values: list[str], column: str) -> dict[str, bool]:
    parts = {value: _parts(value) for value in values}
    if all(word is not None for _, word in parts.values()):
        return {value: bool(word) for value, (_, word) in parts.items()}
    codes = {code for code, _ in parts.values() if code is not None}
    event = 2 if codes == {1, 2} else 1  # R's way, which only both numbers together can show
    meaning = {v: word if code is None else code == event for v, (code, word) in parts.items()}
    is_plain = (
        codes <= {event - 1, event}
        and None not in meaning.values()
        and all(word in (None, meaning[value]) for value, (_, word) in parts.items())
        and not _REVERSED.search(column_key(column))
    )
    if is_plain:
        return {value: bool(found) for value, found in meaning.items()}
    if len(values) > _MOST_VALUES:
        raise InputError(
            f"--event: the column {column!r} has {len(values):,} values ({examples(values)}). "
            "Name the column that says who had the event; the times go with --time."
        )
    ordered = sorted(values)
    ways = " or ".join(f"--event '{column}={value}'" for value in ordered[:2])
    raise InputError(
        f"Which of {examples(ordered, _MOST_VALUES)} in the column {column!r} means that the event "
        f"happened? Say so as in {ways}, with commas between several. The others are then censored."
    )
