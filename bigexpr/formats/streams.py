"""A file's content as lines of bytes, however it is packed. Content decides, not the extension."""

import codecs
import io
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from bigexpr import locations
from bigexpr.errors import InputError, examples
from bigexpr.formats import limits, workbook
from bigexpr.formats.encoding import decoded
from bigexpr.formats.foreign import refuse_foreign
from bigexpr.locations import Location

_BUFFER_BYTES = 2**16
_TYPICAL_EXPANSION = 5
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
R_MAGIC = re.compile(rb"(RDX[23]\n)?X\n\0\0\0")
_ZIP = b"PK\x03\x04"


@dataclass(frozen=True)
class Content:
    """Lines that end in a line feed, in an encoding that agrees with ASCII.

    Attributes:
        size: the number of bytes; an estimate if there is any packing.
        packing: what was undone, for the user: "gzip", "UTF-16".
        share_read: how far reading has got, from 0 to 1.
        held: a workbook's text, which is dear to make again.
    """

    stream: io.BufferedReader
    size: int
    packing: tuple[str, ...]
    share_read: Callable[[], float]
    held: bytes | None


def split_part(location: Location) -> tuple[str, str | None]:
    """`book.xlsx#Tab` as the file and the part of it."""
    text = os.fspath(location)
    named = re.fullmatch(r"(.+?\.(?:xls[xmb]?|ods|zip|rdata|rda|rds))#(.+)", text, re.IGNORECASE)
    if named is None or os.path.exists(text):  # noqa: PTH110 (pathlib raises for long names)
        return text, None
    return named[1], named[2]


@contextmanager
def open_content(location: Location, held: bytes | None = None) -> Iterator[Content]:
    path, part = split_part(location)
    name = locations.shown(location)
    with ExitStack() as stack:
        file: Any = stack.enter_context(io.BytesIO(held) if held else locations.open_input(path))
        _refuse_pipe(file, name)
        size = file_size = file.seek(0, os.SEEK_END)
        file.seek(0)
        magic = file.read(8)
        file.seek(0)
        packing: list[str] = []
        source = file
        if magic.startswith((_ZIP, _OLD_EXCEL)):
            with damage_reported(name):
                source, size, what = _open_archive(file, magic, part, name)
            packing.append(what)
            held = source.getvalue() if isinstance(source, io.BytesIO) else None
        n_archives = len(packing)
        stream = _decompressed(stack, source, file, name, packing)
        size *= _TYPICAL_EXPANSION ** (len(packing) - n_archives)
        stream = _as_lines(stream, file, name, packing)
        yield Content(stream, size, tuple(packing), lambda: file.tell() / file_size, held)


@contextmanager
def open_unpacked(location: Location) -> Iterator[io.BufferedReader]:
    """A file's bytes with any compression undone."""
    name = locations.shown(location)
    with ExitStack() as stack:
        file = stack.enter_context(locations.open_input(location))
        _refuse_pipe(file, name)
        yield _decompressed(stack, file, file, name, [])


def _refuse_pipe(file: Any, name: str) -> None:
    if not file.seekable():
        raise InputError(f"{name} is a pipe, and must be read more than once. Save it first.")


def _decompressed(
    stack: ExitStack, source: Any, file: Any, name: str, packing: list[str]
) -> io.BufferedReader:
    stream = _checked(stack.enter_context(source), file, name)
    # Downloads are sometimes compressed twice.
    for _ in range(2):
        if packed := _compression(stream.peek(4)):
            stream = _checked(stack.enter_context(packed[1](stream)), file, name)
            packing.append(packed[0])
    return stream


def _open_archive(file: Any, magic: bytes, part: str | None, name: str) -> tuple[Any, int, str]:
    is_excel, counts_days = True, False
    if magic.startswith(_ZIP):
        archive = zipfile.ZipFile(file)
        entries = archive.infolist()
        packed = sum(entry.compress_size for entry in entries)
        limits.check_expansion(name, packed, sum(entry.file_size for entry in entries))
        is_excel = "[Content_Types].xml" in archive.namelist()
        if not is_excel and "mimetype" not in archive.namelist():
            entry = _only_entry(entries, part, name)
            return archive.open(entry), entry.file_size, "zip"
        if "xl/workbook.xml" in archive.namelist():
            counts_days = not re.search(rb"date1904=.(1|true)", archive.read("xl/workbook.xml"))
    file.seek(0)
    tab, text = workbook.tab_as_text(file, part, name, is_excel, counts_days)
    return io.BytesIO(text), len(text), f"workbook tab {tab!r}"


