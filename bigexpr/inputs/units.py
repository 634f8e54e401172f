"""Settling the unit of what was read: as declared, as the format says, or from the values."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bigexpr import journal
from bigexpr.errors import InputError
from bigexpr.inputs import unit_inference as inference
from bigexpr.inputs.unit_inference import Evidence
from bigexpr.store.part import Part
from bigexpr.store.sources import source_of
from bigexpr.store.unit import Unit


def settle_unit(parts: Sequence[Part], declared: str | None, in_doubt: Unit | None) -> Unit:
    """The one unit of all the parts."""
    if declared is not None:
        units = {part.name: _checked(declared, part, alone=len(parts) == 1) for part in parts}
        return _agreed(units)
    units = {part.name: part.unit for part in parts if part.unit is not None}
    for part in parts:
        if part.unit is not None and part.may_be_stale:
            inference.require_possible(part.unit, _evidence(part), part.name)
    doubtful = []
    for part in (part for part in parts if part.unit is None):
        evidence = _evidence(part)
        unit = inference.evident_unit(evidence)
        # `normalized` only means that nothing showed, which in a few genes means little.
        if unit is None or (not unit.is_sequencing and _assumable(in_doubt, evidence)):
            doubtful.append((part, evidence))
        else:
            journal.note(f"The unit of {part.name} is {unit}, judged by its values.")
            units[part.name] = unit
    for part, evidence in doubtful:
        offers = [
            (_named_unit(part), "as its column names say"),
            (_counted_unit(part), "as its summary rows show"),
            (next(iter(units.values()), None), "like the other inputs"),
            (in_doubt, "as in training"),
        ]
        usable = [(unit, why) for unit, why in offers if unit and inference.may_be(unit, evidence)]
        if not usable:
            raise inference.in_doubt(evidence, part.name)
        units[part.name], why = usable[0]
        journal.note(f"The unit of {part.name} is taken to be {usable[0][0]}, {why}.")
    return _agreed(units)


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


def _checked(declared: str, part: Part, alone: bool) -> Unit:
    unit = Unit.parse(declared)
    if part.unit is not None and part.unit.name == unit.name and "+" not in declared:
        unit = part.unit
    if part.unit is not None and part.findings is None and (part.unit == unit or not alone):
        return part.unit
    evidence = _evidence(part)
    if unit.is_log and "+" not in declared and evidence.lowest < 0 and evidence.has_floor:
        unit = replace(unit, pseudocount=evidence.pseudocount)
        journal.note(f"The unit of {part.name} is {unit}, judged by its lowest value.")
    inference.require_possible(unit, evidence, part.name)
    if part.unit not in (None, unit):
        journal.warn(f"{part.name} says that it holds {part.unit}; --unit makes it {unit}.")
    return unit


def _agreed(units: dict[str, Unit]) -> Unit:
    (first, unit), *others = units.items()
    for name, other in others:
        if other != unit:
            raise InputError(
                f"{first} holds {unit} and {name} holds {other}. "
                "Only inputs of one unit can be joined."
            )
    return unit
