"""Text in charts: its size, and the room that it takes."""

import unicodedata
from functools import cache

SIZE = 11  # pixels, as are all lengths in a chart
TITLE_SIZE = 12
LONGEST = 40


def shortened(name: object, longest: int = LONGEST) -> str:
    """A name on one line, cut in the middle if need be, since ids often differ at the end."""
    text = "".join(sign if sign.isprintable() else " " for sign in str(name))
    if len(text) <= longest:
        return text
    tail = longest // 3
    return f"{text[: longest - tail - 1]}…{text[-tail:]}"


def width(text: str, size: float = SIZE) -> float:
    """About the width in DejaVu Sans, the widest of the fonts that a reader may get."""
    return size * sum(map(_ems, text))


@cache
def _ems(sign: str) -> float:
    if sign in "fijlrtIJ .,:;'|!()[]/\\-":
        return 0.38
    if sign in "mwMW%@<>=+−#&~…" or unicodedata.east_asian_width(sign) in "WF":
        return 1.0
    return 0.73 if sign.isupper() else 0.64
