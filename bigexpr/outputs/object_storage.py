"""Outputs on object storage, where nothing can be renamed."""

import os
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.locations import Location
from bigexpr.outputs.ownership import RUN_RECORD

_CLAIM = ".unfinished-"
_CLAIM_ATTEMPTS = 6
_MARKERS = (RUN_RECORD, "zarr.json")


def check_free(target: Location, overwrite: bool) -> None:
    name = locations.shown(target)
    if locations.is_web(name):
        raise InputError(f"Cannot write to {name}. Choose a folder or an s3:// URL.")
    if overwrite:
        raise InputError(
            f"--overwrite is refused on object storage, where {name} cannot be replaced in one "
            "step. Choose a new name, or delete the old output first."
        )
    system, path = locations.filesystem(target)
    with locations.reaching(target):
        _require_empty(_keys(system, path), name)


def _keys(system: Any, path: str) -> list[str]:
    """Every object at or under a path, but for empty ones, which stand for folders."""
    bucket = path.partition("/")[0]
    try:
        found = system.find(path, detail=True)
    except FileNotFoundError:
        raise InputError(f"The bucket {bucket!r} does not exist. Check the path.") from None
    except PermissionError:
        # After an empty listing s3fs asks for an object of that name, and one who may list only
        # a prefix is told that a missing object is forbidden. With `prefix`, it only lists.
        found = system.find(path, detail=True, prefix=_CLAIM)
    return [key for key, about in found.items() if about["size"] or _is_claim(key)]


def _require_empty(keys: list[str], name: str) -> None:
    if any(map(_is_claim, keys)) and not _is_whole(keys):
        raise InputError(
            f"Another run is writing {name}, or was killed there. Choose another name, or delete "
            "it once that run is over."
        )
    if keys:
        raise InputError(f"{name} already exists. Choose another name.")


def _is_whole(keys: list[str]) -> bool:
    """Whether a marker lies beside the outermost claim."""
    folder = min((key.rpartition("/")[0] for key in keys if _is_claim(key)), key=len)
    return any(f"{folder}/{marker}" in keys for marker in _MARKERS)


def _is_claim(key: str) -> bool:
    return key.rpartition("/")[2].startswith(_CLAIM)


@contextmanager
def claimed(target: Location) -> Iterator[str]:
    """Yield the prefix once it is this run's alone, and empty it again if the run fails."""
    system, path = locations.filesystem(target)
    path = path.rstrip("/")
    claim = f"{path}/{_CLAIM}{os.urandom(8).hex()}"
    with locations.reaching(target):
        try:
            _claim(system, path, claim, locations.shown(target))
        except BaseException:
            with suppress(Exception):
                system.rm_file(claim)
            raise
    try:
        yield locations.absolute(target)
    except BaseException:
        with suppress(Exception):
            written = [key for key in _keys(system, path) if key != claim]
            markers = [key for key in written if key.endswith(_MARKERS)]
            for keys in filter(None, (markers, written, [claim])):
                system.rm(keys)
        raise
    # The output is whole. Where nothing may be deleted, the empty claim stays beside it.
    with locations.reaching(target), suppress(PermissionError):
        system.rm_file(claim)


def _claim(system: Any, path: str, claim: str, name: str) -> None:
    """Write first and list second: of two runs, at least one sees the other, and gives way.

    That needs only consistent listings, which more servers have than conditional writes.
    """
    others: list[str] = []
    for attempt in range(_CLAIM_ATTEMPTS):
        system.pipe_file(claim, b"")
        others = [key for key in _keys(system, path) if key != claim]
        if not others or not all(map(_is_claim, others)):
            break
        system.rm_file(claim)
        time.sleep(random.SystemRandom().uniform(0, 0.05 * 2**attempt))
    _require_empty(others, name)


@contextmanager
def uploaded(target: Location) -> Iterator[Path]:
    """Yield a temporary file, then upload it. An object appears whole or not at all."""
    system, path = locations.filesystem(target)
    with tempfile.TemporaryDirectory(prefix="bigexpr-") as folder:
        yield Path(folder, "new")
        with locations.reaching(target):
            _require_empty(_keys(system, path), locations.shown(target))
            system.put_file(f"{folder}/new", path, mode="create")
