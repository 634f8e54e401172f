"""Which ids in a sheet or a list stand for which samples."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from itertools import product

from bigexpr import journal
from bigexpr.errors import counted
from bigexpr.inputs.barcodes import barcode_donor, barcode_prefixes

_PUNCTUATION = re.compile(r"[\W_]")
_WORD = re.compile(r"[^\W_]+")
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")
_MOST_WORDS = 40
_ACCESSION = re.compile(r"GSM\d{4}|[SED]R[RXS]\d{5}|SAM[NED]A?\d{5}|[0-9a-f]{8}(-[0-9a-f]{4}){3}")


class Route(Enum):
    EXACT = "by name"
    SPELLING = "once case, punctuation and R's X are set aside"
    BARCODE = "by the start of the barcode"
    DONOR = "by the patient in the barcode"
    INSIDE = "as part of a longer name, or without leading zeros"


@dataclass(frozen=True, slots=True)
class Match:
    ids: tuple[str, ...]
    route: Route


def match_samples(names: Iterable[str], ids: Iterable[str]) -> dict[str, Match]:
    """For each sample name that has any, the ids that stand for it, by the closest route."""
    wanted, offered = dict.fromkeys(names), dict.fromkeys(filter(None, ids))
    matches = {name: Match((name,), Route.EXACT) for name in wanted if name in offered}
    if len(matches) < len(wanted):
        left = [name for name in wanted if name not in matches]
        matches |= _by_spelling(left, [id_ for id_ in offered if id_ not in matches])
        matches |= _by_barcode([name for name in left if name not in matches], offered)
    return matches


def match_loosely(
    names: Iterable[str], ids: Iterable[str], matches: dict[str, Match]
) -> dict[str, Match]:
    """`matches`, and the names and ids left over of which one holds the other, as file names do.

    Only whole words count, so `S1` is never `S10`, and only pairs that have no rival.
    """
    used = {id_ for match in matches.values() for id_ in match.ids}
    wanted = _by_words(name for name in set(names) if name not in matches)
    offered = _by_words(id_ for id_ in set(ids) if id_ not in used)
    pairs = _held(wanted, offered) | {(name, id_) for id_, name in _held(offered, wanted)}
    n_names, n_ids = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    sole = sorted(pair for pair in pairs if n_names[pair[0]] == n_ids[pair[1]] == 1)
    # A few among many are chance.
    if 2 * len(sole) < min(len(wanted), len(offered)):
        return matches
    return matches | {name: Match((id_,), Route.INSIDE) for name, id_ in sole}


def _by_words(names: Iterable[str]) -> dict[tuple[str, ...], list[str]]:
    groups: dict[tuple[str, ...], list[str]] = {}
    for name in names:
        if words := _WORD.findall(_LEADING_ZEROS.sub("", name.casefold())):
            groups.setdefault(tuple(words[-_MOST_WORDS:]), []).append(name)
    return groups


def _held(
    outer: dict[tuple[str, ...], list[str]], inner: dict[tuple[str, ...], list[str]]
) -> set[tuple[str, str]]:
    """Each outer name with the inner ones that it holds, but for those inside a longer one."""
    pairs: set[tuple[str, str]] = set()
    lengths = sorted(set(map(len, inner)), reverse=True)
    for words, names in outer.items():
        found: list[tuple[int, int]] = []
        for start, end in ((at, at + n) for n in lengths for at in range(len(words) - n + 1)):
            if words[start:end] in inner and not any(a <= start and end <= b for a, b in found):
                found.append((start, end))
                pairs.update(product(names, inner[words[start:end]]))
    return pairs


def is_accession(name: str) -> bool:
    """Whether an archive gave this name, which then means one sample in every study."""
    return bool(_ACCESSION.search(name) or barcode_donor(name))


def say_routes(matches: dict[str, Match], source: str) -> None:
    """Tell the user of every match that was not exact."""
    for route in list(Route)[1:]:
        if names := [name for name, match in matches.items() if match.route is route]:
            journal.note(
                f"{counted(len(names), 'sample')} matched to {source} {route.value}, "
                f"as {names[0]!r} to {matches[names[0]].ids[0]!r}."
            )


def _by_spelling(names: list[str], ids: list[str]) -> dict[str, Match]:
    spelled_ids = _unique_spellings(ids)
    return {
        name: Match((spelled_ids[key],), Route.SPELLING)
        for key, name in _unique_spellings(names).items()
        if key in spelled_ids
    }


def _unique_spellings(names: list[str]) -> dict[str, str]:
    groups: dict[str, list[str]] = {}
    for name in names:
        key = _PUNCTUATION.sub(".", name).casefold()
        if name.startswith("X") and not key[1:2].isalpha():
            key = key[1:]
        groups.setdefault(key, []).append(name)
    return {key: group[0] for key, group in groups.items() if len(group) == 1}


def _by_barcode(names: list[str], ids: Iterable[str]) -> dict[str, Match]:
    whole: dict[str, list[str]] = {}
    starting: dict[str, list[str]] = {}
    for id_ in ids if names else ():
        if prefixes := barcode_prefixes(id_):
            whole.setdefault(prefixes[-1], []).append(id_)
            for prefix in prefixes:
                starting.setdefault(prefix, []).append(id_)
    matches = {}
    for name in names if whole else ():
        prefixes = barcode_prefixes(name)
        if prefixes and prefixes[-1] in starting:
            matches[name] = Match(tuple(starting[prefixes[-1]]), Route.BARCODE)
        elif shorter := next((p for p in reversed(prefixes) if p in whole), None):
            route = Route.DONOR if shorter == prefixes[0] else Route.BARCODE
            matches[name] = Match(tuple(whole[shorter]), route)
    return matches
