"""The scaling that Kesling (2019) printed under the name TMM, for reproducing that study only."""

from dataclasses import dataclass

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.errors import InputError
from bigexpr.steps.normalization import NormalizationFit, fit_tmm, one_sample
from bigexpr.steps.scaling import Scaled
from bigexpr.steps.step import Block, Step, Stepped, applied
from bigexpr.store.scales import linear_genes, to_linear
from bigexpr.store.unit import Unit


@dataclass(frozen=True, eq=False)
class PrintedScaled(Scaled):
    reference: np.ndarray

    held = "one sample's values, as the printed scaling's reference"
    caution = (
        "kesling2019 is for reproducing that study only. Its scaling is not TMM: it corrects for "
        "composition in the wrong direction, and not at all for depth."
    )

    @classmethod
    def of(cls, fit: NormalizationFit) -> PrintedScaled:
        """The reference is the sample nearest the median upper quartile, not the mean."""
        candidates = np.flatnonzero(fit.library_sizes > 0)
        shares = fit.upper_quartiles[candidates] / fit.library_sizes[candidates]
        chosen = candidates[np.argmin(np.abs(shares - np.median(shares)))]
        return cls(one_sample(fit.matrix, int(chosen), np.flatnonzero(fit.kept)))

    def apply(self, block: Block) -> Block:
        counts = to_linear(block.values, block.unit)
        divisors = self._factors(counts) if block.divisors is None else block.divisors
        return Block(counts / divisors.astype(np.float32)[:, None], Unit(block.unit.base))

    def divisors(self, fit: NormalizationFit) -> np.ndarray:
        shared = np.flatnonzero(fit.kept), fit.matrix.unit
        blocks = fit.matrix.map_blocks(self.of(fit)._block_factors, *shared, description="Scaling")
        return np.concatenate(list(blocks))

    def in_words(self) -> str:
        return (
            "Undo any logarithm, and divide by the factor that Kesling (2019) printed, against the "
            "`reference` column."
        )

    def columns(self) -> dict[str, np.ndarray]:
        return {"reference": self.reference}

    def _block_factors(self, block: np.ndarray, genes: np.ndarray, unit: Unit) -> np.ndarray:
        return self._factors(linear_genes(block, genes, unit))

    def _factors(self, counts: np.ndarray) -> np.ndarray:
        reference = self.reference.astype(float)
        return np.array([_factor(row.astype(float), reference) for row in counts])


@dataclass(frozen=True)
class PrintedTmm(Step):
    def fit(self, cohort: Cohort) -> Stepped:
        unit = cohort.matrix.unit
        if not unit.is_sequencing:
            raise InputError("--recipe kesling2019 is for RNA-seq. Use --recipe lasso.")
        frozen = PrintedScaled.of(fit_tmm(cohort.matrix))
        method = "Counts were scaled as printed by Kesling (2019), which is not TMM."
        return Stepped(applied(frozen, cohort, Unit(unit.base)), frozen, method)


def _factor(sample: np.ndarray, reference: np.ndarray) -> float:
    shared = (sample > 0) & (reference > 0)
    if not shared.any():
        return 1.0
    y, r = sample[shared], reference[shared]
    y_share, r_share = y / np.nansum(sample), r / reference.sum()
    m, a = np.log2(r_share / y_share), np.log2(r_share * y_share) / 2
    (m_low, m_high), (a_low, a_high) = np.quantile(m, [0.3, 0.7]), np.quantile(a, [0.05, 0.95])
    survives = (m >= m_low) & (m <= m_high) & (a >= a_low) & (a <= a_high)
    if survives.sum() < 2:
        return 1.0
    y, r = y[survives], r[survives]
    variances = 1 / y - 1 / y.sum() + 1 / r - 1 / r.sum()
    return float(2 ** np.average(m[survives], weights=variances))
