"""ARCHS4 as an input that stays unread, so that only the chosen samples' values are touched."""

from collections.abc import Collection

import numpy as np

from bigexpr import journal, locations
from bigexpr.errors import InputError, counted
from bigexpr.formats import limits
from bigexpr.formats.archs4 import Compendium, open_compendium
from bigexpr.store.part import Part
from bigexpr.store.sources import Source
from bigexpr.store.unit import Unit


class _Counts(Source):
    def __init__(self, compendium: Compendium, n_genes: int, n_samples: int) -> None:
        # Counts pass 2^24, where float32 starts to round them.
        super().__init__(n_genes, n_samples, np.float64)
        self._compendium, self.gene_chunk = compendium, n_genes

    def groups(self, samples: np.ndarray) -> np.ndarray:
        return samples // self._compendium.step

    def fill(self, out: np.ndarray, samples: np.ndarray, genes: np.ndarray | None) -> None:
        if len(samples):
            counts = self._compendium.read(samples)
            out[:] = counts if genes is None else counts[:, genes]


def compendium_part(location: str, named: Collection[str], is_narrowed: bool) -> Part:
    """`is_narrowed` says that --where or --keep will choose among the samples."""
    name = locations.shown(location)
    compendium, genes, samples = open_compendium(location, named)
    if len(samples) > limits.SAMPLES and not is_narrowed:
        raise InputError(
            f"{name} has more than {limits.SAMPLES:,} samples, the most that bigexpr reads. "
            "Choose some, as with --where series_id=GSE50760 or --keep."
        )
    journal.note(
        f"Opened {name} (ARCHS4): "
        f"{counted(len(genes), 'gene')} by {counted(len(samples), 'sample')}."
    )
    values = _Counts(compendium, len(genes), len(samples))
    return Part(name, values, genes, samples, Unit("counts"))
