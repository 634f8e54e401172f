"""Whether values fit a unit, be it declared, recorded or assumed."""

import numpy as np

from bigexpr.errors import InputError
from bigexpr.inputs.unit_inference import (
    FEW_GENES,
    HIGHEST_LOG,
    MANY_GENES,
    WHOLE_ARRAY,
    Evidence,
    are_intensities,
    evident_unit,
    share_whole,
    sum_to_a_million,
    whole_once_undone,
)
from bigexpr.store.unit import Unit

_TRANSCRIPTOME = 10_000


def check_declared(values: np.ndarray, unit: Unit) -> None:
    """Refuse (sample, gene) values that cannot have this unit. A few genes show too little."""
    if values.shape[1] >= FEW_GENES:
        require_possible(unit, Evidence.of(values), "the matrix")


def require_possible(unit: Unit, evidence: Evidence, name: str, recorded: bool = False) -> None:
    if reason := _contradiction(unit, evidence):
        changed = " They may have been changed since that unit was recorded." * recorded
        raise InputError(
            f"The values of {name} ({evidence.range}) cannot be {unit}: {reason}.{changed} "
            f"Pass {_likely_units(evidence)}."
        )


def may_be(unit: Unit, evidence: Evidence) -> bool:
    """Whether values that do not settle their unit are consistent with this one."""
    if not unit.is_sequencing or not evidence.values.size:
        return True
    if _contradiction(unit, evidence) or unit.is_log != (evidence.highest <= HIGHEST_LOG):
        return False
    if suspicion(unit, evidence) or (unit.base == "counts" and are_intensities(evidence, unit)):
        return False
    values, many = evidence.above_floor, evidence.n_genes > MANY_GENES
    linear = np.exp2(values * unit.bits) - unit.pseudocount if unit.is_log else values
    if not len(linear):
        return True
    # Unless they were filtered, some of many genes have no reads; every probe has some signal.
    if many and not evidence.has_floor and (unit.is_log or _is_flat(evidence)):
        return False
    if unit.base != "counts":
        return not many or float(np.quantile(linear, 0.05)) < 3
    n_telling, whole = (
        whole_once_undone(evidence, unit) if unit.is_log else (len(values), share_whole(values))
    )
    if n_telling >= 10 and whole < 0.4 and not _were_counted(evidence):
        return False
    # Less than one read is rare in counts, and common in TPM and FPKM.
    return float(np.mean(linear < 0.9)) < 0.1


def _were_counted(evidence: Evidence) -> bool:
    """Whether fractions are rescaled counts: many genes have no read, or the same few."""
    row = evidence.values[0]
    _, repeats = np.unique(row[~np.isnan(row)], return_counts=True)
    tied = repeats[1:].max(initial=0) >= max(0.01 * len(row), 3)
    return bool(repeats[0] >= (0.03 if tied else 0.1) * len(row) and repeats[0] > 1)


def suspicion(unit: Unit, evidence: Evidence) -> str | None:
    """Why the values are unlike this unit, though they could have it."""
    if not evidence.values.size or evidence.n_genes < FEW_GENES:
        return None
    if not unit.is_sequencing:
        evident = evident_unit(evidence) if evidence.n_genes >= MANY_GENES else None
        raw = evident is not None and evident.is_sequencing and not evident.is_log
        return f"they look like {evident}, which need normalising" if raw else None
    if unit.is_log and unit.bits == 1 and evidence.n_genes >= _TRANSCRIPTOME:
        if unit.base == "counts":
            low = evidence.highest < 16 and whole_once_undone(evidence, unit)[1] < 0.4
        else:
            as_ln = evidence.totals(evidence.logged("ln", unit.base))
            low = np.median(evidence.totals(unit)) < 2e5 and np.median(as_ln) < 2e6
        if low:
            return f"they are too small for so many genes, like ln-{unit.base} or log10-{unit.base}"
    if unit.is_log and evidence.n_genes >= WHOLE_ARRAY and _is_saturated(evidence, unit):
        return "no gene stands far above the rest, as on an array (normalized)"
    return None


def _is_saturated(evidence: Evidence, unit: Unit) -> bool:
    """A scanner's ceiling tells an array from sequencing even where its floor is zero."""
    if (evident := evident_unit(evidence)) and evident.is_sequencing:
        return False
    rows = (row[row > 0] for row in evidence.linear(unit))
    leads = [row.max() / np.quantile(row, 0.99) for row in rows if len(row)]
    # Libraries' top genes lead by 6 times or more, and only a few vast ones make FPKM sum so high.
    bright = unit.base != "counts" and np.median(evidence.totals(unit)) > 1.5e6
    return bool(leads and np.median(leads) < (14 if bright else 6))


def in_doubt(evidence: Evidence, name: str) -> InputError:
    if not evidence.values.size:
        return InputError(f"The samples of {name} hold only zeros or missing values. Pass --unit.")
    return InputError(
        f"The values of {name} ({evidence.range}) do not show their unit. "
        f"Pass {_likely_units(evidence)}."
    )


def _is_flat(evidence: Evidence) -> bool:
    """Whether no gene towers over the others, as some do in any library."""
    peaks = np.fmax.reduce(evidence.values, axis=1)
    return bool(np.median(peaks) < 500 * np.median(evidence.above_floor))


def _contradiction(unit: Unit, evidence: Evidence) -> str | None:
    """Why the values cannot have this unit, if they cannot."""
    if not evidence.values.size or unit.name == "normalized":
        return None
    if not unit.is_sequencing:
        return None if 0 <= evidence.lowest <= evidence.highest <= 1 else "ranks run from 0 to 1"
    if unit.is_log:
        if evidence.highest * unit.bits > 2 * HIGHEST_LOG:
            return "they are too large for logarithms"
        if 2 ** (evidence.lowest * unit.bits) < unit.pseudocount * (1 - 0.01 * unit.bits):
            return f"none could be below {unit.name.partition('-')[0]}({unit.pseudocount:g})"
    elif evidence.lowest < 0:
        return "some are negative"
    evident = evident_unit(evidence)
    whole = share_whole(evidence.above_floor)
    if not unit.is_log and evidence.highest <= HIGHEST_LOG and whole < 1:
        unlikely = whole <= 0.5 and (unit.name == "counts" or evidence.n_genes >= MANY_GENES)
        if unlikely or (evident and evident.is_log):
            return "they look like logarithms"
    if evident is None or not evident.is_sequencing:
        return None
    if unit.is_log and evident.is_log and unit.bits != evident.bits:
        return "their logarithm has another base"
    if unit.is_log and not evident.is_log and evident.base != "counts":
        return "they sum to a million as they are"
    totals = evidence.totals(evident)
    if unit.base == "counts" and evident.base in ("tpm", "cpm") and sum_to_a_million(totals).all():
        return "each sample sums to a million"
    if unit.base in ("tpm", "cpm") and evident.base == "counts" and np.median(totals) > 3e6:
        return "they are whole numbers that sum to far more than a million"
    return None


def _likely_units(evidence: Evidence) -> str:
    evident = evident_unit(evidence)
    if evident and (evident.is_sequencing or evidence.highest > HIGHEST_LOG):
        return f"--unit {evident}"
    if evident:
        return "--unit normalized, or a logged unit such as log2-cpm"
    if evidence.highest > HIGHEST_LOG:
        linear = "--unit counts, fpkm, tpm or cpm, or " * (evidence.lowest >= 0)
        return f"{linear}--unit normalized to use them as they are"
    return (
        "--unit log2-counts, log2-fpkm, log2-tpm or log2-cpm (or the same with ln- or log10-), "
        "or --unit normalized to use them as they are"
    )
