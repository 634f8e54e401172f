"""Keeping a new array at the overall level, and on the scale, of the training arrays."""

from dataclasses import dataclass, replace

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.steps.step import Block, FrozenStep, Step, Stepped, group_moments

# Both limits lie this many deviations out, so that a sample like the training ones meets neither.
_DEVIATIONS = 5
LEAST_STRETCH = 1.3  # natural logarithms have 1/1.44 of the spread of those to base 2


@dataclass(frozen=True, eq=False)
class Levelled(FrozenStep):
    """A sample's offset is the mean of its values less the genes' training `means`.

    Within `tolerance` it stays, so that ordinary samples get R's answer. A sample's spread is its
    deviation across genes over what training would give for the same genes.
    """

    means: np.ndarray
    deviations: np.ndarray
    tolerance: float
    least_spread: float
    most_spread: float

    needs_many_genes = True

    def apply(self, block: Block) -> Block:
        offsets = self.offsets(block.values)
        offsets[~(np.abs(offsets) > self.tolerance)] = 0
        if not offsets.any():
            return block
        return replace(block, values=block.values - offsets.astype(np.float32)[:, None])

    def offsets(self, values: np.ndarray) -> np.ndarray:
        return _seen_means(values - self.means)

    def spreads(self, values: np.ndarray) -> np.ndarray:
        """NaN where under two genes were seen."""
        found = _variances(values)
        means = self.means + 0 * values
        expected = _variances(means) + _seen_means(self.deviations**2 + 0 * values)
        seen = np.isfinite(values).sum(axis=1)
        return np.sqrt(found / np.where((seen > 1) & (expected > 0), expected, np.nan))

    def in_words(self) -> str:
        return (
            "Take the values as they stand. Only if their mean differs from that of the same "
            f"genes' `training_mean` by over {self.tolerance:.6g}, subtract that difference."
        )

    def columns(self) -> dict[str, np.ndarray]:
        return {"training_mean": self.means}


@dataclass(frozen=True)
class Level(Step):
    """For `normalized` values. It changes no training sample."""

    def fit(self, cohort: Cohort) -> Stepped:
        if cohort.matrix.unit.name != "normalized":
            return Stepped(cohort)
        moments = group_moments(cohort)
        seen = np.where(moments.counts.any(axis=0), 0, np.nan)
        pooled = np.array([moments.pooled_means() + seen, moments.pooled_deviations()], np.float32)
        loose = Levelled(pooled[0], pooled[1], np.inf, 0.0, np.inf)
        blocks = cohort.matrix.map_blocks(_measure, loose, description="Measuring levels")
        offsets, spreads = np.concatenate(list(blocks), axis=1)
        logs = np.log(spreads[spreads > 0]) if (spreads > 0).any() else np.zeros(1)
        stretch = max(_reach(logs - logs.mean()), np.log(LEAST_STRETCH))
        least, most = np.exp([logs.mean() - stretch, logs.mean() + stretch]).astype(np.float32)
        tolerance = float(np.float32(_reach(offsets)))
        limits = {"least_spread": float(least), "most_spread": float(most)}
        return Stepped(cohort, replace(loose, tolerance=tolerance, **limits))  # type: ignore[arg-type]


def _measure(values: np.ndarray, levelled: Levelled) -> np.ndarray:
    values = values.astype(np.float32, copy=False)
    return np.stack([levelled.offsets(values), levelled.spreads(values)])


def _reach(gaps: np.ndarray) -> float:
    return float(max(_DEVIATIONS * np.sqrt(np.mean(gaps**2)), 1.001 * np.abs(gaps).max()))


def _seen_means(values: np.ndarray) -> np.ndarray:
    means = values.mean(axis=1, dtype=float)
    for row in np.flatnonzero(np.isnan(means)):
        seen = values[row, ~np.isnan(values[row])]
        means[row] = seen.mean(dtype=float) if len(seen) else np.nan
    return means


def _variances(values: np.ndarray) -> np.ndarray:
    return _seen_means(np.square(values - _seen_means(values).astype(np.float32)[:, None]))


@dataclass(frozen=True, eq=False)
class Rebased(FrozenStep):
    """Another platform's values moved onto training's scale, as `calibrate` found it."""

    stretch: float
    offsets: np.ndarray

    def apply(self, block: Block) -> Block:
        return replace(block, values=block.values * np.float32(self.stretch) + self.offsets)

    def in_words(self) -> str:
        return f"Multiply each value by {self.stretch!r}, and add the gene's `offset`."

    def columns(self) -> dict[str, np.ndarray]:
        return {"offset": self.offsets}
