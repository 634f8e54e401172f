"""How every Numba kernel is compiled: cached on disk, and free to run beside other threads."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

INNER_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "_nrt": False}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with exact IEEE arithmetic."""
    return _compiled(function)


def vector_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with leave to reorder sums, so that they use SIMD. NaN and infinity still work."""
    return _compiled(function, fastmath={"reassoc", "contract"})


def scanning_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """As `kernel`, for small functions that are called for every cell, and make no arrays.

    They count no references, which would cost several times as much as their work.
    """
    return _compiled(function, forceinline=True, _nrt=False)


def inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """As `vector_kernel`, for one that only kernels call and that makes no arrays.

    With no way in from Python and no references to count, it is quicker to compile.
    """
    return register_jitable(**INNER_OPTIONS)(function)


def _compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", **options)
    if dispatcher is function:  # NUMBA_DISABLE_JIT
        return function
    # A first call looks its arguments up, without a lock, in a table that compiling adds to.
    dispatcher.typeof_pyval = global_compiler_lock(dispatcher.typeof_pyval)
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # Neither the install nor the home folder is writable.
        with suppress(OSError, RuntimeError):
            numba.config.CACHE_DIR = _private_folder()
            dispatcher.enable_caching()
    return dispatcher


def _private_folder() -> str:
    """A temporary folder that nobody else can write to, since Numba runs what it finds there."""
    folder = Path(tempfile.gettempdir(), f"bigexpr-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    about = folder.lstat()
    if about.st_uid != os.getuid() or not stat.S_ISDIR(about.st_mode) or about.st_mode & 0o077:
        raise PermissionError(folder)
    return str(folder)
