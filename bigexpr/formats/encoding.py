"""Bytes to text."""

from charset_normalizer import from_bytes

from bigexpr.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def encoding_of(content: bytes, name: str) -> str:
    # Tables of ids look like noise to a detector of prose, so no amount of it is too much.
    found = from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
    ).best()
    if found is None:
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return found.encoding


def decode(content: bytes, name: str) -> str:
    return content.decode(encoding_of(content, name))
