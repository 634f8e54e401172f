"""The compiled parser: ordinary lines of numbers. It stops at any other line.

Every text ends in a line feed and every loop stops at one, so no read passes the end. Positions
are unsigned, which spares Numba's check for negative indices.
"""

import numpy as np
from numpy import uint64

from bigexpr.compiled import scanning_kernel

# What becomes of a column that holds no values; one that does has its place among them, from 0.
LABEL, SKIPPED, EMPTY = -1, -2, -3

_LINE_FEED, _RETURN, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO = b'\n\r "+-0'
_PADDING, _COMMENT_MARKS = tuple(b" \t"), tuple(b"#!")
_A, _E, _N = b"aen"
_LOWER_CASE = 32
_ONE, _BYTE = uint64(1), uint64(8)
_POWERS = np.array([float(10**exponent) for exponent in range(23)])


@scanning_kernel
def parse_lines(
    text: np.ndarray,
    start: int,
    slots: np.ndarray,
    runs: np.ndarray,
    marks: tuple[int, int],
    values: np.ndarray,
    labels: np.ndarray,
) -> tuple[int, int, int, bool]:
    """Fill rows of `values`, and `labels` with each LABEL cell and a line feed.

    `runs` has, for each column, how many columns of values follow it without a break. `marks`
    are the delimiter and the decimal mark. Returns where it stopped, the rows and label bytes
    written, and whether float32 will do.
    """
    line, row, n_label_bytes, narrow = uint64(start), 0, uint64(0), True
    while line < uint64(len(text)):
        at, column, used, named, understood = line, 0, n_label_bytes, False, True
        if text[line + uint64(text[line] == _QUOTE)] in _COMMENT_MARKS:
            break
        while understood and column < len(slots):
            slot = slots[column]
            if slot >= 0:
                cells = values[row, slot : slot + runs[column] + 1]
                at, understood, fits = _numbers(text, at, marks, cells)
                column, narrow = column + runs[column], narrow and fits
            else:
                first, end, at, understood = _text(text, at, marks[0])
                understood = understood and (slot != EMPTY or first == end)
                if slot == LABEL:
                    named = named or first < end
                    used = _copy_label(text, first, end, labels, used)
            column += 1
            if understood:
                at, understood = _next_cell(text, at, marks[0], column == len(slots))
        if not (understood and named):
            break
        line, row, n_label_bytes = at, row + 1, used
    return int(np.int64(line)), row, int(np.int64(n_label_bytes)), narrow


@scanning_kernel
def _next_cell(text: np.ndarray, at: uint64, delimiter: int, last: bool) -> tuple:
    """Step over padding and the delimiter, or after the last cell to the next line."""
    start = at
    while text[at] == _SPACE or (last and (text[at] == _RETURN or text[at] == delimiter)):
        at += _ONE
    if last:
        return at + _ONE, text[at] == _LINE_FEED
    if delimiter == _SPACE:
        return at, at > start and text[at] != _LINE_FEED
    return at + _ONE, text[at] == delimiter


@scanning_kernel
def _text(text: np.ndarray, at: uint64, delimiter: int) -> tuple:
    """Where the cell's trimmed text starts and ends, where the cell ends, and whether it closed."""
    while text[at] == _SPACE:
        at += _ONE
    quoted = text[at] == _QUOTE
    at += uint64(quoted)
    first, closer = at, _QUOTE if quoted else delimiter
    while text[at] != closer and text[at] != _LINE_FEED and text[at] != _RETURN:
        at += _ONE
    end = at
    while end > first and text[end - _ONE] in _PADDING:
        end -= _ONE
    while first < end and text[first] in _PADDING:
        first += _ONE
    closed = quoted and text[at] == _QUOTE
    return first, end, at + uint64(closed), closed == quoted


@scanning_kernel
def _copy_label(
    text: np.ndarray, first: uint64, end: uint64, labels: np.ndarray, used: uint64
) -> uint64:
    while first < end:
        labels[used] = text[first]
        first, used = first + _ONE, used + _ONE
    labels[used] = _LINE_FEED
    return used + _ONE


