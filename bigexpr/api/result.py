"""What all results share: their record of the run, saving, and display."""

import html
import json
import platform
import sys
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from bigexpr import __version__, locations, outputs
from bigexpr.journal import Journal
from bigexpr.locations import Location
from bigexpr.locations.reads import Reads
from bigexpr.report.tables import to_tsv

_LIBRARIES = ("numpy", "pandas", "numba", "scipy", "sklearn", "dask", "xarray", "zarr")


@dataclass
class RunRecord:
    """What was asked and what happened; saved as `run.json`."""

    command: str
    inputs: list[str]
    options: dict[str, Any]
    seed: int
    journal: Journal = field(default_factory=Journal)
    reads: Reads = field(default_factory=Reads)

    def to_json(self) -> dict[str, Any]:
        used = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
        return {
            "command": self.command,
            "versions": {"bigexpr": __version__, "python": platform.python_version(), **used},
            "inputs": self.inputs,
            "options": self.options,
            "seed": self.seed,
            "notes": self.journal.notes,
            "warnings": self.journal.warnings,
            "seconds": {stage: round(taken, 3) for stage, taken in self.journal.seconds.items()},
        }

    def changes(self) -> pd.DataFrame:
        """Each gene and sample that was dropped, merged, renamed or filled in."""
        rows = [
            (change.kind, name, change.what)
            for change in self.journal.changes
            for name in change.names
        ]
        return pd.DataFrame(rows, columns=["kind", "name", "change"])


class Result:
    """The outcome of a command. Subclasses give `summary` and `_files`."""

    def __init__(self, run: RunRecord) -> None:
        self.run = run

    @property
    def warnings(self) -> list[str]:
        return self.run.journal.warnings

    def summary(self) -> str:
        """The answer as plain text, as the command prints it."""
        raise NotImplementedError

    def _files(self) -> dict[str, pd.DataFrame | dict[str, Any] | str | bytes]:
        """File name to content. A table becomes TSV and a dict JSON; a name may hold a folder."""
        raise NotImplementedError

    def _write_stores(self, folder: str) -> list[str]:
        """Write what is too large for `_files`, and return its names."""
        return []

    def save(self, folder: Location, overwrite: bool = False) -> Self:
        """Write the command's files. The folder appears whole or not at all."""
        self.run.reads.require_apart({locations.absolute(folder): locations.shown(folder)})
        with outputs.staged_folder(folder, overwrite) as staging:
            stores = self._write_stores(staging)
            files = self._files()
            if self.run.journal.changes:
                files["changes.tsv"] = self.run.changes()
            files[outputs.RUN_RECORD] = self.run.to_json() | {"files": [*stores, *files]}
            for name, content in files.items():
                locations.write_bytes(locations.join(staging, name), _to_bytes(content))
        return self

    def __repr__(self) -> str:
        return "\n".join([self.summary(), *(f"Warning: {text}" for text in self.warnings)])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def _to_bytes(content: pd.DataFrame | dict[str, Any] | str | bytes) -> bytes:
    if isinstance(content, pd.DataFrame):
        content = to_tsv(content)
    elif isinstance(content, dict):
        content = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    return content.encode() if isinstance(content, str) else content
