"""What every format is read as: named columns, and rows of values that arrive piece by piece."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.errors import InputError

PIECE_VALUES = 2**19


@dataclass(frozen=True)
class Findings:
    """What reading some rows found out, beside their values.

    Attributes:
        labels: for text, the rows' ids and annotation cells, each followed by a line feed.
        left_out: the ids of summary rows, which are not among the rows.
        narrow: whether float32 gives back every digit.
    """

    n_rows: int = 0
    labels: bytes = b""
    left_out: tuple[bytes, ...] = ()
    narrow: bool = True
    lowest: float = np.inf
    highest: float = -np.inf
    n_missing: int = 0

    @classmethod
    def of(
        cls, values: np.ndarray, narrow: bool, labels: bytes = b"", left_out: Sequence[bytes] = ()
    ) -> "Findings":
        lowest, highest, n_missing = values.min(initial=np.inf), values.max(initial=-np.inf), 0
        if np.isnan(lowest):
            lowest = np.fmin.reduce(values, axis=None, initial=np.inf)
            highest = np.fmax.reduce(values, axis=None, initial=-np.inf)
            n_missing = int(np.count_nonzero(np.isnan(values)))
        return cls(
            len(values), labels, tuple(left_out), narrow, float(lowest), float(highest), n_missing
        )

    @classmethod
    def total(cls, parts: Sequence["Findings"]) -> "Findings":
        return cls(
            sum(part.n_rows for part in parts),
            b"".join(part.labels for part in parts),
            tuple(name for part in parts for name in part.left_out),
            all(part.narrow for part in parts),
            min((part.lowest for part in parts), default=np.inf),
            max((part.highest for part in parts), default=-np.inf),
            sum(part.n_missing for part in parts),
        )

    @property
    def dtype(self) -> type[np.floating]:
        return np.float32 if self.narrow else np.float64


@dataclass(frozen=True)
class Piece:
    """Consecutive rows: (row, column) values, missing as NaN."""

    values: np.ndarray
    findings: Findings


@dataclass(kw_only=True)
class Grid:
    """An opened input. Subclasses give `pieces`, and can be sent to a worker.

    Attributes:
        name: the input as messages call it.
        location: where it is, in a form that holds on a worker too; empty for an object.
        how: the format in a few words.
        columns: the value columns' ids, with any annotation.
        rows: the same for the rows; for text only the first few, until `all_rows`.
        n_rows: exact, or for text an estimate.
        annotation: the names of the columns that hold neither ids nor values.
        flipped: whether the rows here are the columns that the user sees.
        samples_are_rows: if the format settles it.
        unit: if the format or the column's name settles it.
        one_sample: whether this is a file of one sample, named after the file.
    """

    name: str
    how: str
    columns: pd.DataFrame
    rows: pd.DataFrame
    n_rows: int
    annotation: list[str] = field(default_factory=list)
    flipped: bool = False
    samples_are_rows: bool | None = None
    unit: str | None = None
    one_sample: bool = False
    location: str = ""

    @property
    def in_memory(self) -> bool:
        return not self.location

    def pieces(self) -> Generator[Piece, None, None]:
        raise NotImplementedError

    def all_rows(self, findings: Findings) -> pd.DataFrame:
        return self.rows

    def _row_spans(self) -> Iterator[slice]:
        step = max(PIECE_VALUES // max(len(self.columns), 1), 1)
        return (slice(at, min(at + step, self.n_rows)) for at in range(0, self.n_rows, step))

    def _piece(self, numbers: np.ndarray, span: slice) -> Piece:
        """Rows that were numbers already."""
        from bigexpr.formats.line_kernels import fits_float32

        single = numbers.dtype == np.float32
        values = np.require(numbers, np.float32 if single else np.float64, ["C", "W"])
        findings = Findings.of(values, single or fits_float32(values.ravel()))
        if findings.lowest == -np.inf or findings.highest == np.inf:
            row, column = np.argwhere(np.isinf(values))[0]
            raise InputError(
                f"{self.name}: the value for {self.rows.index[span][row]!r} and "
                f"{self.columns.index[column]!r} is infinite. Correct it, or make it missing."
            )
        return Piece(values, findings)


def id_frame(ids: Any, columns: dict[str, Any] | None = None) -> pd.DataFrame:
    return pd.DataFrame(columns or {}, index=pd.Index(ids, dtype=object), dtype=object)
