"""What a matrix's numbers are, where they leave no doubt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bigexpr.store.unit import LOGARITHMS, Unit

_PROBED_SAMPLES = 12
_PROBED_VALUES = 100_000
HIGHEST_LOG = 32
_FLOOR_SHARE = 0.02
FEW_GENES, _TELLING_GENES, MANY_GENES, WHOLE_ARRAY = 100, 200, 1000, 5000
_MOST_READS = 5e8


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
    def of(cls, values: np.ndarray, lowest: float = np.inf, highest: float = -np.inf) -> Evidence:
        lowest = float(np.fmin.reduce(values, axis=None, initial=lowest))
        highest = float(np.fmax.reduce(values, axis=None, initial=highest))
        samples = probed_samples(len(values))
        samples = samples[(np.abs(values[samples]) > 0).any(axis=1)]
        return cls(values[samples].astype(np.float64), lowest, highest)

    @property
    def n_genes(self) -> int:
        return self.values.shape[1]

    @property
    def range(self) -> str:
        return f"{self.lowest:.6g} to {self.highest:.6g}"

    @cached_property
    def above_floor(self) -> np.ndarray:
        values = self.values[self.values > min(self.lowest, 0)]
        return values[:: len(values) // _PROBED_VALUES + 1]

    @cached_property
    def print_error(self) -> float:
        """How far a value may be from the true one, by the decimals that it was printed to."""
        values, slack = self.above_floor[:2000], 2e-6
        decimals = next(
            (d for d in range(1, 6) if (abs(values.round(d) - values) < slack).all()), 6
        )
        return 0.5 * 10.0**-decimals + slack

    @cached_property
    def has_floor(self) -> bool:
        """Whether samples repeat their lowest value, as genes without reads make them do."""
        floors = np.fmin.reduce(self.values, axis=1, keepdims=True)
        repeats = (self.values == floors).sum(axis=1)
        often = repeats >= max(_FLOOR_SHARE * self.n_genes, 3)
        return self.lowest == 0 or 2 * often.sum() >= len(often)

    @cached_property
    def shares_floor(self) -> bool:
        """Whether the lowest value is common in most samples, and so stands for nothing."""
        repeats = (self.values <= self.lowest + 2 * self.print_error).sum(axis=1)
        return bool(np.median(repeats) >= 3)

    def logged(self, logarithm: str, base: str) -> Unit:
        """The unit, with the pseudocount that a lowest value below zero gives."""
        unit = Unit(f"{logarithm}-{base}")
        return self.with_floor(unit) if self.lowest < 0 else unit

    def with_floor(self, unit: Unit) -> Unit:
        """`unit` with the roundest pseudocount of which the lowest value is the logarithm."""
        added = 2 ** min(self.lowest * unit.bits, 64)
        rounded = (float(f"{added:.{digits}g}") for digits in range(1, 5))
        # At two decimals, a logarithm is rounded by this much.
        return Unit(
            unit.name, next(r for r in rounded if abs(r - added) <= 0.0035 * unit.bits * added)
        )

    def linear(self, unit: Unit) -> np.ndarray:
        if not unit.is_log:
            return self.values
        return np.exp2((self.values * unit.bits).clip(max=500)) - unit.pseudocount

    def totals(self, unit: Unit) -> np.ndarray:
        return np.nansum(self.linear(unit), axis=1)


def evident_unit(evidence: Evidence) -> Unit | None:
    if not evidence.values.size:
        return None
    values, small = evidence.above_floor, evidence.highest <= HIGHEST_LOG
    if small and (unit := _evident_logarithm(evidence)):
        return unit
    counts = Unit("counts")
    if evidence.lowest == 0 and share_whole(values) > 0.5 and not are_intensities(evidence, counts):
        return Unit("coverage") if _is_coverage(evidence) else counts
    if evidence.lowest >= 0 and (name := _per_million(evidence.values)):
        return Unit(name)
    # Positive values on a linear scale may be intensities, or filtered counts.
    logged = small and share_whole(values) < 1
    return (
        Unit("normalized") if not evidence.has_floor and (logged or evidence.lowest < 0) else None
    )


def _evident_logarithm(evidence: Evidence) -> Unit | None:
    for logarithm, bits in LOGARITHMS.items():
        if evidence.highest * bits > HIGHEST_LOG + 8:
            break
        counts = evidence.logged(logarithm, "counts")
        n_telling, whole = whole_once_undone(evidence, counts)
        # Each further base is a further chance of a coincidence.
        if n_telling * whole >= (3 if bits == 1 else 8) and whole > 0.4:
            return Unit("normalized") if are_intensities(evidence, counts) else counts
        # The floor is above zero where edgeR's prior count is over one in a million.
        floors = [evidence.with_floor(counts)] * (evidence.lowest > 0 and evidence.shares_floor)
        for unit in (counts, *floors):
            if name := _per_million(evidence.linear(unit)):
                return Unit(f"{logarithm}-{name}", unit.pseudocount)
    return None


def share_whole(values: np.ndarray) -> float:
    return float(np.mean(values == np.rint(values))) if len(values) else 0.0


def whole_once_undone(evidence: Evidence, unit: Unit) -> tuple[int, float]:
    """How many values could show it, and the share that are the logarithm of a whole number."""
    logs = evidence.above_floor
    shifted = np.exp2(logs[logs != np.rint(logs)] * unit.bits)
    tolerance = shifted * np.log(2) * unit.bits * evidence.print_error
    counts = shifted - unit.pseudocount
    # Where rounding hides a tenth of a count, any value would pass.
    hits = (abs(counts - np.rint(counts)) <= tolerance)[(tolerance < 0.05) & (counts > 0.5)]
    return len(hits), float(hits.mean()) if len(hits) else 0.0


def are_intensities(evidence: Evidence, unit: Unit) -> bool:
    """Whether whole numbers are an old array's: no silent genes, and every sample as bright."""
    if evidence.n_genes < _TELLING_GENES:
        return False
    values = evidence.linear(unit)
    values = values[:, ~np.isnan(values).any(axis=0)]
    if not (values >= 0.5).any():
        return False
    means, zeros = values.mean(axis=0), values < 0.5
    # The busiest genes have far more reads than a scanner has room for.
    if np.median(values.max(axis=1)) > 1000 * np.median(values[~zeros]):
        return False
    if len(values) < 3:
        return unit.is_log and evidence.n_genes >= MANY_GENES and bool(zeros.mean() < 0.001)
    if np.log(values.sum(axis=1).clip(1)).std() > 0.15 or zeros.mean() > 0.1:
        return False
    logs = np.log1p(values.clip(0))
    if logs.mean(axis=0).var() < logs.var() / 2:  # On an array, each probe has its own level.
        return False
    if zeros.mean() > 0.002:  # A gene without reads in one sample has few in the others.
        return bool(np.median(means[zeros.any(axis=0)]) > 10)
    # Counting makes the variance about as large as the mean, at least where the mean is small.
    ratios = (values.var(axis=0, ddof=1) / means.clip(1))[np.argsort(means)]
    tested = [ratios] if unit.is_log else [ratios, ratios[: len(ratios) // 50]]
    return not any(0.6 < np.median(own) < 1.8 for own in tested if len(own))


def _is_coverage(evidence: Evidence) -> bool:
    """Sums of bases are vast, and one read makes them as large as its length."""
    deep = np.median(evidence.totals(Unit("counts"))) > _MOST_READS
    values = evidence.above_floor
    return bool(deep and np.mean(values <= 10) < np.mean((values > 50) & (values <= 200)))


def sum_to_a_million(totals: np.ndarray) -> np.ndarray:
    return abs(totals - 1e6) < 5e3


def _per_million(values: np.ndarray) -> str | None:
    """`cpm` for multiples of one read that sum to about a million; else `tpm`, if exactly."""
    totals = np.nansum(values, axis=1)
    if not 6e5 < np.median(totals) < 1.6e6:
        return None
    exact = np.mean(sum_to_a_million(totals)) >= 0.9
    steps = np.unique(values[0][values[0] > 1e-4])
    # The rounded logarithm of the pseudocount leaves a trace where there was nothing.
    steps = steps[int(len(steps) > 1 and steps[0] < 0.1 * steps[1]) :][:10]
    read = steps[-1] / len(steps)
    evenly = (abs(steps / read - np.arange(1, len(steps) + 1)) < 0.25).all()
    # Rounding to a few decimals makes even steps too.
    counted = evenly and abs(np.log10(read) - np.rint(np.log10(read))) > 0.01
    if counted and len(steps) > (2 if exact else 9):  # TMM's factors move the sums.
        return "cpm"
    return "tpm" if exact else None
