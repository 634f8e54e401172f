"""The compiled parser: ordinary lines of numbers. It stops at any other line.

Every text ends in a line feed and every loop stops at one, so no read passes the end. Positions
are unsigned, which spares Numba's check for negative indices.
"""

import numpy as np

from bigexpr.compiled import kernel

# What becomes of a column that holds no values; one that does has its place among them, from 0.
LABEL, SKIPPED, EMPTY = -1, -2, -3

_LINE_FEED, _RETURN, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO = b'\n\r "+-0'
_A, _E, _N = b"aen"
_LOWER_CASE = 32
_ONE = np.uint64(1)
_POWERS = np.array([float(10**exponent) for exponent in range(23)])


@kernel
def parse_lines(
    text: np.ndarray,
    start: int,
    slots: np.ndarray,
    delimiter: int,
    decimal: int,
    values: np.ndarray,
    labels: np.ndarray,
) -> tuple[int, int, int, bool]:
    """Fill rows of `values`, and `labels` with each LABEL cell and a line feed.

    Returns where it stopped, the rows and label bytes written, and whether float32 will do.
    """
    line, row, n_label_bytes, narrow = np.uint64(start), 0, np.uint64(0), True
    last = len(slots) - 1
    while line < np.uint64(len(text)):
        at, used, named = line, n_label_bytes, False
        for column in range(last + 1):
            slot = slots[column]
            if slot >= 0:
                # The usual cell: up to six digits, perhaps with a decimal mark.
                end, whole, decimals = at, 0, np.uint64(0)
                while np.uint8(text[end] - _ZERO) < 10:
                    whole = whole * 10 + (np.int64(text[end]) - _ZERO)
                    end += _ONE
                n_digits = end - at
                if text[end] == decimal:
                    end += _ONE
                    while np.uint8(text[end] - _ZERO) < 10:
                        whole = whole * 10 + (np.int64(text[end]) - _ZERO)
                        end += _ONE
                    decimals = end - at - n_digits - _ONE
                    n_digits += decimals
                if text[end] == delimiter and n_digits - _ONE < np.uint64(6) and column < last:
                    values[row, np.uint64(slot)] = whole / _POWERS[decimals]
                    at = end + _ONE
                    continue
                value, at, understood = _number(text, at, decimal)
                values[row, slot] = value
                narrow = narrow and _fits_float32(value)
            else:
                first, end, at, understood = _text(text, at, delimiter)
                understood = understood and (slot != EMPTY or first == end)
                if slot == LABEL:
                    named = named or first < end
                    while first < end:
                        labels[used] = text[first]
                        used += _ONE
                        first += _ONE
                    labels[used] = _LINE_FEED
                    used += _ONE
            at, separated = _next_cell(text, at, delimiter, column == last)
            if not (understood and separated):
                return np.int64(line), row, np.int64(n_label_bytes), narrow
        if not named:
            break
        line, row, n_label_bytes = at, row + 1, used
    return np.int64(line), row, np.int64(n_label_bytes), narrow


@kernel
def fits_float32(values: np.ndarray) -> bool:
    """Whether float32 gives back every digit of these float64 values."""
    for value in values:  # noqa: SIM110
        if not _fits_float32(value):
            return False
    return True


@kernel
def _fits_float32(value: float) -> bool:
    """It holds whole numbers up to 2^24, and others of six significant digits."""
    size = abs(value)
    if not size < 1e5:
        return np.isnan(size) or (size <= 2**24 and size == np.rint(size))
    if size == np.rint(size):
        return True
    decimals = 1
    while decimals < 22 and size * _POWERS[decimals] < 1e5:
        decimals += 1
    return np.rint(size * _POWERS[decimals]) / _POWERS[decimals] == size


