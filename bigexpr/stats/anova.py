"""The one-way F test of every gene, from per-class moments that add up over chunks of samples."""

from dataclasses import dataclass

import numpy as np

from bigexpr.compiled import kernel
from bigexpr.store.matrix import Matrix


@dataclass(frozen=True)
class ClassMoments:
    """Each is (class, gene), over the values that are not missing. An empty class has mean 0."""

    counts: np.ndarray
    means: np.ndarray
    squares: np.ndarray  # summed squared deviations from the class's mean

    def __add__(self, other: ClassMoments) -> ClassMoments:
        counts = self.counts + other.counts
        gap = other.means - self.means
        step = gap * (other.counts / np.maximum(counts, 1))
        squares = self.squares + other.squares + gap * step * self.counts
        return ClassMoments(counts, self.means + step, squares)

    def pooled_means(self) -> np.ndarray:
        """(gene,) over all classes."""
        return (self.counts * self.means).sum(axis=0) / np.maximum(self.counts.sum(axis=0), 1)

    def pooled_deviations(self) -> np.ndarray:
        """(gene,) over all classes, with divisor n."""
        squares = self.squares + self.counts * (self.means - self.pooled_means()) ** 2
        return np.sqrt(squares.sum(axis=0) / np.maximum(self.counts.sum(axis=0), 1))

    def f_statistics(self) -> np.ndarray:
        """NaN for a constant gene, and where there is one class or one sample in each."""
        # Measured from a class's own mean, a constant gene's differences are exactly zero.
        origin = np.take_along_axis(self.means, self.counts.argmax(axis=0)[None], axis=0)
        offsets = self.means - origin
        between_df, within_df = self._degrees_of_freedom()
        with np.errstate(divide="ignore", invalid="ignore"):
            offsets -= (self.counts * offsets).sum(axis=0) / self.counts.sum(axis=0)
            between = (self.counts * offsets**2).sum(axis=0) / between_df
            return between / (self.squares.sum(axis=0) / within_df)

    def p_values(self) -> np.ndarray:
        """Assuming equal variances; NaN where the F statistic is."""
        from scipy.special import fdtrc

        return fdtrc(*self._degrees_of_freedom(), self.f_statistics())

    def _degrees_of_freedom(self) -> tuple[np.ndarray, np.ndarray]:
        classes = (self.counts > 0).sum(axis=0)
        return classes - 1, self.counts.sum(axis=0) - classes


def class_moments(
    features: np.ndarray,
    codes: np.ndarray,
    n_classes: int,
    copies: np.ndarray | None = None,
    into: ClassMoments | None = None,
) -> ClassMoments:
    """Of (sample, gene) values. A sample counts `copies` times, or not at all if its code is -1.

    The samples are added to `into`, in place, if that is given.
    """
    weights = (codes >= 0) * (1.0 if copies is None else copies.astype(float))
    total = into or ClassMoments(*np.zeros((3, n_classes, features.shape[1])))
    running = total.counts, total.means, total.squares
    _accumulate(np.ascontiguousarray(features), codes.astype(np.int64), weights, *running)
    return total


def matrix_moments(matrix: Matrix, codes: np.ndarray) -> ClassMoments:
    """`class_moments` of the values as they are, in one pass over the chunks."""
    return matrix.reduce_blocks(
        class_moments,
        ClassMoments.__add__,
        int(codes.max()) + 1,
        per_sample=codes,
        adds_into=True,
        description="Testing genes",
    )


@kernel
def _accumulate(
    features: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Welford's update, which unlike a sum of squares loses nothing to a large mean."""
    for sample in np.flatnonzero(weights):
        code, copies = codes[sample], weights[sample]
        row, count, mean, square = features[sample], counts[code], means[code], squares[code]
        for gene in range(len(row)):
            present = not np.isnan(row[gene])
            weight = copies if present else 0.0
            gap = row[gene] - mean[gene] if present else 0.0
            before = count[gene]
            step = gap * (weight / max(before + weight, 1.0))
            count[gene] = before + weight
            mean[gene] += step
            square[gene] += gap * step * before
