"""Telling what bigexpr wrote, and so may replace, from everything else."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

RUN_RECORD = "run.json"
_DESKTOP_LITTER = {".DS_Store", "Thumbs.db"}
# A TSV has no room for a signature, so a lone file carries one in the microseconds of its
# modification time. Any later edit, which makes it the user's file, removes it.
_SIGNATURE_NS = 271_828_000
_SECOND_NS = 1_000_000_000


def sign_file(file: Path) -> None:
    moment = (time.time_ns() - _SIGNATURE_NS) // _SECOND_NS * _SECOND_NS + _SIGNATURE_NS
    os.utime(file, ns=(moment, moment))


def is_signed(file: Path) -> bool:
    return file.stat().st_mtime_ns % _SECOND_NS == _SIGNATURE_NS


def foreign_entries(folder: Path) -> list[str]:
    """What in a store or a result folder is not bigexpr's; in any other folder, everything."""
    try:
        ours = _recorded(folder) if (folder / RUN_RECORD).exists() else _store_entries(folder)
    except OSError, ValueError, KeyError, TypeError:
        ours = set()
    return sorted(_unlisted(folder, "", ours))


def _recorded(folder: Path) -> set[str]:
    record = json.loads((folder / RUN_RECORD).read_bytes())
    return {RUN_RECORD, *record["files"]} if "bigexpr" in record["versions"] else set()


def _store_entries(folder: Path) -> set[str]:
    attributes = json.loads((folder / "zarr.json").read_bytes())["attributes"]
    if not {"format_version", "unit"} <= set(attributes):
        return set()
    return {"zarr.json", *(file.parent.name for file in folder.glob("*/zarr.json"))}


def _unlisted(folder: Path, prefix: str, ours: set[str]) -> Iterator[str]:
    for entry in folder.iterdir():
        name = prefix + entry.name
        if name in ours or entry.name in _DESKTOP_LITTER:
            continue
        if entry.is_dir() and any(own.startswith(f"{name}/") for own in ours):
            yield from _unlisted(entry, f"{name}/", ours)
        else:
            yield name
