"""The ALL cohort: 12,625 HG-U95Av2 probes in 128 adults with acute lymphoblastic leukaemia.

The data are those of Chiaretti et al. (2004), from Xiaochun Li's Bioconductor package ALL, under
the Artistic License 2.0; see `all/LICENSE`.
"""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bigexpr.locations import Location
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit

if TYPE_CHECKING:
    import xarray

_FOLDER = Path(__file__).with_name("all")
_STUDY_CLASSES = ("ALL1/AF4", "BCR/ABL", "E2A/PBX1", "NEG")


def load_all(b_cell: bool = False) -> xarray.Dataset:
    """The cohort as `bigexpr.open` would give it, with its 21 covariates as coordinates.

    With `b_cell`, only the 94 B-cell samples whose mutation (`mol.biol`) is ALL1/AF4, BCR/ABL,
    E2A/PBX1 or NEG.
    """
    from bigexpr.store.dataset import to_dataset

    return to_dataset(all_matrix(b_cell))


def all_matrix(b_cell: bool = False) -> Matrix:
    """As `load_all`, without importing xarray."""
    with np.load(_FOLDER / "expression.npz") as packed:
        values = np.ascontiguousarray(packed["planes"].T).view("<f8")[..., 0]
        genes = pd.DataFrame(index=pd.Index(packed["probes"].astype(str), name="gene"))
    sheet = pd.read_csv(_FOLDER / "samples.tsv", sep="\t", dtype=str, keep_default_na=False)
    matrix = Matrix(
        values.T, genes, sheet.astype({"sample": object}).set_index("sample"), Unit("normalized")
    )
    if not b_cell:
        return matrix
    wanted = sheet["BT"].str.startswith("B") & sheet["mol.biol"].isin(_STUDY_CLASSES)
    return matrix.take_samples(np.flatnonzero(wanted))


def write_all(folder: Location, b_cell: bool = False) -> tuple[Path, Path]:
    """Write the cohort as `matrix.tsv`, with every digit, and `samples.tsv`; return their paths."""
    matrix = all_matrix(b_cell)
    matrix_file, sheet_file = Path(folder, "matrix.tsv"), Path(folder, "samples.tsv")
    matrix_file.parent.mkdir(parents=True, exist_ok=True)
    with matrix_file.open("w", encoding="utf-8") as file:
        file.write("\t".join(["probe", *matrix.samples.index]) + "\n")
        for probe, values in zip(matrix.genes.index, matrix.values.tolist(), strict=True):
            file.write("\t".join([probe, *map(repr, values)]) + "\n")
    matrix.samples.to_csv(sheet_file, sep="\t")
    return matrix_file, sheet_file
