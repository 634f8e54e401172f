"""Settling the unit of what was read: as declared, as the format says, or from the values."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from bigexpr import journal
from bigexpr.errors import InputError, examples
from bigexpr.inputs import unit_checks as checks
from bigexpr.inputs import unit_inference as inference
from bigexpr.inputs.unit_inference import Evidence
from bigexpr.inputs.unit_mixtures import require_one_scale
from bigexpr.store.part import Part
from bigexpr.store.scales import to_linear
from bigexpr.store.sources import source_of
from bigexpr.store.unit import RANKS, Unit

_FEWEST_CHECKED_GENES = 20
_SWAMPING_SHARE = 0.9


def settle_units(
    parts: Sequence[Part], declared: Sequence[str | None], in_doubt: Unit | None, may_differ: bool
) -> list[Unit | None]:
    """Each part's unit. Where they may differ, that of some may stay unknown: ranks need none."""
    # One --unit for all is meant for the new files, and leaves a store among them as it is.
    for_all = len(parts) > 1 and len(set(declared)) == 1
    evidence = list(map(_evidence, parts))
    units = []
    for part, seen, text in zip(parts, evidence, declared, strict=True):
        if not _was_checked(part) and (text or str(part.unit)) != "normalized":
            require_one_scale(part, seen)
        units.append(_checked(text, part, seen, for_all) if text else _shown(part, seen, in_doubt))
    known = list(dict.fromkeys(filter(None, units)))
    # Anything could pass for `normalized`, so it is no guide while there is another way.
    others = [other for other in known if other.is_sequencing or not may_differ]
    for at, (part, seen) in enumerate(zip(parts, evidence, strict=True)):
        units[at] = unit = units[at] or _assumed(part, seen, others, in_doubt)
        if unit is not None:
            _warn_of_swamped(part, seen, unit)
        elif not (known and may_differ):
            raise checks.in_doubt(seen, part.name)
    if not may_differ:
        one_unit({unit: part.name for unit, part in zip(units, parts, strict=True) if unit})
    return units


def common_unit(parts: Sequence[Part], units: Sequence[Unit | None]) -> Unit:
    """The unit in which the parts meet: theirs, its base, or else ranks."""
    known = list(filter(None, units))
    if not known:
        raise checks.in_doubt(_evidence(parts[0]), parts[0].name)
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


def _shown(part: Part, evidence: Evidence, in_doubt: Unit | None) -> Unit | None:
    """The unit that the part records, or that its values leave no doubt of."""
    if part.unit is not None:
        if part.may_be_stale or evidence.n_genes >= _FEWEST_CHECKED_GENES:
            checks.require_possible(part.unit, evidence, part.name, recorded=True)
        return part.unit
    unit = inference.evident_unit(evidence)
    # `normalized` only means that nothing showed, which in a few genes means little.
    if unit is None or (not unit.is_sequencing and _assumable(in_doubt, evidence)):
        return None
    journal.note(f"The unit of {part.name} is {unit}, judged by its values.")
    return unit


def _assumed(
    part: Part, evidence: Evidence, others: Sequence[Unit], in_doubt: Unit | None
) -> Unit | None:
    offers = [
        (_named_unit(part), "as its column names say"),
        (_counted_unit(part), "as its summary rows show"),
        *((unit, "like the other inputs") for unit in others),
        (in_doubt, "as in training"),
    ]
    for unit, why in offers:
        if unit and checks.may_be(unit, evidence):
            # Whatever the values are, a model of ranks will rank them.
            unit = Unit("normalized") if unit == RANKS else unit
            journal.note(f"The unit of {part.name} is taken to be {unit}, {why}.")
            return unit
    return None


def _assumable(unit: Unit | None, evidence: Evidence) -> bool:
    return unit is not None and unit.is_sequencing and checks.may_be(unit, evidence)


