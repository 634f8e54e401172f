"""Paths and fsspec URLs, treated alike."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from bigexpr.errors import InputError

Location = str | os.PathLike[str]


def is_remote(location: Location) -> bool:
    return bool(re.match(r"(?!file://)[a-zA-Z][\w+.:-]+://", os.fspath(location)))


def absolute(location: Location) -> str:
    """A form that means the same in a worker whose working folder is another."""
    text = os.fspath(location)
    if is_remote(text):
        return text.rstrip("/")
    return str(Path(text.removeprefix("file://")).expanduser().resolve())


def join(folder: Location, *names: str) -> str:
    return "/".join([os.fspath(folder).rstrip("/"), *names])


def shown(location: Location) -> str:
    """The location as it may be printed or recorded: a URL loses its password and its query."""
    text = os.fspath(location)
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", text) if is_remote(text) else text


def filesystem(location: Location) -> tuple[Any, str]:
    """The fsspec file system that holds a location, and the path within it."""
    import fsspec

    if not is_remote(location):
        return fsspec.filesystem("file"), absolute(location)
    try:
        return fsspec.url_to_fs(os.fspath(location))
    except (ImportError, ValueError) as error:
        raise InputError(f"Cannot reach {shown(location)}: {error}") from None


@contextmanager
def open_input(location: Location) -> Iterator[IO[bytes]]:
    """A user's file as seekable bytes, or an error that says why not."""
    try:
        if is_remote(location):
            system, path = filesystem(location)
            file = system.open(path, "rb")
        else:
            file = Path(absolute(location)).open("rb")  # noqa: SIM115
    except FileNotFoundError:
        raise InputError(f"{shown(location)} does not exist. Check the path.") from None
    except OSError as error:
        reason = error.strerror or type(error).__name__
        raise InputError(f"Cannot read {shown(location)}: {reason}.") from None
    with file:
        yield file


def write_bytes(location: Location, content: bytes) -> None:
    """Write one file, making its folder if need be."""
    if is_remote(location):
        system, path = filesystem(location)
        system.pipe_file(path, content)
    else:
        file = Path(absolute(location))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