@scanning_kernel
def _numbers(text: np.ndarray, at: uint64, marks: tuple[int, int], cells: np.ndarray) -> tuple:
    """Fill `cells`. Returns the end of the last, whether all were read, and if float32 will do."""
    delimiter, decimal = marks
    cell, last, narrow, last_decimals = uint64(0), uint64(len(cells) - 1), True, 0
    while True:
        start = at
        whole, n_whole, n_decimals, exponent, at = _digits(text, at, decimal)
        plain = text[at] == delimiter and 0 < n_whole + n_decimals <= 6
        if plain:
            cells[cell] = whole / _POWERS[uint64(n_decimals)]
        else:
            if at == start:
                whole, exponent, at, sign = _decorated_number(text, at, marks)
            else:
                exponent, at, sign = _exponent(text, at, exponent, n_whole + n_decimals > 0)
            value, exact = _scaled(whole, exponent)
            if sign == 0 or not exact:
                return at, False, narrow
            cells[cell] = sign * value
            narrow = narrow and ((whole < 10**6 and exponent <= 0) or _fits_float32(value))
        if cell == last:
            return at, True, narrow
        cell += _ONE
        if plain:
            at += _ONE
            if n_decimals == last_decimals > 0:
                at, cell = _cells_alike(text, at, marks, n_whole, n_decimals, cells, cell)
            last_decimals = n_decimals
        else:
            at, separated = _next_cell(text, at, delimiter, False)
            if not separated:
                return at, False, narrow


@scanning_kernel
def _digits(text: np.ndarray, at: uint64, decimal: int) -> tuple:
    """The digits as one number, how many stood before and after the mark, its power of ten, and
    the end. Digits past the eighteenth are beyond float64, and are dropped.
    """
    start, whole, dropped = at, 0, 0
    while np.uint8(text[at] - _ZERO) < 10:
        dropped += whole >= 10**17
        whole = whole if whole >= 10**17 else whole * 10 + (int(text[at]) - _ZERO)
        at += _ONE
    n_whole = np.int64(at - start)
    if text[at] != decimal:
        return whole, n_whole, 0, dropped, at
    at = start = at + _ONE
    while np.uint8(text[at] - _ZERO) < 10 and whole < 10**17:
        whole = whole * 10 + (int(text[at]) - _ZERO)
        at += _ONE
    exponent = dropped - np.int64(at - start)
    while np.uint8(text[at] - _ZERO) < 10:
        at += _ONE
    return whole, n_whole, np.int64(at - start), exponent, at


@scanning_kernel
def _cells_alike(
    text: np.ndarray,
    at: uint64,
    marks: tuple[int, int],
    n_whole: int,
    n_decimals: int,
    cells: np.ndarray,
    cell: uint64,
) -> tuple:
    """Read on while cells have this very shape, as in 7.2479, each as one word of eight bytes."""
    mark, end = uint64(8 * n_whole), uint64(8 * (n_whole + n_decimals + 1))
    before_mark, within = (_ONE << mark) - _ONE, ~uint64(0) >> (uint64(56) - end)
    pattern = uint64(0x3030303030303030)
    pattern ^= uint64(marks[1] ^ _ZERO) << mark | uint64(marks[0] ^ _ZERO) << end
    # Adding this sets a byte's top bit if it is over 9, or for the two marks over 0.
    headroom = uint64(0x7676767676767676) + (uint64(9) << mark) + (uint64(9) << end)
    while cell + _ONE < uint64(len(cells)) and at + _BYTE <= uint64(len(text)):
        word = uint64(0)
        for byte in range(8):
            word |= uint64(text[at + uint64(byte)]) << uint64(8 * byte)
        digits = (word ^ pattern) & within
        if digits == 0:
            cells[cell] = 0
        elif (digits + headroom | digits) & uint64(0x8080808080808080):
            break
        else:
            joined = (digits & before_mark) << _BYTE | digits & ~before_mark
            cells[cell] = _eight_digits(joined << (uint64(64) - end)) / _POWERS[uint64(n_decimals)]
        cell, at = cell + _ONE, at + end // _BYTE + _ONE
    return at, cell


