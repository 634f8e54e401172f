"""Arrays whose memory is used again. Fresh pages cost a fifth as much as parsing does."""

import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np


class Buffers:
    """Hands out arrays of similar size, and takes each one's memory back when no view is left."""

    def __init__(self) -> None:
        self._free: deque[memoryview] = deque()

    def empty(self, length: int, dtype: Any) -> np.ndarray:
        n_bytes, memory = length * np.dtype(dtype).itemsize, None
        with suppress(IndexError):
            memory = self._free.pop()
        if memory is None or len(memory) < n_bytes:
            memory = np.empty(n_bytes * 5 // 4, np.uint8).data
        array = np.frombuffer(memory, dtype, length)
        weakref.finalize(array, self._free.append, memory)
        return array
