"""The names and metadata of a store's arrays, and how a user's column gets such a name."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import Any

FORMAT_VERSION = 1
METADATA = "zarr.json"
VALUES = "expression"
AXES = ("gene", "sample")
# A gene's samples lie side by side and unshuffled, so that its zeros make runs.
BLOSC = {"cname": "lz4", "clevel": 1, "shuffle": "noshuffle"}

_UNSAFE = re.compile(r"[^\w .()+,=-]|^[. ]|[. ]$")
_LONGEST_NAME = 120


def array_metadata(
    axes: Sequence[str], shape: Sequence[int], chunk: Sequence[int], dtype: str
) -> dict[str, Any]:
    """An array's `zarr.json`, without any attributes. `dtype` is "string", or a float's name."""
    is_text, item_size = dtype == "string", {"string": 1, "float32": 4, "float64": 8}[dtype]
    serializer = ("vlen-utf8", {}) if is_text else ("bytes", {"endian": "little"})
    blosc = "blosc", {"typesize": item_size, **BLOSC, "blocksize": 0}
    codecs = [{"name": name, "configuration": how} for name, how in (serializer, blosc)]
    return {
        "shape": list(shape),
        "data_type": dtype,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": list(chunk)}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "fill_value": "" if is_text else "NaN",
        "codecs": [*codecs, {"name": "crc32c"}],
        "attributes": {},
        "dimension_names": list(axes),
        "zarr_format": 3,
        "node_type": "array",
        "storage_transformers": [],
    }


def array_names(columns: Iterable[tuple[str, str]]) -> list[str]:
    """For each (axis, column), a name that is a safe folder name and differs in more than case."""
    taken = {name.casefold() for name in (VALUES, METADATA, *AXES)}
    names = []
    for axis, column in columns:
        name = _UNSAFE.sub("_", column) or "unnamed"
        if len(name.encode(errors="replace")) > _LONGEST_NAME:
            name = name[:25] + hashlib.sha256(column.encode(errors="replace")).hexdigest()[:8]
        while name.casefold() in taken or name.startswith("__"):
            name = f"{axis}_{name}" if not name.startswith(f"{axis}_") else f"{name}_2"
        taken.add(name.casefold())
        names.append(name)
    return names
