"""The gene filter and TMM, fitted over chunks and frozen for new samples."""

from dataclasses import dataclass, replace

import numpy as np

from bigexpr import journal
from bigexpr.cohort.health import usable_positions
from bigexpr.errors import InputError
from bigexpr.steps import tmm
from bigexpr.steps.expression_filter import GeneFilter, require_sequencing
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import linear_genes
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
    quantile: float = 0.75,
    min_expression: float = 0.2,
    always_kept: np.ndarray | None = None,
) -> NormalizationFit:
    """Filter the genes, then fit TMM to those kept. Genes at `always_kept` skip the filter.

    The filter's pass also finds the samples that cannot be used, which are left out.
    """
    require_sequencing(matrix.unit, "TMM")
    gene_filter = GeneFilter(quantile, min_expression)
    with journal.stage("filter"):
        tally = gene_filter.tally(matrix)
        usable = usable_positions(matrix, tally.health)
        if len(usable) < matrix.n_samples:
            matrix = matrix.take_samples(usable)
            tally = gene_filter.tally(matrix)
        kept = gene_filter.passes(tally, matrix.unit)
        if always_kept is not None:
            kept[always_kept] = True
    journal.changed(
        "sample",
        matrix.samples.index[tally.health[:, 0] > 0],
        "with missing values, which the filter and TMM pass over",
    )
    gene_filter.require_some(kept, matrix.unit)
    with journal.stage("tmm"):
        return fit_tmm(matrix, kept)


def fit_tmm(matrix: Matrix, kept: np.ndarray | None = None) -> NormalizationFit:
    """TMM on all genes, or on those of the mask `kept`, which spares a copy of the matrix."""
    require_sequencing(matrix.unit, "TMM")
    kept = np.ones(matrix.n_genes, bool) if kept is None else kept
    unit, genes = matrix.unit, np.flatnonzero(kept)
    sizes, quartiles = _library_depths(matrix, genes)
    chosen = _choose_reference(matrix, genes, sizes, quartiles)
    frozen = Normalization(
        one_sample(matrix, chosen, genes), 1.0, float(np.median(sizes)), unit.base
    )
    blocks = matrix.map_blocks(_factors, genes, unit, frozen, description="TMM factors")
    raw = np.concatenate(list(blocks))
    # Sorted, so that the order of the samples cannot move the last bit.
    frozen = replace(frozen, centre=float(np.exp(np.sort(np.log(raw)).mean())))
    return NormalizationFit(matrix, frozen, kept, sizes, raw / frozen.centre, quartiles, chosen)


def one_sample(matrix: Matrix, position: int, genes: np.ndarray) -> np.ndarray:
    """A sample's values for these genes on the linear scale, with 0 where they are missing."""
    values = matrix.take_samples(np.array([position])).load().values.T
    return np.nan_to_num(linear_genes(values, genes, matrix.unit)[0])


def _choose_reference(
    matrix: Matrix, genes: np.ndarray, sizes: np.ndarray, quartiles: np.ndarray
) -> int:
    candidates = np.flatnonzero(sizes > 0)
    shares = quartiles[candidates] / sizes[candidates]
    if len(shares) and np.median(shares) > 0:
        return int(candidates[np.argmin(np.abs(shares - shares.mean()))])
    blocks = matrix.map_blocks(_root_sums, genes, matrix.unit, description="Choosing a reference")
    return int(np.argmax(np.concatenate(list(blocks))))


def _library_depths(matrix: Matrix, genes: np.ndarray) -> np.ndarray:
    """Sizes and upper quartiles. As in edgeR, genes that are zero in all samples do not count."""
    depths, expressed = matrix.reduce_blocks(
        _depths, _join_depths, genes, matrix.unit, description="Choosing a reference"
    )
    if not expressed.any():
        raise InputError(f"Every gene that was kept is zero. Check the unit ({matrix.unit}).")
    return depths if expressed.all() else _library_depths(matrix, genes[expressed])


def _depths(block: np.ndarray, genes: np.ndarray, unit: Unit) -> tuple[np.ndarray, np.ndarray]:
    counts = linear_genes(block, genes, unit)
    return np.stack([tmm.library_sizes(counts), tmm.upper_quartiles(counts)]), (counts > 0).any(0)


def _join_depths(first: tuple, second: tuple) -> tuple[np.ndarray, np.ndarray]:
    return np.hstack([first[0], second[0]]), first[1] | second[1]


def _root_sums(block: np.ndarray, genes: np.ndarray, unit: Unit) -> np.ndarray:
    return np.nansum(np.sqrt(linear_genes(block, genes, unit)), axis=1, dtype=float)


def _factors(block: np.ndarray, genes: np.ndarray, unit: Unit, frozen: Normalization) -> np.ndarray:
    return frozen.factors(linear_genes(block, genes, unit), unit)[1]


def normalized_matrix(matrix: Matrix, fit: NormalizationFit, scale: str = "log2-cpm") -> Matrix:
    """The kept genes of the samples that `fit` was fitted to. `counts` are at the median depth."""
    genes = np.flatnonzero(fit.kept)
    return matrix.map_values(
        _rescale_block,
        genes,
        matrix.unit,
        scale,
        fit.frozen.depth,
        per_sample=fit.library_sizes * fit.factors,
        genes=matrix.genes.iloc[genes],
        unit=Unit(matrix.unit.base if scale == "counts" else scale),
        dtype=np.float32,
    )


def _rescale_block(
    block: np.ndarray, sizes: np.ndarray, genes: np.ndarray, unit: Unit, scale: str, depth: float
) -> np.ndarray:
    return rescale(linear_genes(block, genes, unit), sizes, scale, depth)


def rescale(counts: np.ndarray, sizes: np.ndarray, scale: str, depth: float) -> np.ndarray:
    """Linear (sample, gene) values over their effective library `sizes`, on one of `SCALES`."""
    target = depth if scale == "counts" else 1e6
    multipliers = np.divide(target, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    scaled = counts * multipliers.astype(np.float32)[:, None]
    if scale == "log2-cpm":
        scaled += 1
        np.log2(scaled, out=scaled)
    return scaled
