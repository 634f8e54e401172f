"""Rows of numbers as TSV or CSV."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from bigexpr.formats.formulas import defused
from bigexpr.formats.writers.decimal_kernels import WIDEST_CELL, print_rows
from bigexpr.formats.writers.source import Source

# R's read.table takes an apostrophe for a quote, and '#' for the start of a comment.
_NEEDS_QUOTES = re.compile("""[\t,"'#\n\r]""")


def write(source: Source, path: Path, name: str) -> None:
    """Genes as rows. A `.gz` is a run of gzip members, so that all cores compress."""
    separator = "," if name.lower().removesuffix(".gz").endswith(".csv") else "\t"
    labels = [
        separator.join(map(_quoted, row)) for row in zip(*source.labels.values(), strict=True)
    ]

    def packed(text: bytes | memoryview) -> bytes | memoryview:
        if not name.lower().endswith(".gz"):
            return text
        from isal import igzip

        return igzip.compress(text, compresslevel=2, mtime=0)

    def lines(start: int, rows: np.ndarray) -> bytes | memoryview:
        return packed(value_lines(labels[start : start + len(rows)], rows, separator))

    with path.open("wb") as file:
        file.write(packed(header_line(source.header, separator)))
        file.writelines(source.formatted(lines))


def header_line(names: Iterable[str], separator: str) -> bytes:
    return (separator.join(map(_quoted, names)) + "\n").encode()


def value_lines(
    labels: Sequence[str], values: np.ndarray, separator: str, padded: bool = False
) -> memoryview:
    """A line for each row of `values`, led by its label as it is. Missing values are `NA`.

    Every value reads back as the number that it was. `padded` prints 0 as 0.0000, as Xena does.
    """
    cells = [label.encode() for label in labels]
    ends = np.cumsum([0, *map(len, cells)])
    text = np.empty(ends[-1] + len(cells) + values.size * WIDEST_CELL, dtype=np.uint8)
    joined = np.frombuffer(b"".join(cells), dtype=np.uint8)
    length = print_rows(np.ascontiguousarray(values), joined, ends, ord(separator), padded, text)
    if length < 0:
        return memoryview(_long_value_lines(cells, values, separator))
    return text[:length].data


def _long_value_lines(cells: list[bytes], values: np.ndarray, separator: str) -> bytes:
    """Arrow prints any number exactly, though several times more slowly than the kernel."""
    import pyarrow as pa
    import pyarrow.compute as pc

    printed = pa.array(values.ravel(), from_pandas=True).cast(pa.string()).fill_null("NA")
    rows = pa.ListArray.from_arrays(np.arange(len(cells) + 1) * values.shape[1], printed)
    lines = pc.binary_join(rows, separator).cast(pa.binary()).to_pylist()
    pairs = zip(cells, lines, strict=True)
    return b"".join(b"%b%b%b\n" % (cell, separator.encode(), line) for cell, line in pairs)


def _quoted(text: str) -> str:
    text = defused(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
