"""Numbers to decimal text."""

import numpy as np
from numba import int64, uint64

from bigexpr.compiled import kernel

WIDEST_CELL = 26

# Each is exact in float64, so an integer divided by one is what a parser makes of that decimal.
_POWERS = np.array([float(10**exponent) for exponent in range(23)])
_WHOLE_POWERS = np.array([10**exponent for exponent in range(17)], dtype=np.uint64)
_ZERO, _POINT, _MINUS, _NEWLINE, _N, _A = b"0.-\nNA"

# For each number under 10,000: its four digits, its length as a whole part, and its length as a
# fraction with the point but without trailing zeros.
_QUAD = np.arange(10_000)[:, None]
_QUAD_DIGITS = (_QUAD // [1000, 100, 10, 1] % 10 + _ZERO).astype(np.uint8).ravel()
_WHOLE_LENGTH = (_QUAD >= [0, 10, 100, 1000]).sum(axis=1).astype(np.uint8)
_FRACTION_LENGTH = (_QUAD % [10_000, 10_000, 1000, 100, 10] > 0).sum(axis=1).astype(np.uint8)


@kernel
def print_rows(
    values: np.ndarray,
    labels: np.ndarray,
    label_ends: np.ndarray,
    separator: int,
    padded: bool,
    text: np.ndarray,
) -> int:
    """Write each row's label and values into `text`, and return the length.

    A value gets the fewest digits that read back as the same number; if `padded`, small ones get
    four decimals. Returns -1 on meeting one that needs an exponent or more than 15 digits.
    """
    # Positions are unsigned, which spares every store a test for a negative index.
    at = uint64(0)
    rounded = np.empty(1, values.dtype)
    # Any decimal of 6 digits survives float32, so a longer one may not be the shortest.
    short = 1e6 if values.itemsize == 4 else 1e8
    for row in range(values.shape[0]):
        for position in range(label_ends[row], label_ends[row + 1]):
            text[at] = labels[position]
            at += uint64(1)
        for column in range(values.shape[1]):
            value = values[row, column]
            text[at] = separator
            text[at + uint64(1)] = _MINUS
            at += uint64(1 + (value < 0))
            size = np.float64(abs(value))
            scaled = np.rint(size * 1e4)
            rounded[0] = scaled / 1e4
            if (rounded[0] == size) & (scaled < (1e8 if size == np.rint(size) else short)):
                # The usual case, without a branch: zeros come at random, and would be mispredicted.
                whole, fraction = divmod(uint64(scaled), uint64(10_000))
                length = uint64(_WHOLE_LENGTH[whole])
                for k in range(4):
                    digit = uint64(4) * whole + uint64(4 + k) - length
                    text[at + uint64(k)] = _QUAD_DIGITS[min(digit, uint64(39_999))]
                at += length
                text[at] = _POINT
                for k in range(4):
                    text[at + uint64(k + 1)] = _QUAD_DIGITS[uint64(4) * fraction + uint64(k)]
                at += uint64(5 if padded else _FRACTION_LENGTH[fraction])
            elif np.isnan(size):
                text[at], text[at + uint64(1)] = _N, _A
                at += uint64(2)
            else:
                places = _fewest_places(size, rounded)
                if places < 0:
                    return -1
                at = _print_decimal(uint64(np.rint(size * _POWERS[places])), places, text, at)
        text[at] = _NEWLINE
        at += uint64(1)
    return int64(at)


@kernel
def _fewest_places(size: float, rounded: np.ndarray) -> int:
    """Decimal places that bring `size` back in the type of `rounded`, trailing zeros aside."""
    if size >= 1e15:
        return -1
    if size == np.rint(size):
        return 0
    fewest, most = (6, 9) if rounded.itemsize == 4 else (15, 15)
    places = 0 if size >= 100 else fewest - 2
    while places < 22 and size * _POWERS[places] < _POWERS[fewest - 1]:
        places += 1
    for tried in range(places, min(places + most - fewest, 22) + 1):
        rounded[0] = np.rint(size * _POWERS[tried]) / _POWERS[tried]
        if rounded[0] == size:
            return tried
    return -1


@kernel
def _print_decimal(digits: int, places: int, text: np.ndarray, at: int) -> int:
    """Write `digits` over ten to the power `places`, and return where it ends."""
    ten = uint64(10)
    while places and digits % ten == 0:
        digits //= ten
        places -= 1
    width = places + 1
    while width < 17 and digits >= _WHOLE_POWERS[width]:
        width += 1
    end = at + uint64(width + (places > 0))
    for position in range(width):
        text[end - uint64(1 + position + (0 < places <= position))] = uint64(_ZERO) + digits % ten
        digits //= ten
    if places:
        text[end - uint64(places + 1)] = _POINT
    return end
