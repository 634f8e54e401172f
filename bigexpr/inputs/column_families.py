"""Tables in which each sample has several columns, such as its counts and its FPKM."""

import re
from collections import Counter, defaultdict

from bigexpr.errors import InputError, suggest
from bigexpr.formats.grid import Columns
from bigexpr.formats.measures import main_measure, split_measure, unit_of
from bigexpr.inputs.resemblance import value_kind

_PROBED, _MOST_FAMILIES = 40, 8
_AFFIXES = (
    re.compile(r"(?P<sample>.+)[\s._:-]+(?P<affix>[^\W_]+)"),
    re.compile(r"(?P<affix>[^\W_]+)[\s._:-]+(?P<sample>.+)"),
)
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


def _by_values(table: Columns, headings: dict[int, str]) -> Families:
    """Families under words that are not known as measures, the main one first.

    P1_tumour and P1_normal are named like that too, so their numbers must differ in kind.
    """
    names = set(headings.values())
    for pattern in _AFFIXES:
        families: Families = defaultdict(dict)
        split = {at: pattern.fullmatch(name) for at, name in headings.items()}
        stems = {found["sample"] for found in split.values() if found} & names
        for at, found in split.items():
            if found and headings[at] not in stems:
                families[found["affix"]][at] = found["sample"]
            elif headings[at] in stems:
                families[""][at] = headings[at]
        families = {affix: family for affix, family in families.items() if len(family) > 1}
        samples = {frozenset(family.values()) for family in families.values()}
        if not 1 < len(families) <= _MOST_FAMILIES or len(samples) > 1:
            continue
        firsts = {affix: list(family)[:3] for affix, family in families.items()}
        kinds = {a: set(map(value_kind, table.numbers(ats).T)) for a, ats in firsts.items()}
        if all(len(own) == 1 for own in kinds.values()):
            ranks = {affix: _KINDS.index(own.pop()) for affix, own in kinds.items()}
            first, second, *_ = order = sorted(ranks, key=ranks.__getitem__)
            # Logarithms may or may not reach below zero, so that difference shows nothing.
            if ranks[first] != ranks[second] and (ranks[first], ranks[second]) != (1, 2):
                return {affix: families[affix] for affix in order}
    return {}
