"""R's matrices and data frames as NumPy's and pandas'."""

from typing import Any

import numpy as np
import pandas as pd

from bigexpr.formats.r_objects import RValue


def matrix_of(value: RValue) -> tuple[Any, list[str], list[str]] | None:
    """The values with their row and column names, which may be none."""
    slots = value.attributes
    if (frame := frame_of(value)) is not None:
        numeric = len(frame.columns) and all(kind.kind in "if" for kind in frame.dtypes)
        rows = [] if isinstance(frame.index, pd.RangeIndex) else list(frame.index)
        return (frame.to_numpy(), rows, list(frame.columns)) if numeric else None
    size = slots.get("dim") or slots.get("Dim")
    if size is None or size.numbers is None or len(size.numbers) != 2:
        return None
    shape = tuple(map(int, size.numbers))
    values: Any
    if value.classes == ["dgCMatrix"]:
        from scipy.sparse import csc_array

        values = csc_array(tuple(slots[slot].numbers for slot in "xip"), shape)
        values.check_format(full_check=True)
    elif (numbers := slots.get("x", value).numbers) is not None:
        values = numbers.reshape(shape, order="F")
    else:
        return None
    names = slots.get("dimnames") or slots.get("Dimnames")
    rows, columns = (item.strings or [] for item in names.items) if names else ([], [])
    return values, rows, columns


def frame_of(value: RValue | None) -> pd.DataFrame | None:
    """A data.frame, or Bioconductor's DataFrame or AnnotatedDataFrame, without nested columns."""
    if value is None:
        return None
    if "AnnotatedDataFrame" in value.classes:
        return frame_of(value.get("data"))
    if "data.frame" in value.classes:
        columns, rows = value, value.attributes.get("row.names")
    elif {"listData", "nrows"} <= value.attributes.keys():
        columns, rows = value.attributes["listData"], value.attributes.get("rownames")
    else:
        return None
    named = zip(columns.text_of("names"), map(_column, columns.items), strict=False)
    flat = [(name, cells) for name, cells in named if cells is not None]
    frame = pd.DataFrame({at: cells for at, (_, cells) in enumerate(flat)})
    frame.columns = pd.Index([name for name, _ in flat], dtype=object)
    ids = rows.strings if rows else None
    # R stores the row numbers 1 to n as NA and n.
    if rows and rows.numbers is not None and not np.isnan(rows.numbers).any():
        ids = [str(int(number)) for number in rows.numbers]
    return (
        frame.set_axis(pd.Index(ids, dtype=object)) if ids and flat else frame.reindex(ids or None)
    )


def _column(value: RValue) -> np.ndarray | None:
    if (strings := value.strings) is not None and "dim" not in value.attributes:
        return np.array(strings, object)
    if (numbers := value.numbers) is None or "dim" in value.attributes:
        return None
    if "factor" in value.classes or value.node.info.type.name == "LGL":
        is_factor = "factor" in value.classes
        levels = np.array(
            ["", *(value.text_of("levels") if is_factor else ["FALSE", "TRUE"])], object
        )
        return levels[np.nan_to_num(numbers + (not is_factor) * 1).astype(int)]
    if "Date" in value.classes:
        return pd.to_datetime(numbers, unit="D").strftime("%Y-%m-%d").fillna("").to_numpy(object)
    return numbers
