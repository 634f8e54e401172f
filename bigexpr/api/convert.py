"""`bigexpr.convert`."""

import os
from dataclasses import asdict
from typing import Any, Unpack

import pandas as pd

from bigexpr import locations
from bigexpr.api.result import Result, RunRecord
from bigexpr.api.run import Options, running
from bigexpr.commands import convert as workflow
from bigexpr.errors import counted, examples
from bigexpr.locations import Location
from bigexpr.store.reading import is_store


class ConvertResult(Result):
    """What was written. `.run.changes()` lists every gene and sample that was reported."""

    def __init__(self, run: RunRecord, conversion: workflow.Conversion) -> None:
        super().__init__(run)
        self.conversion = conversion

    def summary(self) -> str:
        done = self.conversion
        lines = [
            f"{done.store}: {counted(done.n_genes, 'gene')} by "
            f"{counted(done.n_samples, 'sample')} of {done.unit}, as {done.dtype}."
        ]
        for axis, columns in (("Sample", done.sample_columns), ("Gene", done.gene_columns)):
            if columns:
                lines.append(f"{axis} columns: {examples(columns, most=12)}.")
        return "\n".join(lines)

    def _files(self) -> dict[str, pd.DataFrame | dict[str, Any] | str | bytes]:
        return {"store.json": asdict(self.conversion)}


def convert(inputs: Any, store: Location, **options: Unpack[Options]) -> ConvertResult:
    """Read expression data into a store, which every other function opens at once.

    Args:
        inputs: a file, folder, glob, URL, store, DataFrame or AnnData, or a list of them to join
            by gene id.
        store: the Zarr folder to write. It appears whole or not at all.
    """
    # A store may be grown in place, since the new one replaces it only once it is whole.
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    guarded = None if any(_may_be_store(item, store) for item in given) else store
    with running("convert", inputs, options, None, guarded, store=store) as run:

        def record() -> dict[str, Any]:
            changes = [asdict(change) for change in run.record.journal.changes]
            return {"run": run.record.to_json() | {"changes": changes}}

        overwrite = options.get("overwrite", False)
        done = workflow.convert(inputs, store, run.reading, record, overwrite)
        return ConvertResult(run.record, done)


def _may_be_store(item: Any, store: Location) -> bool:
    if isinstance(item, str | os.PathLike):
        return locations.absolute(item) == locations.absolute(store) and is_store(store)
    return hasattr(item, "dims")