def _only_entry(entries: list[zipfile.ZipInfo], part: str | None, name: str) -> zipfile.ZipInfo:
    files = [e for e in entries if not e.is_dir() and not re.search(r"(^|/)\.[^/]", e.filename)]
    chosen = [entry for entry in files if part in (None, entry.filename)]
    if len(chosen) != 1:
        raise InputError(
            f"{name} holds {examples(e.filename for e in files) or 'no files'}. "
            "Pick one as in archive.zip#FILE, or unpack it and give the folder."
        )
    return chosen[0]


def _compression(start: bytes) -> tuple[str, Callable[[Any], Any]] | None:
    if start.startswith(b"\x1f\x8b"):
        from isal import igzip

        return "gzip", igzip.open
    if re.match(rb"BZh[1-9]", start):
        import bz2

        return "bzip2", bz2.open
    if start.startswith(b"\xfd7zXZ"):
        import lzma

        return "xz", lzma.open
    if re.match(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", start):
        import pyarrow

        return "zstd", lambda file: pyarrow.CompressedInputStream(file, "zstd")
    return None


def _as_lines(stream: Any, file: Any, name: str, packing: list[str]) -> io.BufferedReader:
    start = stream.peek(_BUFFER_BYTES)
    refuse_foreign(start, name)
    if b"\0" in start:
        encoding = decoded(start[:4]).original_encoding
        if not encoding.startswith(("utf-16", "utf-32")):
            raise InputError(
                f"{name} is not text, nor another format that bigexpr reads. Save it as CSV."
            )
        decoder = codecs.getincrementaldecoder(encoding)()
        recoded = _Recoded(stream, lambda chunk: decoder.decode(chunk, not chunk).encode())
        stream = _checked(recoded, file, name)
        packing.append(encoding[:6].upper())
        start = stream.peek(_BUFFER_BYTES)
    if b"\n" not in start and b"\r" in start[:-2]:
        stream = _checked(_Recoded(stream, lambda chunk: chunk.replace(b"\r", b"\n")), file, name)
        packing.append("Mac line ends")
    if stream.peek(3).startswith(codecs.BOM_UTF8):
        stream.read(3)
    return stream


@contextmanager
def damage_reported(name: str, otherwise: str = "") -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # Each decompressor has error classes of its own.
        raise InputError(
            f"{name} cannot be read ({error}). If it is damaged or cut short, copy it again."
            + f" {otherwise}".rstrip()
        ) from None


def _checked(source: Any, file: Any, name: str) -> io.BufferedReader:
    return io.BufferedReader(_Checked(source, file, name), _BUFFER_BYTES)


class _Checked(io.RawIOBase):
    """Passes bytes on, and refuses damage and boundless expansion."""

    def __init__(self, source: Any, file: Any, name: str) -> None:
        self._source, self._file, self._name = source, file, name
        self._given = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._given

    def readinto(self, buffer: Any) -> int:
        with damage_reported(self._name):
            n_bytes = self._source.readinto(buffer)
        self._given += n_bytes
        if not isinstance(self._source, io.BytesIO):
            limits.check_expansion(self._name, self._file.tell(), self._given)
        return n_bytes


class _Recoded:
    def __init__(self, source: Any, recode: Callable[[bytes], bytes]) -> None:
        self._source, self._recode = source, recode
        self._ready = io.BytesIO()

    def readinto(self, buffer: Any) -> int:
        while not (n_bytes := self._ready.readinto(buffer)):
            chunk = self._source.read(2**20)
            self._ready = io.BytesIO(self._recode(chunk))
            if not chunk:
                break
        return n_bytes
