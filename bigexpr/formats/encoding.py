"""Bytes to text."""

import unicodedata
from typing import Any

# A byte-order mark comes before these. Nearly any bytes are Windows-1252, and all are Latin-1.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]


def decoded(content: bytes) -> Any:
    """The text as `unicode_markup`, and its `original_encoding`."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(content, user_encodings=_ENCODINGS)


def decode(content: bytes) -> str:
    if content.isascii():  # Importing the library takes longer than predicting a sample.
        return content.decode()
    return unicodedata.normalize("NFC", decoded(content).unicode_markup)
