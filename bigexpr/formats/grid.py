"""What every format is read as: named columns, and rows of values that arrive piece by piece."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.errors import InputError
from bigexpr.formats.roles import Roles

PIECE_VALUES = 2**19
JUDGED_ROWS = 1000


@dataclass(frozen=True)
class Findings:
    """What reading some rows found out, beside their values.

    Attributes:
        labels: for text, the rows' ids and annotation cells, each followed by a line feed.
        left_out: the ids of summary rows, which are not among the rows.
        narrow: whether float32 gives back every digit.
        summed: the ids whose several rows were made one.
        points: the first cell whose point may mark thousands; None once any shows a decimal.
    """

    n_rows: int = 0
    labels: bytes = b""
    left_out: tuple[bytes, ...] = ()
    narrow: bool = True
    lowest: float = np.inf
    highest: float = -np.inf
    n_missing: int = 0
    points: str | None = ""
    summed: tuple[bytes, ...] = ()

    @classmethod
    def of(
        cls, values: np.ndarray, narrow: bool, labels: bytes = b"", left_out: Sequence[bytes] = ()
    ) -> Findings:
        lowest, highest, n_missing = values.min(initial=np.inf), values.max(initial=-np.inf), 0
        if np.isnan(lowest):
            lowest = np.fmin.reduce(values, axis=None, initial=np.inf)
            highest = np.fmax.reduce(values, axis=None, initial=-np.inf)
            n_missing = int(np.count_nonzero(np.isnan(values)))
        return cls(
            len(values), labels, tuple(left_out), narrow, float(lowest), float(highest), n_missing
        )

    @classmethod
    def total(cls, parts: Sequence[Findings]) -> Findings:
        points = [part.points for part in parts]
        return cls(
            sum(part.n_rows for part in parts),
            b"".join(part.labels for part in parts),
            tuple(name for part in parts for name in part.left_out),
            all(part.narrow for part in parts),
            min((part.lowest for part in parts), default=np.inf),
            max((part.highest for part in parts), default=-np.inf),
            sum(part.n_missing for part in parts),
            None if None in points else next(filter(None, points), ""),
            tuple(name for part in parts for name in part.summed),
        )

    @property
    def dtype(self) -> type[np.floating]:
        return np.float32 if self.narrow else np.float64


@dataclass(frozen=True)
class Piece:
    """Consecutive rows: (row, column) values, missing as NaN."""

    values: np.ndarray
    findings: Findings


@dataclass(frozen=True)
class Columns:
    """A table's columns as the user sees them, before it is settled which of them hold values.

    Attributes:
        roles: as the headings and the first cells suggest.
        numbers: gives the first rows of these columns, NaN where a cell is no number.
        grid: gives the table's grid under these roles.
        measures: what each column measures, if a second line of the header says.
    """

    headings: list[str]
    roles: Roles
    numbers: Callable[[list[int]], np.ndarray]
    grid: Callable[[Roles], Grid]
    measures: list[str] = field(default_factory=list)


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
        table: if the format leaves it open which columns hold values.
        doubt: a warning to give once it is read. Files are opened on other threads.
        is_object: whether it was given in Python, where no custom says which way round it is.
        ids_are_a_trait: whether the samples' ids are a sheet column, such as their class.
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
    table: Columns | None = None
    ids_are_a_trait: bool = False
    is_object: bool = False
    doubt: str = ""

    @property
    def in_memory(self) -> bool:
        return not self.location

    def pieces(self) -> Generator[Piece]:
        raise NotImplementedError

    def all_rows(self, findings: Findings) -> pd.DataFrame:
        return self.rows

    def check_points(self, findings: Findings) -> None:
        if findings.points:
            raise InputError(
                f"{self.name}: the point in {findings.points!r} may mark decimals or thousands. "
                "Save the file with nothing between thousands, or with four decimals."
            )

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


@dataclass(kw_only=True)
class ArrayGrid(Grid):
    """Rows of anything that NumPy can slice, sparse matrices too."""

    values: Any

    def pieces(self) -> Generator[Piece]:
        return self._pieces_of(self.values)

    def _pieces_of(self, values: Any) -> Generator[Piece]:
        for span in self._row_spans():
            rows = values[span]
            yield self._piece(
                rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows), span
            )


@dataclass(kw_only=True)
class ReadGrid(Grid):
    """A small file that was read whole on opening."""

    values: np.ndarray
    findings: Findings

    def pieces(self) -> Generator[Piece]:
        yield Piece(self.values, self.findings)


def whole_of(pieces: Iterable[Piece]) -> tuple[np.ndarray, Findings]:
    listed = list(pieces)
    values = np.concatenate([piece.values for piece in listed])
    return values, Findings.total([piece.findings for piece in listed])


def id_frame(ids: Any, columns: dict[str, Any] | None = None) -> pd.DataFrame:
    return pd.DataFrame(columns or {}, index=pd.Index(ids, dtype=object), dtype=object)
