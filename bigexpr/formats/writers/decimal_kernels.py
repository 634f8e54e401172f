"""Numbers to decimal text."""

import numpy as np

from bigexpr.compiled import kernel

# Each is exact in float64, so an integer divided by one is what a parser makes of that decimal.
_POWERS = np.array([float(10**exponent) for exponent in range(23)])
_WHOLE_POWERS = np.array([10**exponent for exponent in range(17)], dtype=np.uint64)
_TEN = np.uint64(10)
_ZERO, _POINT, _MINUS, _NEWLINE, _N, _A = b"0.-\nNA"

SHORTEST = -1
WIDEST_CELL = 26


@kernel
def print_rows(
    values: np.ndarray,
    labels: np.ndarray,
    label_ends: np.ndarray,
    separator: int,
    decimals: int,
    text: np.ndarray,
) -> int:
    """Write each row's label and values into `text`, and return the length.

    With `decimals=SHORTEST`, a value gets the fewest digits that read back as the same number.
    Returns -1 on meeting one that needs an exponent or more than 15 digits.
    """
    at = 0
    rounded = np.empty(1, values.dtype)
    for row in range(values.shape[0]):
        for position in range(label_ends[row], label_ends[row + 1]):
            text[at] = labels[position]
            at += 1
        for value in values[row]:
            text[at] = separator
            at += 1
            if value == 0 and decimals == SHORTEST:
                text[at] = _ZERO
                at += 1
                continue
            if np.isnan(value):
                text[at], text[at + 1] = _N, _A
                at += 2
                continue
            size = np.float64(abs(value))
            if size >= 1e15:
                return -1
            places = _fewest_places(size, rounded) if decimals == SHORTEST else decimals
            if places < 0 or size * _POWERS[places] >= 1e16:
                return -1
            if value < 0:
                text[at] = _MINUS
                at += 1
            digits = np.uint64(np.rint(size * _POWERS[places]))
            while decimals == SHORTEST and places and digits % _TEN == 0:
                digits //= _TEN
                places -= 1
            width = places + 1
            while width < 17 and digits >= _WHOLE_POWERS[width]:
                width += 1
            end = at + width + (places > 0)
            point = end - places - 1 if places else -1
            for position in range(end - 1, at - 1, -1):
                if position == point:
                    text[position] = _POINT
                else:
                    text[position] = _ZERO + np.uint8(digits % _TEN)
                    digits //= _TEN
            at = end
        text[at] = _NEWLINE
        at += 1
    return at


@kernel
def _fewest_places(size: float, rounded: np.ndarray) -> int:
    """Decimal places that bring `size` back in the type of `rounded`, trailing zeros aside."""
    if size == np.floor(size):
        return 0
    # Any decimal of 6 digits survives float32, and any of 15 survives float64.
    fewest, most = (6, 9) if rounded.itemsize == 4 else (15, 15)
    places = 0 if size >= 10 else fewest - 1
    while places < 22 and size * _POWERS[places] < _POWERS[fewest - 1]:
        places += 1
    for tried in range(places, min(places + most - fewest, 22) + 1):
        rounded[0] = np.rint(size * _POWERS[tried]) / _POWERS[tried]
        if rounded[0] == size:
            return tried
    return -1
