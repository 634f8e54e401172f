"""The gene filter and TMM, fitted over chunks and frozen for new samples."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bigexpr import journal
from bigexpr.errors import InputError, suggest
from bigexpr.steps import tmm
from bigexpr.steps.expression_filter import GeneFilter, require_sequencing
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import linear_genes, to_linear
from bigexpr.store.unit import Unit

SCALES = ("log2-cpm", "cpm", "counts")


@dataclass(frozen=True)
class Normalization:
    """All that TMM needs for a new sample.

    Attributes:
        reference: (kept gene,) the reference sample on the linear scale.
        centre: the geometric mean of the training samples' raw factors.
        depth: their median library size.
        base_unit: their unit, without any logarithm.
    """

    reference: np.ndarray
    centre: float
    depth: float
    base_unit: str

    def factors(self, counts: np.ndarray, unit: Unit) -> tuple[np.ndarray, np.ndarray]:
        """Library sizes and factors for (sample, kept gene) values on the linear scale."""
        sizes = tmm.library_sizes(counts)
        reference_size = tmm.library_sizes(self.reference[None])[0]
        depth = 0.0 if unit.base == self.base_unit else self.depth
        raw = tmm.raw_factors(counts, sizes, self.reference, reference_size, depth)
        return sizes, raw / self.centre


@dataclass(frozen=True)
class NormalizationFit:
    """`matrix` holds the samples that could be used; per-sample arrays follow it."""

    matrix: Matrix
    frozen: Normalization
    kept: np.ndarray
    library_sizes: np.ndarray
    factors: np.ndarray
    upper_quartiles: np.ndarray
    reference_sample: int


def fit_normalization(
    matrix: Matrix,
    quantile: float = GeneFilter.quantile,
    min_expression: float = GeneFilter.min_expression,
    always_kept: np.ndarray | None = None,
) -> NormalizationFit:
    """Filter the genes, then fit TMM to those kept. Genes at `always_kept` skip the filter.

    The filter's pass also finds the samples that cannot be used, which are left out.
    """
    require_sequencing(matrix.unit, "TMM")
    gene_filter = GeneFilter(quantile, min_expression)
    with journal.stage("filter"):
        usable, kept = gene_filter.sift(matrix)
    if always_kept is not None:
        kept[always_kept] = True
    gene_filter.require_some(kept, matrix.unit)
    with journal.stage("tmm"):
        return fit_tmm(matrix.take_samples(usable), kept)


def fit_tmm(matrix: Matrix, kept: np.ndarray | None = None) -> NormalizationFit:
    """TMM on all genes, or on those of the mask `kept`."""
    require_sequencing(matrix.unit, "TMM")
    kept = np.ones(matrix.n_genes, bool) if kept is None else kept
    genes = np.flatnonzero(kept)
    counts = linear_matrix(matrix, genes)
    sizes, quartiles = _library_depths(counts)
    chosen = _choose_reference(counts, sizes, quartiles)
    reference = one_sample(matrix, chosen, genes)
    frozen = Normalization(reference, 1.0, float(np.median(sizes)), counts.unit.base)
    raw = counts.map_samples(_factors, counts.unit, frozen, description="TMM factors")
    # Sorted, so that the order of the samples cannot move the last bit.
    frozen = replace(frozen, centre=float(np.exp(np.sort(np.log(raw)).mean())))
    return NormalizationFit(matrix, frozen, kept, sizes, raw / frozen.centre, quartiles, chosen)


def linear_matrix(matrix: Matrix, genes: np.ndarray) -> Matrix:
    """The genes at these rising positions, as float32 on the linear scale."""
    is_so = not matrix.unit.is_log and matrix.values.dtype == np.float32
    if is_so and len(genes) == matrix.n_genes:
        return matrix
    return _mapped(matrix, genes, Unit(matrix.unit.base), _linear)


def one_sample(matrix: Matrix, position: int, genes: np.ndarray) -> np.ndarray:
    """A sample's values for these genes on the linear scale, with 0 where they are missing."""
    values = matrix.take_samples(np.array([position])).load().values.T
    return np.nan_to_num(linear_genes(values, genes, matrix.unit)[0])


