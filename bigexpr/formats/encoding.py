"""Bytes to text."""

import unicodedata

from charset_normalizer import from_bytes

from bigexpr.errors import InputError

# Nearly any bytes are valid Windows-1252, so it comes last.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252"]


def encoding_of(content: bytes, name: str) -> str:
    # Tables of ids look like noise to a detector of prose, so noise neither excludes nor ranks.
    matches = from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
    )
    if not matches:
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def decode(content: bytes, name: str) -> str:
    return unicodedata.normalize("NFC", content.decode(encoding_of(content, name)))
