"""The human gene table in the package. LICENSE, beside this file, says where it is from."""

import zipfile
from functools import cache
from importlib.resources import files


@cache
def column(heading: str) -> list[str]:
    """`entrez_id`, `symbol`, `ensembl_ids` or `old_symbols`, for each gene.

    Spaces part the names in a cell, and no name stands for two genes. Each column is read only
    when it is first needed.
    """
    with (files(__name__) / "genes.zip").open("rb") as file, zipfile.ZipFile(file) as archive:
        return archive.read(heading).decode().split("\n")


@cache
def rows(heading: str) -> dict[str, int]:
    """The row of each name in a column."""
    return {name: row for row, cell in enumerate(column(heading)) for name in cell.split()}
