"""`export`: a matrix, raw or normalised, streamed into another tool's format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, suggest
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


def check_scale(scale: str) -> None:
    if scale not in SCALES:
        raise InputError(f"There is no scale {scale!r}. {suggest(scale, SCALES)}")


def export(
    matrix: Matrix,
    write: Callable[[Source], None],
    scale: str,
    quantile: float,
    min_expression: float,
    symbols: bool,
) -> Exported:
    fit = None
    if scale in normalization.SCALES:
        fit = normalization.fit_normalization(matrix, quantile, min_expression)
        matrix = fit.matrix
    kept = np.ones(matrix.n_genes, dtype=bool) if fit is None else fit.kept
    rescale = partial(_rescaled, scale=scale, fit=fit)
    whole = rescale(matrix, kept)
    labels = {"gene": whole.genes.index.tolist()}
    if symbols:
        labels["symbol"] = gene_symbols(whole.genes).tolist()

    def gene_bands() -> Iterator[np.ndarray]:
        # Bands of a lazy `whole` would each read and normalise every gene anew.
        return iter([whole.values]) if whole.in_memory else _gene_bands(matrix, kept, rescale)

    blocks = partial(whole.map_blocks, np.asarray, description="Writing")
    unit, dtype = str(whole.unit), whole.values.dtype
    with journal.stage("write"):
        write(Source(whole.genes, whole.samples, labels, unit, dtype, gene_bands, blocks))
    journal.changed("gene", matrix.genes.index[~kept], "left out by the filter")
    samples = _with_ids(whole.samples, "sample")
    if fit is not None:
        samples = samples.assign(library_size=fit.library_sizes, factor=fit.factors)
    return Exported(_with_ids(whole.genes, "gene"), samples, unit, fit is not None)


def _rescaled(
    matrix: Matrix, kept: np.ndarray, scale: str, fit: normalization.NormalizationFit | None
) -> Matrix:
    """The `kept` genes on the scale asked for. `matrix` may hold only some of the genes."""
    if fit is not None:
        return normalization.normalized_matrix(matrix, replace(fit, kept=kept), scale)
    if scale == "raw" or not matrix.unit.is_log:
        return matrix
    unit, dtype = Unit(matrix.unit.base), matrix.values.dtype
    return matrix.map_values(to_linear, matrix.unit, genes=matrix.genes, unit=unit, dtype=dtype)


def _gene_bands(
    matrix: Matrix, kept: np.ndarray, rescale: Callable[[Matrix, np.ndarray], Matrix]
) -> Iterator[np.ndarray]:
    """The kept genes' (gene, sample) values, in bands that fit in memory."""
    chunk = matrix.source.gene_chunk
    most = max(band_bytes() // (matrix.n_samples * matrix.values.dtype.itemsize), 1)
    height = most // chunk * chunk or most  # Whole chunks, so that few are read twice.
    genes = np.flatnonzero(kept)
    bands = np.split(genes, range(height, len(genes), height))
    for band in with_progress(bands, len(bands), "Writing"):
        yield _read_band(matrix.take_genes(band), rescale)


def _read_band(band: Matrix, rescale: Callable[[Matrix, np.ndarray], Matrix]) -> np.ndarray:
    with journal.muted():
        return rescale(band, np.ones(band.n_genes, dtype=bool)).load().values


def _with_ids(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The ids as a first column. One of that name from a sheet becomes `name.1`."""
    return table.rename(columns={name: f"{name}.1"}).rename_axis(name).reset_index()
