"""Paths and fsspec URLs, treated alike."""

import io
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from bigexpr.errors import InputError
from bigexpr.locations import reads

Location = str | os.PathLike[str]

_URL = re.compile(r"[a-zA-Z][\w+.:-]+://")
_USER = re.compile(r"(?<=://)(?:[^/]*|[^/:@]*:(?!\d+/)[^@]*)@")
_READ_AHEAD_BYTES = 2**22
_NETWORK_LIBRARIES = ("botocore", "aiobotocore", "aiohttp", "fsspec")


def is_remote(location: Location) -> bool:
    text = os.fspath(location)
    return bool(_URL.match(text)) and not text.startswith("file://")


def is_web(location: Location) -> bool:
    return os.fspath(location).startswith(("http://", "https://"))


def absolute(location: Location) -> str:
    """A form that means the same in a worker whose working folder is another."""
    text = os.fspath(location)
    if is_remote(text):
        return text if "?" in text else text.rstrip("/")
    return os.path.realpath(_local(text))  # Unlike pathlib's, this takes a loop of links.


def _local(location: Location) -> str:
    # Unlike pathlib's, this takes an unknown ~user.
    return os.path.expanduser(os.fspath(location).removeprefix("file://"))  # noqa: PTH111


def join(folder: Location, *names: str) -> str:
    return "/".join([os.fspath(folder).rstrip("/"), *names])


def shown(location: Location) -> str:
    """The location as it may be printed or recorded: a URL loses its password and its query."""
    # A name from another system may hold bytes that no store, table or page could take.
    text = os.fspath(location).encode(errors="surrogateescape").decode(errors="backslashreplace")
    return _USER.sub("", text).partition("?")[0] if is_remote(text) else text


def without_credentials(text: str) -> str:
    """A library's message, with each URL in it as `shown` gives it."""
    return re.sub(_URL.pattern + r"""[^\s'"]+""", lambda url: shown(url[0]), text)


def filesystem(location: Location) -> tuple[Any, str]:
    """The fsspec file system that holds a location, and the path within it."""
    import fsspec

    text = os.fspath(location)
    if not is_remote(text):
        return fsspec.filesystem("file"), absolute(text)
    if text.startswith("s3://") and _USER.search(text):
        raise InputError(
            f"Leave the credentials out of {shown(text)}. They are taken from AWS_ACCESS_KEY_ID "
            "and AWS_SECRET_ACCESS_KEY, from ~/.aws, or from the machine's role."
        )
    try:
        # A remembered listing would hide what workers and other runs have written since.
        return fsspec.url_to_fs(text, use_listings_cache=False, **_storage_options(text))
    except (ImportError, ValueError) as error:
        advice = "Install bigexpr[s3]." if text.startswith("s3://") else str(error)
        raise InputError(f"Cannot reach {shown(text)}. {without_credentials(advice)}") from None


def _storage_options(location: Location) -> dict[str, Any]:
    """What fsspec needs to reach it, beside the environment."""
    if not is_web(location):
        return {}
    from bigexpr.locations import web

    return {"get_client": web.session}


def is_access_error(error: BaseException) -> bool:
    """Whether a disk, a network or a server failed, and not the program."""
    return isinstance(error, OSError) or type(error).__module__.startswith(_NETWORK_LIBRARIES)


@contextmanager
def reaching(location: Location) -> Iterator[None]:
    """Turn a failure to get at a location into a message, without the credentials in it."""
    try:
        yield
    except Exception as error:
        if not is_access_error(error):
            raise
        raise InputError(_why_unreachable(location, error)) from None


def _why_unreachable(location: Location, error: BaseException) -> str:
    name = shown(location)
    # fsspec calls every failed web request a missing file, and keeps the real fault as the cause.
    if is_web(name):
        error = error.__cause__ or error
    status = getattr(error, "status", None)
    if isinstance(error, FileNotFoundError) or status == 404:
        return f"{name} does not exist. Check the path."
    reason = f"HTTP status {status}" if status else getattr(error, "strerror", None) or str(error)
    advice = " Check the address and the credentials." if is_remote(location) else ""
    if (status or 0) >= 500 or status == 429 or isinstance(error, TimeoutError):
        advice = " The server is failing or busy: try again later."
    reason = without_credentials(reason or type(error).__name__).rstrip(".")
    return f"Cannot reach {name}: {reason}.{advice}"


