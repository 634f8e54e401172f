"""Writing beside the target, then moving into place in one step.

A run works in the hidden folder `.NAME.partial-XXXXXXXX`, and holds a lock on a file in it. The
system lets go of that lock however the run ends, which tells the next run what it may clear away.
"""

import atexit
import errno
import fcntl
import glob
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bigexpr import locations
from bigexpr.errors import InputError, examples
from bigexpr.locations import Location
from bigexpr.outputs import ownership

_SECONDS_TO_LOCK = 60


def check_free(target: Location, overwrite: bool) -> None:
    path, name = Path(locations.absolute(target)), locations.shown(target)
    if path.is_mount() or (_exists(path) and path == Path.cwd()):
        what = "a mount point" if path.is_mount() else "the working folder"
        raise InputError(
            f"{name} is {what}, so it cannot be replaced in one step. "
            f"Name a folder inside it, such as {locations.join(name, 'results')}."
        )
    parent = next(folder for folder in path.parents if _exists(folder))
    if not (parent.is_dir() and os.access(parent, os.W_OK | os.X_OK)):
        fault = "may not be written to" if parent.is_dir() else "is not a folder"
        raise InputError(f"Cannot write {name}: {parent} {fault}. Choose another place.")
    if _clear_abandoned(path):
        raise InputError(f"Another run is writing {name}. Wait for it, or choose another name.")
    _check_replaceable(path, name, overwrite)


def _exists(path: Path) -> bool:
    """`Path.exists` takes any error for absence, and what is absent may be written over."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def _check_replaceable(path: Path, name: str, overwrite: bool) -> None:
    if not _exists(path) or (path.is_dir() and not any(path.iterdir())):
        return
    if not overwrite:
        raise InputError(f"{name} already exists. Choose another name, or pass --overwrite.")
    if path.is_dir():
        foreign = ownership.foreign_entries(path)
        fault = f"holds {examples(foreign)}" if foreign else ""
    else:
        fault = "" if ownership.is_signed(path) else "was made, copied or edited by something else"
    if fault:
        raise InputError(
            f"--overwrite replaces only what bigexpr wrote, and {name} {fault}. "
            "Choose another name, or move that away."
        )


@contextmanager
def staged(target: Location, overwrite: bool) -> Iterator[Path]:
    """Yield a path at which to make a file or a folder, and then move that to `target`."""
    path, name = Path(locations.absolute(target)), locations.shown(target)
    work = path.with_name(_work_prefix(path) + os.urandom(4).hex())
    new = work / "new"
    try:
        work.mkdir(parents=True)
        with (work / "unlocked").open("wb") as lock:
            with suppress(OSError):  # Without locks, as on some network disks, nothing is cleared.
                fcntl.flock(lock, fcntl.LOCK_EX)
            (work / "unlocked").rename(work / "lock")
            yield new
            if not _exists(work / "lock"):
                raise InputError(f"The unfinished {name} was removed meanwhile. Run again.")
            if new.is_file():
                ownership.sign_file(new)
            _move_into_place(new, path, name, overwrite)
    except BaseException:
        # Tasks that were running may write a little more before their threads or workers stop.
        atexit.register(_discard, work, path)
        raise
    finally:
        _discard(work, path)


def _move_into_place(new: Path, path: Path, name: str, overwrite: bool) -> None:
    if _move_if_free(new, path):
        return
    _check_replaceable(path, name, overwrite)
    if new.is_file() and path.is_file():
        new.replace(path)
    elif not _exchange(new, path):
        path.rename(new.with_name("old"))  # If the run dies here, `_discard` puts it back.
        new.rename(path)


def _move_if_free(new: Path, path: Path) -> bool:
    """Of two runs that get here at once, the system lets only one succeed."""
    try:
        if new.is_dir():
            new.rename(path)
        else:
            path.hardlink_to(new)
    except OSError as error:
        if error.errno in (errno.EEXIST, errno.ENOTEMPTY, errno.ENOTDIR) or _exists(path):
            return False
        new.rename(path)  # This disk has no hard links.
    return True


def _exchange(one: Path, other: Path) -> bool:
    """Swap two paths in one step, where the system and the disk can. Python has no call for it."""
    import ctypes

    system, swap, from_here = ctypes.CDLL(None), 2, -100
    if sys.platform == "darwin":
        return system.renamex_np(bytes(one), bytes(other), swap) == 0
    rename = getattr(system, "renameat2", None)
    return rename is not None and rename(from_here, bytes(one), from_here, bytes(other), swap) == 0


def is_unfinished(location: Location) -> bool:
    return any(folder.match(".*.partial-*/new") for folder in Path(location).parents)


def _work_prefix(path: Path) -> str:
    return f".{path.name}.partial-"


def _discard(work: Path, path: Path) -> None:
    if (work / "old").exists() and _exists(work / "new") and not _exists(path):
        (work / "old").rename(path)
    # Markers go first, so that what a kill leaves of a replaced output does not open as complete.
    for marker in (ownership.RUN_RECORD, "zarr.json"):
        for folder in ("new", "old"):
            with suppress(OSError):
                (work / folder / marker).unlink()
    shutil.rmtree(work, ignore_errors=True)


def _clear_abandoned(path: Path) -> bool:
    """Remove what killed runs left of `path`, and say whether a live run is writing it."""
    alive = False
    for work in path.parent.glob(glob.escape(_work_prefix(path)) + "[0-9a-f]" * 8):
        try:
            if _exists(work / "lock"):
                with (work / "lock").open("rb") as lock:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            elif time.time() - work.stat().st_mtime < _SECONDS_TO_LOCK:
                continue
        except OSError as error:
            alive |= isinstance(error, BlockingIOError)
        else:
            _discard(work, path)
    return alive
