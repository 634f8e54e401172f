"""`export`: a matrix, raw or normalised, streamed into another tool's format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.formats.writers.source import Source
from bigexpr.inputs.annotation import gene_symbols
from bigexpr.steps import normalization
from bigexpr.store.matrix import Matrix, band_bytes, with_progress
from bigexpr.store.scales import to_linear
from bigexpr.store.unit import Unit

SCALES = ("raw", "linear", *normalization.SCALES)


@dataclass(frozen=True)
class Exported:
    genes: pd.DataFrame
    samples: pd.DataFrame
    unit: str
    normalized: bool


def export(
    matrix: Matrix,
    write: Callable[[Source], None],
    scale: str,
    quantile: float,
    min_expression: float,
    symbols: bool,
) -> Exported:
    fit, whole = None, matrix
    if scale in normalization.SCALES:
        fit = normalization.fit_normalization(matrix, quantile, min_expression)
        journal.changed("gene", matrix.genes.index[~fit.kept], "left out by the filter")
        whole = normalization.normalized_matrix(fit.matrix, fit, scale)
    elif scale == "linear" and matrix.unit.is_log:
        new = {"genes": matrix.genes, "unit": Unit(matrix.unit.base), "dtype": matrix.values.dtype}
        whole = matrix.map_values(to_linear, matrix.unit, columns=np.arange(matrix.n_genes), **new)
    labels = {"gene": whole.genes.index.tolist()}
    if symbols:
        labels["symbol"] = gene_symbols(whole.genes).tolist()
    gene_bands = partial(_gene_bands, whole)
    blocks = partial(whole.map_blocks, np.asarray, description="Writing")
    unit, dtype = str(whole.unit), whole.values.dtype
    with journal.stage("write"):
        write(Source(whole.genes, whole.samples, labels, unit, dtype, gene_bands, blocks))
    samples = _with_ids(whole.samples, "sample")
    if fit is not None:
        samples = samples.assign(library_size=fit.library_sizes, factor=fit.factors)
    return Exported(_with_ids(whole.genes, "gene"), samples, unit, fit is not None)


def _gene_bands(matrix: Matrix) -> Iterator[np.ndarray]:
    """(gene, sample) values, in bands that fit in memory."""
    if matrix.in_memory:
        yield matrix.values
        return
    chunk = matrix.source.gene_chunk
    most = max(band_bytes() // (matrix.n_samples * matrix.values.dtype.itemsize), 1)
    height = most // chunk * chunk or most  # Whole chunks, so that few are read twice.
    bands = np.split(np.arange(matrix.n_genes), range(height, matrix.n_genes, height))
    for band in with_progress(bands, len(bands), "Writing"):
        yield _read_band(matrix.take_genes(band))


def _read_band(band: Matrix) -> np.ndarray:
    with journal.muted():
        return band.load().values


def _with_ids(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The ids as a first column. One of that name from a sheet becomes `name.1`."""
    return table.rename(columns={name: f"{name}.1"}).rename_axis(name).reset_index()
