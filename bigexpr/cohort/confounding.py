"""Sheet columns that go with the label, so that a model may have learned them instead."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr.store.cells import is_missing

_STRONG = 0.3
_Z_ONE_IN_A_THOUSAND = 3.09
_FEWEST_TO_A_LEVEL = 3  # on average; a column with less is an id or a measurement


@dataclass(frozen=True)
class Confounder:
    """`strength` is Cramér's V. Its most telling `level` has `count` of `size` in class `code`."""

    column: str
    strength: float
    level: str
    code: int
    count: int
    size: int


def find_confounders(sheet: pd.DataFrame, codes: np.ndarray) -> list[Confounder]:
    """Columns whose link with the classes is both strong and beyond chance, strongest first."""
    found = (_confounder(str(name), cells.to_numpy(), codes) for name, cells in sheet.items())
    return sorted(filter(None, found), key=lambda confounder: -confounder.strength)


def _confounder(column: str, cells: np.ndarray, codes: np.ndarray) -> Confounder | None:
    level_of, levels = pd.factorize(cells)
    table = np.zeros((len(levels), codes.max() + 1))
    np.add.at(table, (level_of, codes), 1)
    filled = np.array([not is_missing(level) for level in levels])
    table, levels = table[filled], levels[filled]
    n, n_classes = table.sum(), int(np.count_nonzero(table.sum(axis=0)))
    if min(len(levels), n_classes) < 2 or n < _FEWEST_TO_A_LEVEL * len(levels):
        return None

    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / n
    residuals = (table - expected) / np.sqrt(np.maximum(expected, 1e-12))
    chi_squared, freedom = np.square(residuals).sum(), (len(levels) - 1) * (n_classes - 1)
    # The Wilson-Hilferty approximation, since importing scipy.stats takes longer than training.
    spread = 2 / (9 * freedom)
    z = (np.cbrt(chi_squared / freedom) - 1 + spread) / np.sqrt(spread)
    dimensions = min(len(levels), n_classes) - 1
    if z < _Z_ONE_IN_A_THOUSAND or chi_squared - freedom < _STRONG**2 * n * dimensions:
        return None
    row, code = np.unravel_index(residuals.argmax(), table.shape)
    strength = float(np.sqrt(chi_squared / (n * dimensions)))
    return Confounder(
        column, strength, levels[row], int(code), int(table[row, code]), int(table[row].sum())
    )