@kernel
def _next_cell(text: np.ndarray, at: np.uint64, delimiter: int, last: bool) -> tuple:
    """Step over padding and the delimiter, or after the last cell to the next line."""
    start = at
    while text[at] == _SPACE or text[at] == _RETURN or (last and text[at] == delimiter):
        at += _ONE
    if last:
        return at + _ONE, text[at] == _LINE_FEED
    if delimiter == _SPACE:
        return at, at > start and text[at] != _LINE_FEED
    return at + _ONE, text[at] == delimiter


@kernel
def _text(text: np.ndarray, at: np.uint64, delimiter: int) -> tuple:
    """Where the cell's trimmed text starts and ends, where the cell ends, and whether it closed."""
    while text[at] == _SPACE:
        at += _ONE
    quoted = text[at] == _QUOTE
    at += np.uint64(quoted)
    first, closer = at, _QUOTE if quoted else delimiter
    while text[at] != closer and text[at] != _LINE_FEED:
        at += _ONE
    end = at
    while end > first and text[end - _ONE] <= _SPACE:
        end -= _ONE
    while first < end and text[first] <= _SPACE:
        first += _ONE
    if quoted and text[at] == _QUOTE:
        return first, end, at + _ONE, True
    return first, end, at, not quoted


@kernel
def _number(text: np.ndarray, at: np.uint64, decimal: int) -> tuple:
    """A number with any padding, quotes, sign and exponent; or NaN for nothing, NA and NaN."""
    while text[at] == _SPACE:
        at += _ONE
    quoted = text[at] == _QUOTE
    at += np.uint64(quoted)
    start, negative = at, text[at] == _MINUS
    at += np.uint64(negative or text[at] == _PLUS)
    whole, exponent, n_digits, marked = 0, 0, 0, False
    while True:
        if np.uint8(text[at] - _ZERO) < 10:
            n_digits += 1
            # Digits past the eighteenth are beyond float64.
            if whole < 10**17:
                whole = whole * 10 + (np.int64(text[at]) - _ZERO)
                exponent -= marked
            else:
                exponent += not marked
        elif text[at] == decimal and not marked:
            marked = True
        else:
            break
        at += _ONE
    if n_digits == 0:
        value, understood = np.nan, at == start
        if text[at] | _LOWER_CASE == _N and text[at + _ONE] | _LOWER_CASE == _A:
            at += _ONE + _ONE
            at += np.uint64(text[at] | _LOWER_CASE == _N)
    else:
        understood = True
        if text[at] | _LOWER_CASE == _E:
            at += _ONE
            sign, power = -1 if text[at] == _MINUS else 1, 0
            at += np.uint64(sign < 0 or text[at] == _PLUS)
            understood = np.uint8(text[at] - _ZERO) < 10
            while np.uint8(text[at] - _ZERO) < 10 and power < 1000:
                power = power * 10 + (np.int64(text[at]) - _ZERO)
                at += _ONE
            exponent += sign * power
        exact = abs(exponent) <= 22 and (exponent <= 0 or whole <= 2**53)
        understood = understood and (exact or whole == 0)
        value = _scaled(whole, exponent) if exact else 0.0
        value = -value if negative else value
    if quoted and text[at] == _QUOTE:
        return value, at + _ONE, understood
    return value, at, understood and not quoted


@kernel
def _scaled(whole: int, exponent: int) -> float:
    """whole × 10^exponent, rounded once."""
    power, rounded = _POWERS[abs(exponent)], float(whole)
    if exponent >= 0:
        return rounded * power
    quotient = rounded / power
    if whole <= 2**53:
        return quotient
    # `rounded` lost digits, so correct by the exact remainder (Dekker's product).
    q_high, p_high = _high_half(quotient), _high_half(power)
    q_low, p_low = quotient - q_high, power - p_high
    product = quotient * power
    error = q_high * p_high - product + q_high * p_low + q_low * p_high + q_low * p_low
    return quotient + (rounded - product - error + (whole - np.int64(rounded))) / power


@kernel
def _high_half(value: float) -> float:
    spread = value * (2.0**27 + 1)
    return spread - (spread - value)
