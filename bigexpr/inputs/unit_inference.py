"""What a matrix's numbers are, where they leave no doubt."""

from dataclasses import dataclass

import numpy as np

from bigexpr.errors import InputError
from bigexpr.store.unit import Unit

_PROBED_SAMPLES = 12
_PROBED_VALUES = 100_000
HIGHEST_LOG = 32
_FLOOR_SHARE = 0.02
FEW_GENES, _MANY_GENES = 100, 1000


def probed_samples(n_samples: int) -> np.ndarray:
    """The samples that are looked at: evenly spaced, so that chunks play no part."""
    return np.unique(np.linspace(0, n_samples - 1, _PROBED_SAMPLES).round().astype(int))


@dataclass(frozen=True)
class Evidence:
    """Some samples' (sample, gene) values, and the range of all values."""

    values: np.ndarray
    lowest: float
    highest: float

    @classmethod
    def of(cls, values: np.ndarray, lowest: float = np.inf, highest: float = -np.inf) -> "Evidence":
        lowest = float(np.fmin.reduce(values, axis=None, initial=lowest))
        highest = float(np.fmax.reduce(values, axis=None, initial=highest))
        values = values[probed_samples(len(values))].astype(np.float64)
        return cls(values[(np.abs(values) > 0).any(axis=1)], lowest, highest)

    @property
    def range(self) -> str:
        return f"{self.lowest:.6g} to {self.highest:.6g}"

    @property
    def above_floor(self) -> np.ndarray:
        values = self.values[self.values > min(self.lowest, 0)]
        return values[:: len(values) // _PROBED_VALUES + 1]

    @property
    def pseudocount(self) -> float:
        """What was added before the logarithm, if the lowest value stands for nothing."""
        return float(f"{2**self.lowest:.3g}") if self.lowest < 0 else 1.0

    @property
    def has_floor(self) -> bool:
        """Whether samples repeat their lowest value, as genes without reads make them do."""
        floors = np.fmin.reduce(self.values, axis=1, keepdims=True)
        repeats = (self.values == floors).sum(axis=1)
        often = repeats >= max(_FLOOR_SHARE * self.values.shape[1], 3)
        return self.lowest == 0 or 2 * often.sum() >= len(often)


def check_declared(values: np.ndarray, unit: Unit) -> None:
    """Refuse (sample, gene) values that cannot have this unit. A few genes show too little."""
    if values.shape[1] >= FEW_GENES:
        require_possible(unit, Evidence.of(values), "the matrix")


def require_possible(unit: Unit, evidence: Evidence, name: str) -> None:
    if reason := _contradiction(unit, evidence):
        raise InputError(
            f"The values of {name} ({evidence.range}) cannot be {unit}: {reason}. "
            f"Pass {_likely_units(evidence)}."
        )


def evident_unit(evidence: Evidence) -> Unit | None:
    if not evidence.values.size:
        return None
    values, added = evidence.above_floor, evidence.pseudocount
    if evidence.highest <= HIGHEST_LOG:
        if _whole_once_undone(values, added):
            return Unit("log2-counts", added)
        if name := _per_million(np.exp2(evidence.values) - added):
            return Unit(f"log2-{name}", added)
    if evidence.lowest == 0 and _share_whole(values) > 0.5:
        return Unit("counts")
    if evidence.lowest >= 0 and (name := _per_million(evidence.values)):
        return Unit(name)
    # Positive values on a linear scale may be intensities, or filtered counts.
    logged = evidence.highest <= HIGHEST_LOG and _share_whole(values) < 1
    return (
        Unit("normalized") if not evidence.has_floor and (logged or evidence.lowest < 0) else None
    )


def _share_whole(values: np.ndarray) -> float:
    return float(np.mean(values == np.rint(values))) if len(values) else 0.0


def _whole_once_undone(logs: np.ndarray, added: float) -> bool:
    """Whether most values are the logarithm of a whole number, to the digits printed."""
    logs = logs[logs != np.rint(logs)]
    slack = 2e-6
    decimals = next((d for d in range(1, 6) if (abs(logs.round(d) - logs) < slack).all()), 6)
    shifted = np.exp2(logs)
    tolerance = shifted * np.log(2) * (0.5 * 10.0**-decimals + slack)
    counts = shifted - added
    # Where rounding hides a tenth of a count, any value would pass.
    telling = (tolerance < 0.05) & (counts > 0.5)
    hits = (abs(counts - np.rint(counts)) <= tolerance)[telling]
    return hits.sum() >= 3 and hits.mean() > 0.4


def _per_million(values: np.ndarray) -> str | None:
    """If samples sum to a million: `cpm` where their values are multiples of one read."""
    if np.mean(abs(np.nansum(values, axis=1) - 1e6) < 5e3) < 0.9:
        return None
    steps = np.unique(values[0][values[0] > 1e-4])[:10]
    read = steps[-1] / len(steps)
    evenly = len(steps) > 2 and (abs(steps / read - np.arange(1, len(steps) + 1)) < 0.25).all()
    # Rounding to a few decimals makes even steps too.
    return "cpm" if evenly and abs(np.log10(read) - np.rint(np.log10(read))) > 0.01 else "tpm"


def may_be(unit: Unit, evidence: Evidence) -> bool:
    """Whether values that do not settle their unit are consistent with this one."""
    if not unit.is_sequencing or not evidence.values.size:
        return True
    if _contradiction(unit, evidence) or unit.is_log != (evidence.highest <= HIGHEST_LOG):
        return False
    if unit.is_log and not evidence.has_floor and evidence.values.shape[1] > _MANY_GENES:
        return False
    values = evidence.above_floor
    linear = np.exp2(values) - unit.pseudocount if unit.is_log else values
    # Less than one read is rare in counts, and common in TPM and FPKM.
    return unit.base != "counts" or not len(linear) or float(np.mean(linear < 0.9)) < 0.1


def _contradiction(unit: Unit, evidence: Evidence) -> str | None:
    """Why the values cannot have this unit, if they cannot."""
    if not unit.is_sequencing or not evidence.values.size:
        return None
    if unit.is_log:
        if evidence.highest > 2 * HIGHEST_LOG:
            return "they are too large for logarithms"
        if 2**evidence.lowest < unit.pseudocount * 0.99:
            return f"none could be below log2({unit.pseudocount:g})"
        return None
    if evidence.lowest < 0:
        return "some are negative"
    if evidence.highest <= HIGHEST_LOG and _share_whole(evidence.above_floor) < 1:
        evident = evident_unit(evidence)
        mostly_whole = _share_whole(evidence.above_floor) > 0.5
        if (evident and evident.is_log) or (unit.name == "counts" and not mostly_whole):
            return "they look like logarithms"
    return None


def _likely_units(evidence: Evidence) -> str:
    if evident := evident_unit(evidence):
        return f"--unit {evident}"
    if evidence.highest > HIGHEST_LOG:
        linear = "--unit counts, fpkm, tpm or cpm, or " * (evidence.lowest >= 0)
        return f"{linear}--unit normalized to use them as they are"
    added = "" if evidence.lowest >= 0 else f"+{evidence.pseudocount:g}"
    return (
        f"--unit log2-counts{added}, log2-fpkm{added}, log2-tpm{added} or log2-cpm{added}, "
        "or --unit normalized to use them as they are"
    )


def in_doubt(evidence: Evidence, name: str) -> InputError:
    if not evidence.values.size:
        return InputError(f"The samples of {name} hold only zeros or missing values. Pass --unit.")
    return InputError(
        f"The values of {name} ({evidence.range}) do not show their unit. "
        f"Pass {_likely_units(evidence)}."
    )
