"""Tables as files and as terminal text."""

import re

import pandas as pd

from bigexpr.formats.formulas import defused

_SUSPECT = re.compile(r"\0[-+=@'\s]|\r")


def to_tsv(table: pd.DataFrame) -> str:
    """The columns, without the index. `true` and `false` read as logical in both R and pandas."""
    written = table.apply(_spelled) if len(table) else table
    header = [_safe(name) for name in table.columns]
    return written.to_csv(sep="\t", header=header, index=False, lineterminator="\n")


def _spelled(column: pd.Series) -> pd.Series:
    if column.dtype == bool:
        return column.map({True: "true", False: "false"})
    if pd.api.types.is_numeric_dtype(column):
        return column
    cells = column.tolist()
    if not _SUSPECT.search("\0" + "\0".join(map(str, cells))):  # Hardly any column has one.
        return column
    return pd.Series([_safe(cell) for cell in cells], column.index, object)


def _safe(cell: object) -> object:
    # A carriage return would go unquoted, and start a row.
    return defused(cell.replace("\r", "\n")) if isinstance(cell, str) else cell


def to_text(table: pd.DataFrame, most_rows: int = 20) -> str:
    """Aligned and indented columns: text to the left, numbers to the right."""
    columns = []
    for name, values in table.head(most_rows).items():
        cells = [str(name), *(number_text(v) if isinstance(v, float) else str(v) for v in values)]
        align = str.rjust if pd.api.types.is_numeric_dtype(values) else str.ljust
        width = max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    lines = ["  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    if len(table) > most_rows:
        lines.append(f"  and {len(table) - most_rows:,} more")
    return "\n".join(lines)


def number_text(value: float) -> str:
    if pd.isna(value):
        return ""
    if 0 < abs(value) < 0.001:
        return f"{value:.1e}"
    return f"{value:,.3f}" if abs(value) < 1000 else f"{value:,.0f}"
