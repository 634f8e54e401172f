"""Tar archives, such as GEO's RAW.tar and the GDC's downloads, unpacked to a temporary folder."""

import atexit
import re
import shutil
import tarfile
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any, Self

from bigexpr import journal, locations
from bigexpr.errors import InputError
from bigexpr.formats import limits
from bigexpr.formats.streams import damage_reported, open_unpacked

TAR_NAME = re.compile(r"\.(tar(\.\w+)?|tgz)$", re.IGNORECASE)
_BULK = re.compile(r"\.(bam|bw|bigwig|fastq|fq|tiff?|bed(graph)?|wig)(\.gz)?$", re.IGNORECASE)
_MOST_ENTRIES = 2 * limits.SAMPLES


def is_tar(location: str) -> bool:
    if locations.is_remote(location):  # Where looking costs a request for each file.
        return bool(TAR_NAME.search(locations.shown(location)))
    with open_unpacked(location) as stream:
        return stream.read(262)[257:] == b"ustar"


def unpack_tar(location: str) -> str:
    """A folder with the archive's plain files, which is removed at exit."""
    name = locations.shown(location)
    parent = tempfile.mkdtemp(prefix="bigexpr-")
    atexit.register(shutil.rmtree, parent, ignore_errors=True)
    folder = Path(locations.absolute(parent), PurePosixPath(name).name)
    folder.mkdir()
    passed_over = []
    with (
        open_unpacked(location) as stream,
        damage_reported(name),
        tarfile.open(fileobj=stream, mode="r|", tarinfo=_Entry) as archive,
    ):
        for number, entry in enumerate(archive):
            if number >= _MOST_ENTRIES:
                raise InputError(f"{name} holds more than {_MOST_ENTRIES:,} files. Split it.")
            parts = [part for part in PurePosixPath(entry.name).parts if part.strip("/.")]
            if entry.isfile() and not entry.issparse() and not _BULK.search(entry.name):
                _write(archive, entry, folder.joinpath(*parts))
            elif not entry.isdir():
                passed_over.append(entry.name)
    journal.changed("entry", passed_over, f"of {name} not read, being links, reads or images")
    return str(folder)


def _write(archive: tarfile.TarFile, entry: tarfile.TarInfo, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    content: Any = archive.extractfile(entry)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)


class _Entry(tarfile.TarInfo):
    """tarfile takes a missing or damaged header for the end, and reads any long name whole."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(str(error)) from None

    def _proc_member(self, archive: tarfile.TarFile) -> Self:
        """tarfile's hook for subclasses, between a header and what follows it."""
        if not self.isfile() and self.size > 2**20:
            raise tarfile.ReadError("a file's header is too long")
        return super()._proc_member(archive)  # type: ignore[misc]
