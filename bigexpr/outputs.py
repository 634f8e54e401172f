"""Outputs that are whole or absent: written under another name, then moved into place."""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bigexpr import locations
from bigexpr.errors import InputError, examples
from bigexpr.locations import Location

RUN_RECORD = "run.json"


def check_free(target: Location, overwrite: bool) -> None:
    """Refuse a folder that may not be written. Call it before the work, to fail early."""
    path, name = Path(locations.absolute(target)), locations.shown(target)
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not overwrite:
        raise InputError(f"{name} already exists. Choose another name, or pass --overwrite.")
    if foreign := _foreign_entries(path):
        raise InputError(
            f"--overwrite replaces only what bigexpr wrote, and {name} holds "
            f"{examples(foreign)}. Choose another name, or move that away."
        )


def _foreign_entries(path: Path) -> list[str]:
    if not path.is_dir():
        return [path.name]
    present = {entry.name for entry in path.iterdir()}
    try:
        if RUN_RECORD in present:
            ours = {RUN_RECORD, *json.loads((path / RUN_RECORD).read_bytes())["files"]}
        else:
            attributes = json.loads((path / "zarr.json").read_bytes())["attributes"]
            arrays = {name for name in present if (path / name / "zarr.json").exists()}
            ours = (
                {"zarr.json", *arrays} if {"format_version", "unit"} <= set(attributes) else set()
            )
    except (OSError, ValueError, KeyError, TypeError):
        ours = set()
    return sorted(present - ours)


@contextmanager
def staged_folder(target: Location, overwrite: bool) -> Iterator[str]:
    """Yield where to write a store or a result folder; it becomes `target` if all goes well.

    The writer must write the file that makes it complete (`zarr.json`, `run.json`) last.
    """
    check_free(target, overwrite)
    path = Path(locations.absolute(target))
    staging = path.with_name(f".{path.name}.partial-{secrets.token_hex(4)}")
    replaced = staging.with_name(staging.name + "-replaced")
    staging.mkdir(parents=True)
    try:
        yield str(staging)
        check_free(target, overwrite)
        if path.exists():
            path.rename(replaced)
        staging.rename(path)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