def _choose_reference(counts: Matrix, sizes: np.ndarray, quartiles: np.ndarray) -> int:
    candidates = np.flatnonzero(sizes > 0)
    shares = quartiles[candidates] / sizes[candidates]
    if len(shares) and np.median(shares) > 0:
        return int(candidates[np.argmin(np.abs(shares - shares.mean()))])
    return int(np.argmax(counts.map_samples(_root_sums, description="Choosing a reference")))


def _library_depths(counts: Matrix) -> np.ndarray:
    """Sizes and upper quartiles. As in edgeR, genes that are zero in all samples do not count."""
    depths, expressed = counts.reduce_blocks(_depths, _joined, description="Choosing a reference")
    if not expressed.any():
        raise InputError("Every gene that was kept is zero. Check the matrix and its unit.")
    return depths if expressed.all() else _library_depths(counts.take_genes(expressed))


def _depths(counts: np.ndarray) -> tuple:
    return np.stack([tmm.library_sizes(counts), tmm.upper_quartiles(counts)]), (counts > 0).any(0)


def _joined(first: tuple, second: tuple) -> tuple:
    return np.hstack([first[0], second[0]]), first[1] | second[1]


def _root_sums(counts: np.ndarray) -> np.ndarray:
    return np.nansum(np.sqrt(counts), axis=1, dtype=float)


def _factors(counts: np.ndarray, unit: Unit, frozen: Normalization) -> np.ndarray:
    return frozen.factors(counts, unit)[1]


def check_scale(scale: str, known: tuple[str, ...] = SCALES) -> None:
    if scale not in known:
        raise InputError(f"There is no scale {scale!r}. {suggest(scale, known)}")


def normalized_matrix(
    matrix: Matrix, fit: NormalizationFit, scale: str = "log2-cpm", overwrite: bool = False
) -> Matrix:
    """The kept genes of the samples that `fit` was fitted to. `counts` are at the median depth.

    `overwrite` is as in `Matrix.map_values`.
    """
    check_scale(scale)
    unit = Unit(matrix.unit.base if scale == "counts" else scale)
    kernel = partial(rescale_values, scale=scale, depth=fit.frozen.depth)
    genes, sizes = np.flatnonzero(fit.kept), (fit.library_sizes * fit.factors)[:, None]
    return _mapped(matrix, genes, unit, kernel, per_sample=sizes, overwrite=overwrite)


def _mapped(matrix: Matrix, genes: np.ndarray, unit: Unit, kernel: Callable, **more: Any) -> Matrix:
    new = {"genes": matrix.genes.iloc[genes], "unit": unit, "dtype": np.float32}
    return matrix.map_values(kernel, matrix.unit, columns=genes, **new, **more)


def _linear(values: np.ndarray, unit: Unit) -> np.ndarray:
    return to_linear(values.astype(np.float32, copy=False), unit)


def rescale_values(
    values: np.ndarray, sizes: np.ndarray, unit: Unit, scale: str, depth: float = 1e6
) -> np.ndarray:
    """Values in `unit` over the effective library `sizes`, which broadcast against them."""
    target = depth if scale == "counts" else 1e6
    multipliers = np.divide(target, sizes, out=np.zeros(sizes.shape), where=sizes != 0)
    scaled = _linear(values, unit) * multipliers.astype(np.float32)
    if scale == "log2-cpm":
        scaled += 1
        np.log2(scaled, out=scaled)
    return scaled


def rescale(counts: np.ndarray, sizes: np.ndarray, scale: str, depth: float) -> np.ndarray:
    """Linear (sample, gene) values over their effective library `sizes`, on one of `SCALES`."""
    return rescale_values(counts, sizes[:, None], Unit("counts"), scale, depth)
