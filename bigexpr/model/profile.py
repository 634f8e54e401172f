"""What the training samples looked like, to tell when a new one does not."""

from dataclasses import dataclass, replace

import numpy as np

from bigexpr.model.fingerprints import Fingerprints
from bigexpr.model.limits import PERCENTILES, local_limit
from bigexpr.model.marker_distance import marker_distances
from bigexpr.model.variation import Variation
from bigexpr.store.matrix import Matrix

_FORMAT_1_PERCENTILE = 99
_FEWEST_TO_SHIFT, _SHIFTED_PERCENTILE, _SHIFTED_SHARE = 5, 90, 0.9


@dataclass(frozen=True, eq=False)
class Profile:
    """The training samples in summary. Levels are log2 CPM, array values or ranks.

    Attributes:
        class_means: (group, gene).
        distance_percentiles: (101,) of the training samples, each held out with its donor or
            study; once calibrated, of that laboratory's samples.
        limit: None in format 1, which has its limit at the 99th percentile, and does not take
            away a sample's overall level.
        across_studies: whether the limit is from studies that were left out.
        variation: gives a second distance, which times `variation_scale` has the same limit.
        offsets: (gene,) how much higher a calibrated laboratory measures each; else None.
    """

    class_means: np.ndarray
    distance_percentiles: np.ndarray
    limit: float | None = None
    across_studies: bool = False
    variation: Variation | None = None
    variation_scale: float = 0.0
    offsets: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        levels: Matrix,
        groups: np.ndarray,
        studies: np.ndarray,
        donors: np.ndarray | None = None,
    ) -> tuple[Profile, Fingerprints]:
        """In two passes. Without `donors`, replicates would make the limit too tight."""
        from bigexpr.model.profiling import fit_profile

        return fit_profile(levels, groups, studies, donors)

    @property
    def distance_limit(self) -> float:
        if self.limit is None:
            return float(self.distance_percentiles[_FORMAT_1_PERCENTILE])
        return self.limit

    def distances(self, levels: np.ndarray) -> np.ndarray:
        """(sample,) from (sample, gene) levels, with NaN for the genes that a sample lacks."""
        if self.limit is None:
            return marker_distances(levels, self.class_means, level_counts=True)
        levels = levels.astype(np.float32, copy=False)
        if self.offsets is not None:
            levels = levels - self.offsets
        distances = marker_distances(levels, self.class_means)
        if self.variation is None:
            return distances
        left = self.variation.distances(levels.take(self.variation.genes, axis=1))
        return np.maximum(distances, self.variation_scale * left)

    def has_shifted(self, distances: np.ndarray) -> bool:
        """Whether most of a cohort's samples are further out than nine in ten of training's."""
        usual = self.distance_percentiles[_SHIFTED_PERCENTILE]
        if self.offsets is not None:  # then the percentiles are of a few samples
            usual = max(usual, _SHIFTED_SHARE * self.distance_limit)
        usual = min(usual, self.distance_limit)  # which leaves an odd training study aside
        return len(distances) >= _FEWEST_TO_SHIFT and bool((distances > usual).mean() > 0.5)

    def calibrated(self, levels: np.ndarray, groups: np.ndarray) -> Profile:
        """For the laboratory of these known samples, with its own gene levels and its own limit."""
        gaps = (levels - self.class_means[groups]).astype(np.float32)
        seen = ~np.isnan(gaps)
        n_seen = np.maximum(seen.sum(axis=1, keepdims=True), 1)
        gaps -= np.sum(gaps, axis=1, where=seen, keepdims=True) / n_seen
        gaps[~seen] = 0
        sums, counts = gaps.sum(axis=0), seen.sum(axis=0)
        offsets = (sums / np.maximum(counts, 1)).astype(np.float32)
        moved = replace(self, limit=self.distance_limit, offsets=offsets)

        others = np.where(counts > 1, (sums - gaps) / np.maximum(counts - 1, 1), np.nan)
        held_out = replace(moved, offsets=None).distances(levels - others)
        held_out = held_out[np.isfinite(held_out)]
        if not len(held_out):
            return moved
        limit = local_limit(
            float(np.median(held_out)),
            self.distance_limit,
            self.distance_percentiles,
            self.across_studies,
            all_groups=len(set(groups)) == len(self.class_means),
        )
        return replace(moved, limit=limit, distance_percentiles=np.quantile(held_out, PERCENTILES))
