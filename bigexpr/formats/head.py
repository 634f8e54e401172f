"""The first lines of a text file, by which its layout is judged."""

import re
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.formats import limits
from bigexpr.formats.cells import COMMENT_MARKS
from bigexpr.formats.encoding import decode
from bigexpr.formats.streams import open_content

_WORD_AT_END = re.compile(rb'[a-z]{3}"?\s*$')
_HEAD_LINES, _HEAD_BYTES, _LONG_LINES, _PREAMBLE_LINES = 100, 2**16, 5, 100_000


@dataclass(frozen=True)
class Head:
    """A file's first lines, where each (and the next) starts, and `Content`'s facts."""

    location: str
    lines: list[str]
    starts: list[int]
    size: int
    packing: tuple[str, ...]
    held: bytes | None

    @property
    def name(self) -> str:
        return locations.shown(self.location)


def read_head(location: str, held: bytes | None = None, n_more: int = 0) -> Head:
    """`held` stands in for the file's content, and `n_more` lines describe the samples."""
    name = locations.shown(location)
    with open_content(location, held) as content:
        mark = content.stream.tell()
        lines: list[bytes] = []
        n_lines, n_long, n_bytes, total = -n_more, -n_more, 0, 0
        while n_lines < _HEAD_LINES and n_long < _LONG_LINES and len(lines) < _PREAMBLE_LINES:
            if total > 2 * limits.LINE_BYTES or not (line := rest_of_line(content.stream, name)):
                break
            lines.append(line)
            total += len(line)
            if line.strip(b' \t\r\n,;"') and not line[:2].decode("latin-1").startswith(
                COMMENT_MARKS
            ):
                n_lines, n_bytes = n_lines + 1, n_bytes + len(line)
                n_long += n_bytes > _HEAD_BYTES and not _WORD_AT_END.search(line[-40:])
                _check_width(line, name)
    if not lines:
        raise InputError(f"{name} is empty.")
    starts = list(accumulate(map(len, lines), initial=mark))
    text = decode(b"".join(lines)).split("\n")[: len(lines)]
    return Head(location, text, starts, content.size, content.packing, content.held)


def _check_width(line: bytes, name: str) -> None:
    if len(line) > limits.GENES and max(map(line.count, b"\t,;| ")) > limits.GENES + 100:
        raise InputError(f"{name} has more than {limits.GENES:,} columns, the most bigexpr reads.")


def rest_of_line(stream: Any, name: str) -> bytes:
    line = stream.readline(limits.LINE_BYTES)
    if len(line) == limits.LINE_BYTES:
        raise InputError(f"{name} has a line of more than 256 MB, the most that bigexpr reads.")
    return line
