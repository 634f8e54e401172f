"""How GEO describes samples: in a series matrix, a SOFT file, or GEOquery's table of either."""

import re

import pandas as pd

_COLUMNS = {"title": "title", "source_name_ch1": "source_name", "platform_id": "platform"}
_ACCESSIONS = "!Sample_geo_accession"
_CHARACTERISTICS = re.compile(r"(?:Sample_)?(characteristics_ch\d)([._]\d+)?")


def characteristics(described: list[list[str]], n_samples: int) -> dict[str, list[str]]:
    """A cell such as `tissue: liver` names its own column, since samples may differ in order."""
    columns: dict[str, list[str]] = {}
    for key, *values in described:
        field = key.removeprefix("!Sample_")
        for sample, cell in enumerate(values[:n_samples]):
            if field.startswith("characteristics") and cell:
                name, colon, value = cell.partition(":")
                name, value = (name.strip(), value.strip()) if colon else ("characteristics", cell)
                name += "" if field.endswith("ch1") else f" ({field.rpartition('_')[2]})"
            elif field in _COLUMNS:
                name, value = _COLUMNS[field], cell
            else:
                continue
            column = columns.setdefault(name, [""] * n_samples)
            column[sample] = "; ".join(filter(None, [column[sample], value]))
    return columns


def described_samples(rows: list[list[str]]) -> pd.DataFrame | None:
    """A row for each sample, if these are the `!Sample_` lines of a series matrix or SOFT file."""
    lines = [row for row in rows if row[0].startswith(("!Sample_", "^SAMPLE"))]
    if lines and lines[0][0] == "^SAMPLE":
        starts = [at for at, row in enumerate(lines) if row[0] == "^SAMPLE"]
        ends = [*starts[1:], None]
        blocks = (lines[start + 1 : end] for start, end in zip(starts, ends, strict=True))
        table = pd.DataFrame(
            [{name: own for name, (own,) in _columns(b, 1).items()} for b in blocks]
        )
        table.insert(0, "geo_accession", [lines[at][1] for at in starts], allow_duplicates=True)
        return table
    ids = next((row[1:] for row in lines if row[0] == _ACCESSIONS), None)
    return None if ids is None else pd.DataFrame({"geo_accession": ids} | _columns(lines, len(ids)))


def with_characteristics(table: pd.DataFrame) -> pd.DataFrame:
    """With a column for each name in cells such as `tissue: liver`, unless the table has one."""
    headings = filter(None, map(_CHARACTERISTICS.fullmatch, table))
    described = [[found[1], *table[found[0]]] for found in headings]
    columns = characteristics(described, len(table))
    new = {n: cells for n, cells in columns.items() if n not in table and f"{n}:ch1" not in table}
    return table.assign(**new).astype(object) if new else table


def _columns(lines: list[list[str]], n_samples: int) -> dict[str, list[str]]:
    """The characteristics, and the descriptions, which often name the columns of counts."""
    columns = characteristics(lines, n_samples)
    descriptions = [row[1:] for row in lines if row[0] == "!Sample_description"]
    for number, cells in enumerate(descriptions):
        name = f"description_{number + 1}" if number else "description"
        columns.setdefault(name, (cells + [""] * n_samples)[:n_samples])
    return columns
