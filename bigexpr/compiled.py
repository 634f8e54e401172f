"""How every Numba kernel is compiled: cached on disk, and free to run beside other threads."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with exact IEEE arithmetic."""
    return numba.njit(function, nogil=True, cache=True, error_model="numpy")


def vector_kernel(function: Function) -> Function:
    """Compile with leave to reorder sums, so that they use SIMD. NaN and infinity still work."""
    return numba.njit(
        function, nogil=True, cache=True, error_model="numpy", fastmath={"reassoc", "contract"}
    )


def scanning_kernel(function: Function) -> Function:
    """As `kernel`, for small functions that are called for every cell, and make no arrays.

    They count no references, which would cost several times as much as their work.
    """
    return numba.njit(
        function, nogil=True, cache=True, error_model="numpy", forceinline=True, _nrt=False
    )
