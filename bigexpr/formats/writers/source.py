"""What a writer is given, and which writer a file name asks for."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr import cluster
from bigexpr.errors import InputError

_WRITERS = {
    ".tsv": "delimited",
    ".txt": "delimited",
    ".csv": "delimited",
    ".tsv.gz": "delimited",
    ".txt.gz": "delimited",
    ".csv.gz": "delimited",
    ".parquet": "parquet",
    ".h5ad": "h5ad",
    ".xlsx": "workbook",
}
_VALUES_PER_PIECE = 250_000


@dataclass(frozen=True)
class Source:
    """A matrix that can be read in either direction without being held whole.

    Attributes:
        genes, samples: as in a `Matrix`.
        labels: the columns of text that lead each gene's row, by name.
        gene_bands: yields (gene, sample) arrays, each with every sample.
        sample_blocks: yields (sample, gene) arrays, each with every gene.
    """

    genes: pd.DataFrame
    samples: pd.DataFrame
    labels: dict[str, list[str]]
    unit: str
    dtype: np.dtype
    gene_bands: Callable[[], Iterator[np.ndarray]]
    sample_blocks: Callable[[], Iterator[np.ndarray]]

    @property
    def header(self) -> list[str]:
        return [*self.labels, *self.samples.index]

    def formatted(
        self, format_rows: Callable[[int, np.ndarray], bytes | memoryview]
    ) -> Iterator[bytes | memoryview]:
        """`format_rows(first gene, rows)` for each run of genes, in order, on all cores."""

        def task(run: tuple[int, np.ndarray]) -> bytes | memoryview:
            # Gathered in the band's own order first: turning it in place would miss the cache.
            return format_rows(run[0], run[1].copy(order="K"))

        start = 0
        for band in self.gene_bands():
            height = max(_VALUES_PER_PIECE // band.shape[1], 1)
            runs = [(start + at, band[at : at + height]) for at in range(0, len(band), height)]
            start += len(band)
            yield from cluster.map_threads(task, runs)
            del band, runs  # Before the next band is read.


def writer_for(name: str) -> Callable[..., None]:
    for ending, module in _WRITERS.items():
        if name.lower().endswith(ending):
            return importlib.import_module(f"bigexpr.formats.writers.{module}").write
    raise InputError(f"Cannot tell which format {name} should be. End it in {', '.join(_WRITERS)}.")