@scanning_kernel
def _eight_digits(digits: uint64) -> np.int64:
    """A digit in each byte, the lowest byte first, merged into pairs, fours and one number."""
    digits = digits * uint64(10 * 2**8 + 1) >> _BYTE & uint64(0x00FF00FF00FF00FF)
    digits = digits * uint64(100 * 2**16 + 1) >> uint64(16) & uint64(0x0000FFFF0000FFFF)
    return np.int64(digits * uint64(10_000 * 2**32 + 1) >> uint64(32))


@scanning_kernel
def _decorated_number(text: np.ndarray, at: uint64, marks: tuple[int, int]) -> tuple:
    """A cell with padding, quotes or a sign: its digits, power of ten, end, and sign.

    The sign is NaN for a missing value, and 0 for a cell that is not understood.
    """
    while text[at] == _SPACE:
        at += _ONE
    quoted = text[at] == _QUOTE
    start = at = at + uint64(quoted)
    negative = text[at] == _MINUS
    at += uint64(negative | (text[at] == _PLUS))
    whole, n_whole, n_decimals, exponent, at = _digits(text, at, marks[1])
    if at > start:
        exponent, at, sign = _exponent(text, at, exponent, n_whole + n_decimals > 0)
        sign *= 1 - 2 * negative
    elif text[at] | _LOWER_CASE == _N and text[at + _ONE] | _LOWER_CASE == _A:
        at += _ONE + _ONE
        at, sign = at + uint64(text[at] | _LOWER_CASE == _N), np.nan
    else:
        # Between spaces there are no empty cells.
        sign = np.nan if quoted or marks[0] != _SPACE else 0.0
    closed = quoted and text[at] == _QUOTE
    return whole, exponent, at + uint64(closed), sign if closed == quoted else 0.0


@scanning_kernel
def _exponent(text: np.ndarray, at: uint64, exponent: int, understood: bool) -> tuple:
    """`exponent` plus any that is written here, the end, and 1 if it is a number, else 0."""
    if text[at] | _LOWER_CASE == _E:
        at += _ONE
        negative, power = text[at] == _MINUS, 0
        at += uint64(negative | (text[at] == _PLUS))
        understood = understood and _ZERO <= int(text[at]) <= _ZERO + 9
        while np.uint8(text[at] - _ZERO) < 10 and power < 1000:
            power = power * 10 + (int(text[at]) - _ZERO)
            at += _ONE
        exponent += -power if negative else power
    return exponent, at, 1.0 if understood else 0.0


@scanning_kernel
def _scaled(whole: int, exponent: int) -> tuple[float, bool]:
    """whole × 10^exponent, rounded once; and whether that could be done here."""
    if abs(exponent) >= len(_POWERS):
        return 0.0, whole == 0
    power, rounded = _POWERS[uint64(abs(exponent))], float(whole)
    if exponent > 0:
        return rounded * power, whole <= 2**53
    quotient = rounded / power
    if whole <= 2**53:
        return quotient, True
    # `rounded` lost digits, so correct by the exact remainder (Dekker's product).
    q_high, p_high = _high_half(quotient), _high_half(power)
    q_low, p_low = quotient - q_high, power - p_high
    product = quotient * power
    error = q_high * p_high - product + q_high * p_low + q_low * p_high + q_low * p_low
    return quotient + (rounded - product - error + (whole - int(rounded))) / power, True


@scanning_kernel
def _high_half(value: float) -> float:
    spread = value * (2.0**27 + 1)
    return spread - (spread - value)


@scanning_kernel
def fits_float32(values: np.ndarray) -> bool:
    """Whether float32 gives back every digit of these float64 values."""
    for at in range(len(values)):  # noqa: SIM110
        if not _fits_float32(values[at]):
            return False
    return True


@scanning_kernel
def _fits_float32(value: float) -> bool:
    """It holds whole numbers up to 2^24, and others of six significant digits."""
    size = abs(value)
    if np.isnan(size) or size == np.rint(size):
        return not size > 2**24
    decimals = 0
    while decimals < 22 and size * _POWERS[decimals] < 1e5:
        decimals += 1
    return np.rint(size * _POWERS[decimals]) / _POWERS[decimals] == size
