"""Tables as files and as terminal text."""

import pandas as pd


def to_tsv(table: pd.DataFrame) -> str:
    """The columns, without the index. `true` and `false` read as logical in both R and pandas."""
    spelled = {
        name: table[name].map({True: "true", False: "false"})
        for name in table.select_dtypes(bool).columns
    }
    return table.assign(**spelled).to_csv(sep="\t", index=False, lineterminator="\n")


def to_text(table: pd.DataFrame, most_rows: int = 20) -> str:
    """Aligned and indented columns: text to the left, numbers to the right."""
    columns = []
    for name, values in table.head(most_rows).items():
        cells = [str(name), *map(_cell, values)]
        align = str.rjust if pd.api.types.is_numeric_dtype(values) else str.ljust
        width = max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    lines = ["  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    if len(table) > most_rows:
        lines.append(f"  and {len(table) - most_rows:,} more")
    return "\n".join(lines)


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.1e}" if 0 < abs(value) < 0.001 else f"{value:.3f}"