def holds(folder: Location, *names: str) -> bool:
    """Whether this is a folder with any of these in it."""
    folder = absolute(folder)
    if not is_remote(folder):
        return any(os.path.exists(join(folder, name)) for name in names)  # noqa: PTH110
    system, path = filesystem(folder)

    def is_there(name: str) -> bool:
        # Without leave to list, a missing object is "forbidden". Opening will tell which it is.
        with suppress(PermissionError):
            if not is_web(folder) or not name.endswith(("zarr.json", ".zgroup", ".zarray")):
                return system.exists(join(path, name))
            # Some servers answer under any path, so Zarr's files are known by their content.
            with suppress(FileNotFoundError), system.open(join(path, name), block_size=0) as file:
                return file.read(1) == b"{" and b'"zarr_format"' in file.read()
        return False

    with reaching(folder):
        return "?" not in folder and any(map(is_there, names))


@contextmanager
def watching(outputs: Iterable[Location]) -> Iterator[reads.Reads]:
    """Record what is read inside, and refuse anything that is, or is in, one of `outputs`."""
    watch = reads.Reads({absolute(output): shown(output) for output in outputs})
    token = reads.current.set(watch)
    try:
        yield watch
    finally:
        reads.current.reset(token)


def will_read(location: Location) -> None:
    """Whatever opens an input says so first. Object storage needs no guard: nothing is replaced."""
    watch = reads.current.get()
    if watch and os.fspath(location) not in watch.paths and not is_remote(location):
        watch.add(absolute(location))


@contextmanager
def open_input(location: Location) -> Iterator[IO[bytes]]:
    """A user's file as seekable bytes, or an error that says why not."""
    will_read(location)
    with reaching(location):
        path = os.fspath(location)
        file = _open_remote(path) if is_remote(path) else Path(absolute(path)).open("rb")  # noqa: SIM115
    with file:
        yield file


def _open_remote(url: str) -> IO[bytes]:
    system, path = filesystem(url)
    if is_web(url):
        version = str(system.info(path))
        if copy := _copy_unless_seekable(url, version):
            return Path(copy.name).open("rb")
    return io.BufferedReader(_Remote(system.open(path, "rb", block_size=_READ_AHEAD_BYTES), url))


@lru_cache(maxsize=32)
def _copy_unless_seekable(url: str, version: str) -> IO[bytes] | None:
    """A temporary copy, if the server cannot send part of the file. `version` keys the cache."""
    import atexit
    import tempfile

    system, path = filesystem(url)
    with suppress(ValueError), system.open(path, "rb", cache_type="none") as file:
        if file.size:
            file.seek(file.size - 1)
            file.read(1)
            return None
    copy = tempfile.NamedTemporaryFile(prefix="bigexpr-")  # noqa: SIM115
    atexit.register(copy.close)
    with system.open(path, "rb", block_size=0) as stream:
        shutil.copyfileobj(stream, copy)
    copy.flush()
    return copy


class _Remote(io.RawIOBase):
    """A remote file whose failures are worded like those of opening it."""

    def __init__(self, file: Any, url: str) -> None:
        self._file, self._url = file, url

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END and self._file.size + offset < 0:
            raise OSError("seek before the start of the file")  # As zipfile expects of a file.
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        with reaching(self._url):
            return self._file.readinto(buffer)

    def readall(self) -> bytes:
        with reaching(self._url):
            return self._file.read()

    def close(self) -> None:
        self._file.close()
        super().close()


def write_bytes(location: Location, content: bytes | memoryview) -> None:
    """Write one file, making its folder if need be."""
    if is_remote(location):
        system, path = filesystem(location)
        with reaching(location):
            system.pipe_file(path, bytes(content))
    else:
        file = Path(_local(location))
        try:
            file.write_bytes(content)
        except FileNotFoundError:  # Not asked first, since a store has thousands to a folder.
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
