"""What every public function does around its workflow: options, cluster, journal and saving."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from bigexpr import cluster, journal, locations, outputs
from bigexpr.api.result import Result, RunRecord
from bigexpr.errors import InputError, suggest
from bigexpr.inputs.loading import Genes, Reading, load_matrix
from bigexpr.locations import Location
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit


class Options(TypedDict, total=False):
    """Keyword arguments that every function takes; each is the command-line option of that name."""

    samples: Location | pd.DataFrame | Sequence[Location | pd.DataFrame] | None
    genes: Location | pd.DataFrame | Sequence[Location | pd.DataFrame] | None
    unit: str | Sequence[str] | None
    transpose: bool | None
    column: str | None
    transcripts: Location | pd.DataFrame | None
    where: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None
    keep: Location | Sequence[str] | None
    scheduler: str | None
    workers: int | None
    memory: str | int | None
    seed: int
    overwrite: bool


@dataclass(frozen=True)
class Run:
    record: RunRecord
    data: Any
    options: Options
    out: Location | None

    @property
    def seed(self) -> int:
        return self.record.seed

    @property
    def reading(self) -> Reading:
        given: Mapping[str, Any] = self.options
        return Reading(**{f.name: given[f.name] for f in fields(Reading) if f.name in given})

    def load(
        self,
        unit_in_doubt: Unit | None = None,
        named_columns: Sequence[str] = (),
        genes: Genes = "shared",
        spare_genes: bool = False,
    ) -> Matrix:
        """The data, joined to the sheet and narrowed by `where` and `keep`."""
        with journal.stage("read"):
            reading = replace(
                self.reading, named_columns=tuple(named_columns), spare_genes=spare_genes
            )
            return load_matrix(self.data, reading, unit_in_doubt, genes=genes)

    def finish[R: Result](self, result: R) -> R:
        """Save the result, if the caller named a folder."""
        if self.out is not None:
            result.save(self.out, self.options.get("overwrite", False))
        return result


@contextmanager
def running(
    command: str,
    data: Any,
    options: Options,
    out: Location | None = None,
    *also_writes: Location | None,
    **settings: Any,
) -> Iterator[Run]:
    """Start a run of `command`. `settings` are its own arguments, for the record.

    Whatever is opened inside is refused if `out`, or any of `also_writes`, would replace it.
    """
    for name in options.keys() - Options.__annotations__.keys():
        known = [*settings, *Options.__annotations__]
        raise TypeError(f"{command}() has no argument {name!r}. {suggest(name, known)}")
    seed = options.get("seed", 0)
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"--seed must be a whole number, 0 or more, not {seed!r}.")
    if out is not None:
        outputs.check_free(out, options.get("overwrite", False))
    place = options.get("scheduler"), options.get("workers"), options.get("memory")
    written = [path for path in (out, *also_writes) if path is not None]
    with journal.recording() as told, locations.watching(written) as read, cluster.connect(*place):
        if options.get("memory") is not None:
            cluster.require_memory(0, "Any run", "leave it out")
        inputs = _describe(data if isinstance(data, list | tuple) else [data])
        asked = {name: _describe(value) for name, value in (settings | dict(options)).items()}
        yield Run(RunRecord(command, inputs, asked, int(seed), told, read), data, options, out)


def _describe(value: Any) -> Any:
    """An argument as JSON, without credentials or bulk."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | os.PathLike):
        return locations.shown(value)
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    if isinstance(value, Mapping) and not hasattr(value, "dims"):
        return {str(key): _describe(item) for key, item in value.items()}
    if value is None or isinstance(value, bool | int | float):
        return value
    return f"<{type(value).__name__}>"
