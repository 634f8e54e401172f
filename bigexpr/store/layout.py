"""The names that a store uses, and how a user's column name becomes one of them."""

import hashlib
import re
from collections.abc import Iterable

FORMAT_VERSION = 1
METADATA = "zarr.json"
VALUES = "expression"
AXES = ("gene", "sample")

_UNSAFE = re.compile(r"[^\w .()+,=-]|^[. ]|[. ]$")
_LONGEST_NAME = 120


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