def _evidence(part: Part) -> Evidence:
    source = source_of(part.values)
    probed = inference.probed_samples(source.shape[1])
    # A store's unit was checked when it was made. Its first chunks show any later change.
    values = source.read(np.arange(len(probed)) if _was_checked(part) else probed)
    if part.findings is None:
        return Evidence.of(values)
    return Evidence.of(values, part.findings.lowest, part.findings.highest)


def _was_checked(part: Part) -> bool:
    return part.unit is not None and part.findings is None and not part.may_be_stale


def _named_unit(part: Part) -> Unit | None:
    for name, pattern in (("fpkm", "[fr]pkm"), ("tpm", "tpm"), ("cpm", "cpm")):
        word = re.compile(rf"(?<![a-z]){pattern}(?![a-z])", re.IGNORECASE)
        if all(map(word.search, part.samples.index)):
            return Unit(name)
    return None


def _counted_unit(part: Part) -> Unit | None:
    left_out = part.findings.left_out if part.findings else ()
    return Unit("counts") if any(name.endswith(b"ambiguous") for name in left_out) else None


def _checked(declared: str, part: Part, evidence: Evidence, for_all: bool) -> Unit:
    unit = Unit.parse(declared)
    if part.unit is not None and part.unit.name == unit.name and "+" not in declared:
        unit = part.unit
    if part.unit is not None and part.findings is None and (part.unit == unit or for_all):
        return part.unit
    if unit.is_log and "+" not in declared and unit != part.unit and evidence.values.size:
        unit = _with_pseudocount(unit, evidence, part.name)
    checks.require_possible(unit, evidence, part.name)
    if part.unit not in (None, unit):
        journal.warn(f"{part.name} says that it holds {part.unit}; --unit makes it {unit}.")
    elif reason := checks.suspicion(unit, evidence):
        journal.warn(f"The values of {part.name} are taken as {unit}, but {reason}. Check --unit.")
    return unit


def _with_pseudocount(unit: Unit, evidence: Evidence, name: str) -> Unit:
    """The pseudocount of 1 is only a default, which the lowest values may overrule."""
    evident = inference.evident_unit(evidence)
    if evident is not None and evident.is_log and evident.bits == unit.bits:
        added = evident.pseudocount
    elif evidence.lowest >= 0:
        return unit
    else:
        # voom's zeros differ with each sample's depth, and filtered genes may have none.
        added = evidence.with_floor(unit).pseudocount if evidence.shares_floor else 0
    unit = Unit(unit.name, added)
    if added != 1:
        journal.note(f"The unit of {name} is {unit}, judged by its lowest values.")
    return unit


def _warn_of_swamped(part: Part, evidence: Evidence, unit: Unit) -> None:
    """Name the samples whose library is nearly all one value, as a slip of the keys makes it."""
    if (
        not (unit.is_sequencing and evidence.values.size)
        or evidence.n_genes < _FEWEST_CHECKED_GENES
    ):
        return
    peak = to_linear(np.array([evidence.highest]), unit)[0]
    if peak <= _SWAMPING_SHARE * np.median(evidence.totals(unit)):
        return
    blocks = part.with_unit(unit).map_blocks(_swamping_genes, unit, description="Checking values")
    genes = np.concatenate(list(blocks))
    if len(swamped := np.flatnonzero(genes >= 0)):
        journal.warn(
            f"In {examples(part.samples.index[swamped])} of {part.name}, one value is nearly all "
            f"of the library (that of {examples(part.genes.index[genes[swamped]].unique())}), "
            "which upsets normalising. Correct it, or leave the sample out."
        )


def _swamping_genes(block: np.ndarray, unit: Unit) -> np.ndarray:
    linear = np.nan_to_num(to_linear(block.astype(np.float64), unit))
    swamped = linear.max(axis=1) > _SWAMPING_SHARE * linear.sum(axis=1)
    return np.where(swamped, linear.argmax(axis=1), -1)
