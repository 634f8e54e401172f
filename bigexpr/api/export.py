"""`bigexpr.export`."""

from functools import partial
from typing import Any, Unpack

from bigexpr import locations, outputs
from bigexpr.api.result import Result, RunRecord
from bigexpr.api.run import Options, running
from bigexpr.commands import export as workflow
from bigexpr.errors import InputError, counted
from bigexpr.formats.writers.source import writer_for
from bigexpr.locations import Location
from bigexpr.report.tables import to_tsv
from bigexpr.steps.expression_filter import GeneFilter
from bigexpr.steps.normalization import check_scale


class ExportResult(Result):
    """What was written.

    Attributes:
        samples: `sample`, the sheet's columns, and if normalised `library_size` and `factor`.
        genes: `gene`, and any annotation.
        unit: the unit of the file's values, as `--unit` takes it.
    """

    def __init__(self, run: RunRecord, exported: workflow.Exported, file: Location) -> None:
        super().__init__(run)
        self.samples, self.genes, self.unit = exported.samples, exported.genes, exported.unit
        self._file, self._normalized = locations.shown(file), exported.normalized

    def summary(self) -> str:
        size = f"{counted(len(self.genes), 'gene')} by {counted(len(self.samples), 'sample')}"
        how = "filtered and TMM-normalised" if self._normalized else "not normalised by bigexpr"
        return f"Wrote {self._file}: {size}, in the unit {self.unit}, {how}."

    def _files(self) -> dict[str, Any]:
        return {"samples.tsv": self.samples, "genes.tsv": self.genes}


def export(
    data: Any,
    file: Location,
    *,
    scale: str = "raw",
    quantile: float = GeneFilter.quantile,
    min_expression: float = GeneFilter.min_expression,
    symbols: bool = False,
    write_samples: Location | None = None,
    **options: Unpack[Options],
) -> ExportResult:
    """Write the data, or a selection of it, for other tools.

    Args:
        data: a store, a matrix file, or a Dataset, DataFrame or AnnData.
        file: its ending decides the format: .tsv or .csv (also .gz), .parquet, .h5ad or .xlsx.
        scale: `raw` is as stored, and `linear` undoes any logarithm. `log2-cpm`, `cpm` and
            `counts` filter the genes and apply TMM, as `normalize` does.
        symbols: add a column of gene symbols after the ids.
        write_samples: also write the samples' table here, as TSV.
    """
    settings: dict[str, Any] = {"quantile": quantile, "min_expression": min_expression}
    settings |= {"scale": scale, "symbols": symbols}
    overwrite = options.get("overwrite", False)
    check_scale(scale, workflow.SCALES)
    write = writer_for(locations.shown(file))
    if write_samples is not None:
        if locations.absolute(write_samples) == locations.absolute(file):
            raise InputError("--write-samples needs a name other than the matrix's.")
        outputs.check_free(write_samples, overwrite)
    with running("export", data, options, file, write_samples, **settings) as run:
        matrix = run.load(genes="all" if scale in ("raw", "linear") else "shared")
        with outputs.staged_file(file, overwrite) as path:
            into_file = partial(write, path=path, name=locations.shown(file))
            exported = workflow.export(matrix, into_file, **settings)
        if write_samples is not None:
            with outputs.staged_file(write_samples, overwrite) as path:
                path.write_bytes(to_tsv(exported.samples).encode())
        return ExportResult(run.record, exported, file)
