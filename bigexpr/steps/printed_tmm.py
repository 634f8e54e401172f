"""The scaling that Kesling (2019) printed under the name TMM, for reproducing that study only."""

from dataclasses import dataclass

import numpy as np

from bigexpr.steps.normalization import NormalizationFit, one_sample
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import linear_genes
from bigexpr.store.unit import Unit

PRINTED_CAUTION = (
    "kesling2019 is for reproducing that study only. Its scaling is not TMM: it corrects for "
    "composition in the wrong direction, and not at all for depth."
)


@dataclass(frozen=True)
class PrintedTMM:
    reference: np.ndarray

    @classmethod
    def of(cls, fit: NormalizationFit) -> "PrintedTMM":
        """The reference is the sample nearest the median upper quartile, not the mean."""
        candidates = np.flatnonzero(fit.library_sizes > 0)
        shares = fit.upper_quartiles[candidates] / fit.library_sizes[candidates]
        chosen = candidates[np.argmin(np.abs(shares - np.median(shares)))]
        return cls(one_sample(fit.matrix, int(chosen), np.flatnonzero(fit.kept)))

    def factors(self, counts: np.ndarray) -> np.ndarray:
        """(sample,) what to divide (sample, kept gene) counts by."""
        reference = self.reference.astype(float)
        return np.array([_factor(row.astype(float), reference) for row in counts])

    def cohort_factors(self, fit: NormalizationFit) -> np.ndarray:
        matrix, genes = fit.matrix, np.flatnonzero(fit.kept)
        blocks = matrix.map_blocks(self._block_factors, genes, matrix.unit, description="Scaling")
        return np.concatenate(list(blocks))

    def scaled_matrix(self, fit: NormalizationFit) -> Matrix:
        matrix, genes = fit.matrix, np.flatnonzero(fit.kept)
        return matrix.map_values(
            self._scale_block,
            genes,
            matrix.unit,
            genes=matrix.genes.iloc[genes],
            unit=Unit(matrix.unit.base),
            dtype=np.float32,
        )

    def _block_factors(self, block: np.ndarray, genes: np.ndarray, unit: Unit) -> np.ndarray:
        return self.factors(linear_genes(block, genes, unit))

    def _scale_block(self, block: np.ndarray, genes: np.ndarray, unit: Unit) -> np.ndarray:
        counts = linear_genes(block, genes, unit)
        return divide(counts, self.factors(counts))


def divide(counts: np.ndarray, factors: np.ndarray) -> np.ndarray:
    return counts / factors.astype(np.float32)[:, None]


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
