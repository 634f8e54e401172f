"""A Parquet table with a row for each gene and a column for each sample."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bigexpr import journal
from bigexpr.formats.writers.source import Source


def write(source: Source, path: Path, name: str) -> None:
    """Each band of genes is a row group. Missing values are NaN."""
    types = [pa.string()] * len(source.labels)
    types += [pa.from_numpy_dtype(source.dtype)] * len(source.samples)
    named = zip(_distinct(source.header), types, strict=True)
    fields = [pa.field(column, kind, nullable=False) for column, kind in named]
    schema = pa.schema(fields, {"unit": source.unit})
    start = 0
    # Dictionaries and statistics for thousands of columns cost more than the values do.
    plain = {"use_dictionary": False, "write_statistics": False}
    with pq.ParquetWriter(path, schema, compression="zstd", **plain) as writer:
        for band in source.gene_bands():
            labels = [column[start : start + len(band)] for column in source.labels.values()]
            flat = pa.array(band.ravel(order="F"))
            columns = [
                *labels,
                *(flat.slice(at, len(band)) for at in range(0, len(flat), len(band))),
            ]
            writer.write_table(pa.table(columns, schema=schema), row_group_size=len(band))
            start += len(band)
            del band, flat, columns  # Before the next band is read.


def _distinct(names: list[str]) -> list[str]:
    """A repeated name gets '.1', '.2' and so on, as most readers refuse repeated columns."""
    taken, copies, distinct = set(names), dict.fromkeys(names, -1), []
    for name in names:
        copies[name] += 1
        while copies[name] and f"{name}.{copies[name]}" in taken:
            copies[name] += 1
        distinct.append(f"{name}.{copies[name]}" if copies[name] else name)
    renamed = [new for new, old in zip(distinct, names, strict=True) if new != old]
    journal.changed("sample", renamed, "renamed, as Parquet's columns must differ")
    return distinct
