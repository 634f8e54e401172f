"""Tables in which each sample has several columns, such as its counts and its FPKM."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, takewhile
from operator import eq

from bigexpr.errors import InputError, suggest
from bigexpr.formats.grid import Columns
from bigexpr.formats.measures import main_measure, split_measure, unit_of
from bigexpr.inputs.resemblance import is_rescaling, value_kind

_PROBED, _MOST_FAMILIES = 40, 8
_AFFIXES = (
    re.compile(r"(?P<sample>.+)[\s._:-]+(?P<affix>[^\W_]+)"),
    re.compile(r"(?P<affix>[^\W_]+)[\s._:-]+(?P<sample>.+)"),
)
# These may as well name a condition: normal tissue, a coronavirus, uncooked.
_TWO_MEANINGS = {"norm", "cov", "raw", "call"}
_SEPARATORS = " ._:-"
_KINDS = ("whole", "positive", "signed", "share")

# For each measure, the sample at each of its columns.
Families = dict[str, dict[int, str]]


def choose_family(
    table: Columns, values: list[int], column: str | None, sheet_cells: list[str], source: str
) -> tuple[dict[int, str], str]:
    """The sample at each column that is left to read, and the measure that was chosen, if any."""
    headings = {at: table.headings[at] for at in values}
    families = _by_measure(table, headings, column)
    main = main_measure(families) if families else ""
    if column is None:
        families = _without_conditions(table, families, main)
    if not families and (families := _by_values(table, headings)):
        main = next(iter(families))
    if not families:
        return headings, ""
    cells = set(sheet_cells)
    listed = [
        measure
        for measure, family in families.items()
        if any(headings[at] in cells and headings[at] != name for at, name in family.items())
    ]
    if column is not None:
        asked = [measure for measure in families if _same(measure, column)]
        if not asked:
            offered = suggest(column, filter(None, families))
            raise InputError(f"{source} has no columns of {column!r}. {offered}")
        main = asked[0]
    elif listed and main not in listed and cells.isdisjoint(families[main].values()):
        main = listed[0]
    others = {at for measure, family in families.items() if measure != main for at in family}
    if column is None:
        others -= {at for m in listed for at in families[m] if headings[at] in cells}
    names = headings if main in listed else headings | families[main]
    return {at: name for at, name in names.items() if at not in others}, main


def _same(measure: str, column: str) -> bool:
    return column.casefold() in (measure.casefold(), unit_of(measure))


def _by_measure(table: Columns, headings: dict[int, str], column: str | None) -> Families:
    if table.measures:
        pairs = {at: (name, table.measures[at]) for at, name in headings.items()}
    else:
        names = list(headings.values())
        if not any(split_measure(name)[1] for name in names[:_PROBED] + names[-_PROBED:]):
            return {}
        pairs = {at: split_measure(name) for at, name in headings.items()}
    families: Families = defaultdict(dict)
    for at, (sample, measure) in pairs.items():
        families[measure][at] = sample
    in_families = Counter(name for family in families.values() for name in set(family.values()))
    # A heading that names no sample, such as Detection Pval, belongs to the column before it.
    shared = {
        measure: family
        for measure, family in families.items()
        if any(name and in_families[name] > 1 for name in family.values())
        or (column is not None and _same(measure, column))
    }
    for measure, family in families.items():
        if len(family) > 1 and not any(family.values()) and "" in families:
            before = {
                at: max((p for p in range(at - 8, at) if p in families[""]), default=at)
                for at in family
            }
            shared |= {"": families[""], measure: {at: headings[p] for at, p in before.items()}}
    return shared


def _without_conditions(table: Columns, families: Families, main: str) -> Families:
    """Where a word has two meanings, the values must show that it is a measure."""
    kept = dict(families)
    for measure in families.keys() - {main}:
        if _TWO_MEANINGS & {measure.lower(), main.lower()}:
            places = {name: at for at, name in families[main].items()}
            pairs = ([at, places[name]] for at, name in families[measure].items() if name in places)
            numbers = table.numbers(pair) if (pair := next(pairs, None)) else None
            if numbers is None or not (
                len({*map(value_kind, numbers.T)}) > 1 or is_rescaling(numbers)
            ):
                del kept[measure]
    return kept if len(kept) > 1 else {}


def _by_values(table: Columns, headings: dict[int, str]) -> Families:
    """Families under words that are not known as measures, the main one first.

    P1_tumour and P1_normal are named like that too, so their numbers must differ in kind.
    """
    for families in chain(_by_affix(headings), _by_place(headings)):
        firsts = {affix: list(family)[:3] for affix, family in families.items()}
        numbers = iter(table.numbers([at for own in firsts.values() for at in own]).T)
        kinds = {affix: {value_kind(next(numbers)) for _ in own} for affix, own in firsts.items()}
        if all(len(own) == 1 for own in kinds.values()):
            ranks = {affix: _KINDS.index(own.pop()) for affix, own in kinds.items()}
            first, second, *_ = order = sorted(ranks, key=ranks.__getitem__)
            # Logarithms may or may not reach below zero, so that difference shows nothing.
            if ranks[first] != ranks[second] and (ranks[first], ranks[second]) != (1, 2):
                return {affix: families[affix] for affix in order}
    return {}


def _by_affix(headings: dict[int, str]) -> Iterator[Families]:
    """The same names, each under several first or last words."""
    names = set(headings.values())
    for pattern in _AFFIXES:
        families: Families = defaultdict(dict)
        split = {at: pattern.fullmatch(name) for at, name in headings.items()}
        stems = {found["sample"] for found in split.values() if found} & names
        for at, found in split.items():
            if headings[at] in stems:
                families[""][at] = headings[at]
            elif found:
                families[found["affix"]][at] = found["sample"]
        families = {affix: family for affix, family in families.items() if len(family) > 1}
        samples = {frozenset(family.values()) for family in families.values()}
        if 1 < len(families) <= _MOST_FAMILIES and len(samples) == 1:
            yield families


def _by_place(headings: dict[int, str]) -> Iterator[Families]:
    """Two columns for each sample, adjacent or in two blocks, whose names start or end alike."""
    places, half = list(headings), len(headings) // 2
    if half < 2 or len(places) % 2:
        return
    for one, other in ((places[:half], places[half:]), (places[::2], places[1::2])):
        for way in (1, -1):
            names = [[headings[at][::way] for at in own] for own in (one, other)]
            shared = sum(takewhile(bool, map(eq, names[0][0], names[1][0], strict=False)))
            ends = [own[0][shared:] for own in names]
            stems = [name.removesuffix(ends[0]) for name in names[0]]
            if shared and all(
                [stem + end for stem in stems] == own for end, own in zip(ends, names, strict=True)
            ):
                samples = [stem[::way].strip(_SEPARATORS) for stem in stems]
                words = [end[::way].strip(_SEPARATORS) for end in ends] if any(ends) else ["1", "2"]
                if len(set(samples)) == half and words[0] != words[1]:
                    yield {
                        w: dict(zip(own, samples, strict=True))
                        for w, own in zip(words, (one, other), strict=True)
                    }
