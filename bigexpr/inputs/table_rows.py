"""Looking ids up in a side table, which may have several rows for one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bigexpr.errors import InputError
from bigexpr.store.cells import is_missing


class NoMatchError(InputError):
    """The table has nothing on these ids. It may be meant for another input."""


def positions_of(keys: Sequence[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for row, key in enumerate(keys):
        positions.setdefault(key, []).append(row)
    return positions


def agreed_cells(
    table: pd.DataFrame, rows: Sequence[Sequence[int]]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Per column, the one value that each set of rows holds, else ""; and which sets disagree."""
    first = np.array([own[0] if own else -1 for own in rows], dtype=int)
    several = [at for at, own in enumerate(rows) if len(own) > 1]
    cells, disputed = {}, np.zeros(len(rows), dtype=bool)
    for name in table:
        column = np.append(table[name].to_numpy(dtype=object), "")
        cells[name] = column[first]
        for at in several:
            given = {column[row] for row in rows[at]} - {""}
            # A placeholder disagrees with nothing.
            values = given if len(given) < 2 else {cell for cell in given if not is_missing(cell)}
            disputed[at] |= len(values) > 1
            cells[name][at] = values.pop() if len(values) == 1 else ""
    return cells, disputed
