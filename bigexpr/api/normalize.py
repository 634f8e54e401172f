"""`bigexpr.normalize`."""

from typing import Any, Unpack

import pandas as pd

from bigexpr import locations
from bigexpr.api.result import Result, RunRecord
from bigexpr.api.run import Options, running
from bigexpr.commands import normalize as workflow
from bigexpr.errors import counted
from bigexpr.locations import Location
from bigexpr.steps.expression_filter import GeneFilter
from bigexpr.steps.normalization import normalized_matrix

_STORE = "normalized.zarr"


class NormalizeResult(Result):
    """The gene filter's verdicts and the TMM factors.

    Attributes:
        factors: `sample`, `library_size`, `factor`.
        genes: `gene`, `kept`, `symbol`.
        reference: the name of TMM's reference sample.
    """

    def __init__(self, run: RunRecord, normalized: workflow.Normalized, write_matrix: bool) -> None:
        super().__init__(run)
        self.factors, self.genes = normalized.factors, normalized.genes
        self.reference = normalized.reference
        self._fit, self._write_matrix = normalized.fit, write_matrix

    def to_dataframe(self, scale: str = "log2-cpm") -> pd.DataFrame:
        """Samples by kept genes, in memory: `log2-cpm` (with 1 added), `cpm` or `counts`."""
        matrix = normalized_matrix(self._fit.matrix, self._fit, scale).load()
        return pd.DataFrame(matrix.values.T, matrix.samples.index, matrix.genes.index, copy=False)

    def summary(self) -> str:
        factors = self.factors["factor"]
        return (
            f"Kept {self.genes['kept'].sum():,} of {counted(len(self.genes), 'gene')}.\n"
            f"TMM factors of {counted(len(factors), 'sample')} run from {factors.min():.3f} to "
            f"{factors.max():.3f}; the reference is {self.reference}."
        )

    def _files(self) -> dict[str, Any]:
        return {"factors.tsv": self.factors, "genes.tsv": self.genes}

    def _write_stores(self, folder: str) -> list[str]:
        if not self._write_matrix:
            return []
        from bigexpr.store.writing import write_store

        write_store(normalized_matrix(self._fit.matrix, self._fit), locations.join(folder, _STORE))
        return [_STORE]


def normalize(
    data: Any,
    *,
    out: Location | None = None,
    quantile: float = GeneFilter.quantile,
    min_expression: float = GeneFilter.min_expression,
    write_matrix: bool = False,
    **options: Unpack[Options],
) -> NormalizeResult:
    """Filter the genes, and compute edgeR's TMM factors on those kept.

    Args:
        data: a store, a matrix file, or a Dataset, DataFrame or AnnData.
        out: a folder to save the result in.
        quantile: keep a gene if this quantile of its log2(x + 1) reaches `min_expression`.
        write_matrix: also save log2(CPM + 1) of the kept genes, as `normalized.zarr`.
    """
    settings: dict[str, Any] = {"quantile": quantile, "min_expression": min_expression}
    with running("normalize", data, options, out, write_matrix=write_matrix, **settings) as run:
        normalized = workflow.normalize(run.load(), **settings)
        return run.finish(NormalizeResult(run.record, normalized, write_matrix))
