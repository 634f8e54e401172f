"""Packing a chunk as a Blosc frame of LZ4, looking only for runs of one value.

Nearly all that LZ4 gains on expression values is from their runs of zeros. Its general search takes
as long as parsing the text, and leaves many short matches that slow every later read. Any Blosc
library unpacks these frames.
"""

import struct

import numpy as np
from numpy import uint64

from bigexpr.compiled import scanning_kernel

# The frame's versions, flags (LZ4, not shuffled, not split), item size, unpacked size, block size
# and packed size; then where its one block starts, and that block's packed size.
_HEADER = struct.Struct("<4B5i")
_VERSIONS, _FLAGS, _BLOCK_START = (2, 1), 0x30, 20
_WORD = 8  # bytes compared at a time
_TAIL = 2  # words left alone, since LZ4 must end in 12 bytes that start no match
_ONE = uint64(1)


def packed_room(n_bytes: int) -> int:
    return _HEADER.size + n_bytes + n_bytes // 255 + 16


def pack(chunk: np.ndarray, room: np.ndarray) -> int:
    """Write a C-contiguous chunk's frame into bytes of `packed_room`, and return its length."""
    plain, block = chunk.reshape(-1).view(np.uint8), room[_HEADER.size :]
    words = plain[: len(plain) // _WORD * _WORD].view(np.uint64)
    length = _lz4_of_runs(words, plain, block)
    if length >= len(plain):  # To Blosc, a block of its unpacked size is a plain copy.
        length = len(plain)
        block[:length] = plain
    total = _HEADER.size + length
    sizes = len(plain), len(plain), total, _BLOCK_START, length
    _HEADER.pack_into(room.data, 0, *_VERSIONS, _FLAGS, chunk.itemsize, *sizes)
    return total


@scanning_kernel
def _lz4_of_runs(words: np.ndarray, plain: np.ndarray, out: np.ndarray) -> int:
    at, written, copied, end = _ONE, uint64(0), uint64(0), uint64(max(len(words) - _TAIL, 0))
    while at < end:
        value = words[at]
        if value != words[at - _ONE]:
            at += _ONE
            continue
        start = at * uint64(_WORD)
        at += _ONE
        while at < end and words[at] == value:
            at += _ONE
        beyond_least = at * uint64(_WORD) - start - uint64(4)
        written = _literals(plain, copied, start, beyond_least, out, written)
        out[written], out[written + _ONE] = _WORD, 0  # how far back the match is
        written = _rest_of_length(beyond_least, out, written + uint64(2))
        copied = at * uint64(_WORD)
    return int(np.int64(_literals(plain, copied, uint64(len(plain)), uint64(0), out, written)))


@scanning_kernel
def _literals(
    plain: np.ndarray, start: uint64, stop: uint64, match: uint64, out: np.ndarray, at: uint64
) -> uint64:
    """A sequence's token, which has four bits for each length, and the bytes to copy."""
    length = stop - start
    out[at] = min(length, uint64(15)) << uint64(4) | min(match, uint64(15))
    at = _rest_of_length(length, out, at + _ONE)
    for offset in range(length):
        out[at + uint64(offset)] = plain[start + uint64(offset)]
    return at + length


@scanning_kernel
def _rest_of_length(length: uint64, out: np.ndarray, at: uint64) -> uint64:
    if length < uint64(15):
        return at
    length -= uint64(15)
    while length >= uint64(255):
        out[at] = 255
        at, length = at + _ONE, length - uint64(255)
    out[at] = length
    return at + _ONE
