"""Outputs that are whole or absent.

On a disk they are written under another name and moved into place. Object storage cannot rename,
so there a run claims an empty prefix, and the file that marks the output complete is written last.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.locations import Location
from bigexpr.outputs import disk, object_storage
from bigexpr.outputs.ownership import RUN_RECORD

__all__ = ["RUN_RECORD", "check_free", "staged_file", "staged_folder"]

_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_free(target: Location, overwrite: bool) -> None:
    """Refuse a folder or file that may not be written. Call it before the work, to fail early."""
    if locations.is_remote(target):
        object_storage.check_free(target, overwrite)
    else:
        with _writing(target):
            disk.check_free(target, overwrite)


@contextmanager
def staged_folder(target: Location, overwrite: bool) -> Iterator[str]:
    """Yield where to write a store or a result folder; it becomes `target` if all goes well.

    The writer must write the file that makes it complete (`zarr.json`, `run.json`) last.
    """
    check_free(target, overwrite)
    if locations.is_remote(target):
        with object_storage.claimed(target) as prefix:
            yield prefix
    else:
        with _writing(target), disk.staged(target, overwrite) as path:
            path.mkdir()
            yield str(path)


@contextmanager
def staged_file(target: Location, overwrite: bool) -> Iterator[Path]:
    """Yield a local path at which to write one file; it becomes `target` if all goes well."""
    check_free(target, overwrite)
    remote = locations.is_remote(target)
    staging = object_storage.uploaded(target) if remote else disk.staged(target, overwrite)
    with _writing(target), staging as path:
        yield path


@contextmanager
def _writing(target: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (*_OUT_OF_SPACE, errno.EACCES, errno.EROFS, errno.ENAMETOOLONG):
            raise
        if disk.is_unfinished(target):  # The output that holds it has a name that the user knows.
            raise
        advice = "Free some space, or choose" if error.errno in _OUT_OF_SPACE else "Choose"
        raise InputError(
            f"Cannot write {locations.shown(target)}: {os.strerror(error.errno)}. "
            f"{advice} another place. Nothing was changed."
        ) from error
