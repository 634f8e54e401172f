"""Settling the unit of what was read: as declared, as the format says, or from the values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bigexpr import journal
from bigexpr.errors import InputError
from bigexpr.inputs import unit_inference as inference
from bigexpr.inputs.unit_inference import Evidence
from bigexpr.store.part import Part
from bigexpr.store.sources import source_of
from bigexpr.store.unit import RANKS, Unit


def settle_units(
    parts: Sequence[Part], declared: Sequence[str | None], in_doubt: Unit | None, may_differ: bool
) -> list[Unit | None]:
    """Each part's unit. Where they may differ, that of some may stay unknown: ranks need none."""
    # One --unit for all is meant for the new files, and leaves a store among them as it is.
    for_all = len(parts) > 1 and len(set(declared)) == 1
    units = [
        _shown(part, in_doubt) if text is None else _checked(text, part, for_all)
        for part, text in zip(parts, declared, strict=True)
    ]
    known = list(dict.fromkeys(filter(None, units)))
    # Anything could pass for `normalized`, so it is no guide while there is another way.
    others = [other for other in known if other.is_sequencing or not may_differ]
    for at, part in enumerate(parts):
        units[at] = units[at] or _assumed(part, others, in_doubt)
        if units[at] is None and not (known and may_differ):
            raise inference.in_doubt(_evidence(part), part.name)
    if not may_differ:
        one_unit({unit: part.name for unit, part in zip(units, parts, strict=True) if unit})
    return units


def common_unit(parts: Sequence[Part], units: Sequence[Unit | None]) -> Unit:
    """The unit in which the parts meet: theirs, its base, or else ranks."""
    known = list(filter(None, units))
    if not known:
        raise inference.in_doubt(_evidence(parts[0]), parts[0].name)
    if len(known) < len(parts) or len({unit.base for unit in known}) > 1:
        return RANKS
    if _logged_and_not(parts, known):
        return RANKS
    return known[0] if len(set(known)) == 1 else Unit(known[0].base)


def one_unit(holders: Mapping[Unit, str]) -> Unit:
    """The only key. Each value names an input that has that unit."""
    (unit, first), *others = holders.items()
    for other, name in others:
        raise InputError(
            f"{first} holds {unit} and {name} holds {other}. Only inputs of one unit can be "
            "stored together. Convert each by itself: train and compare take them side by side."
        )
    return unit


def _logged_and_not(parts: Sequence[Part], units: Sequence[Unit]) -> bool:
    """Arrays are all `normalized`, but intensities and their logarithms are on no one scale."""
    if len(parts) == 1 or units[0].is_sequencing:
        return False
    return len({_evidence(part).highest > 2 * inference.HIGHEST_LOG for part in parts}) > 1


def _shown(part: Part, in_doubt: Unit | None) -> Unit | None:
    """The unit that the part records, or that its values leave no doubt of."""
    if part.unit is not None:
        if part.may_be_stale:
            inference.require_possible(part.unit, _evidence(part), part.name)
        return part.unit
    evidence = _evidence(part)
    unit = inference.evident_unit(evidence)
    # `normalized` only means that nothing showed, which in a few genes means little.
    if unit is None or (not unit.is_sequencing and _assumable(in_doubt, evidence)):
        return None
    journal.note(f"The unit of {part.name} is {unit}, judged by its values.")
    return unit


def _assumed(part: Part, others: Sequence[Unit], in_doubt: Unit | None) -> Unit | None:
    evidence = _evidence(part)
    offers = [
        (_named_unit(part), "as its column names say"),
        (_counted_unit(part), "as its summary rows show"),
        *((unit, "like the other inputs") for unit in others),
        (in_doubt, "as in training"),
    ]
    for unit, why in offers:
        if unit and inference.may_be(unit, evidence):
            # Whatever the values are, a model of ranks will rank them.
            unit = Unit("normalized") if unit == RANKS else unit
            journal.note(f"The unit of {part.name} is taken to be {unit}, {why}.")
            return unit
    return None


def _assumable(unit: Unit | None, evidence: Evidence) -> bool:
    return unit is not None and unit.is_sequencing and inference.may_be(unit, evidence)


def _evidence(part: Part) -> Evidence:
    source = source_of(part.values)
    values = source.read(inference.probed_samples(source.shape[1]))
    if part.findings is None:
        return Evidence.of(values)
    return Evidence.of(values, part.findings.lowest, part.findings.highest)


def _named_unit(part: Part) -> Unit | None:
    for name, pattern in (("fpkm", "[fr]pkm"), ("tpm", "tpm"), ("cpm", "cpm")):
        word = re.compile(rf"(?<![a-z]){pattern}(?![a-z])", re.IGNORECASE)
        if all(map(word.search, part.samples.index)):
            return Unit(name)
    return None


def _counted_unit(part: Part) -> Unit | None:
    left_out = part.findings.left_out if part.findings else ()
    return Unit("counts") if any(name.endswith(b"ambiguous") for name in left_out) else None


def _checked(declared: str, part: Part, for_all: bool) -> Unit:
    unit = Unit.parse(declared)
    if part.unit is not None and part.unit.name == unit.name and "+" not in declared:
        unit = part.unit
    if part.unit is not None and part.findings is None and (part.unit == unit or for_all):
        return part.unit
    evidence = _evidence(part)
    if unit.is_log and "+" not in declared and evidence.lowest < 0 and evidence.has_floor:
        unit = replace(unit, pseudocount=evidence.pseudocount)
        journal.note(f"The unit of {part.name} is {unit}, judged by its lowest value.")
    inference.require_possible(unit, evidence, part.name)
    if part.unit not in (None, unit):
        journal.warn(f"{part.name} says that it holds {part.unit}; --unit makes it {unit}.")
    return unit
