"""The files that a folder or a glob stands for."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from bigexpr import journal, locations
from bigexpr.errors import InputError
from bigexpr.formats.streams import split_part
from bigexpr.locations import Location

_PACKED = r"(\.(gz|bz2|xz|zst|zip))?$"
# Tools leave logs and other tables beside their results. The first kind that is present is read.
_RESULTS = [
    re.compile(pattern + _PACKED, re.IGNORECASE)
    for pattern in (
        r"star_gene_counts\.tsv",
        r"\.genes\.results",
        r"quant\.genes\.sf",
        r"quant\.sf",
        r"abundance\.tsv",
        r"ReadsPerGene\.out\.tab",
        r"\.isoforms\.results",
    )
]
_NOT_DATA = re.compile(
    r"/(readme|manifest|metadata|annotations|samples?|sample_?sheet|coldata)(\.\w+)*$"
    r"|\.(log|json|md|summary|md5|html|pdf|png|bam|bai|sh|r|py|ya?ml|parcel)$|/logs?/",
    re.IGNORECASE,
)


def is_zarr(location: str) -> bool:
    return holds(location, "zarr.json", ".zgroup")


def holds(folder: Location, *names: str) -> bool:
    """Whether this is a folder with any of these in it."""
    folder = locations.absolute(folder)
    if not locations.is_remote(folder):
        return any(os.path.exists(locations.join(folder, name)) for name in names)  # noqa: PTH110
    system, path = locations.filesystem(folder)
    with locations.reaching(folder):
        return "?" not in folder and any(system.exists(locations.join(path, n)) for n in names)


def files_of(location: str, side_files: Collection[str] = ()) -> list[str]:
    """The location itself, unless it is a folder or a glob. `side_files` are never among them."""
    with locations.reaching(location):
        return _files_of(location, side_files)


def _files_of(location: str, side_files: Collection[str]) -> list[str]:
    name, remote = locations.shown(location), locations.is_remote(location)
    if location.startswith(("http:", "https:")):
        return [location]
    local = Path(locations.absolute(split_part(location)[0]))
    if not remote and local.exists() and not local.is_dir():
        return [location]
    system, path = locations.filesystem(location)
    if system.isdir(path):
        if is_zarr(location):
            return [location]
        found = _results(sorted(system.find(path)), path, name)
    elif re.search(r"[*?\[]", location) and not system.exists(path):
        matches = sorted(system.glob(path))
        found = [match for match in matches if "/." not in match[match.rfind("/") :]]
    else:
        return [location]
    files = [system.unstrip_protocol(file) if remote else file for file in found]
    if not (files := [file for file in files if file not in side_files]):
        raise InputError(f"There are no expression files in {name}. Check the path.")
    return files


def _results(files: list[str], folder: str, name: str) -> list[str]:
    within = {file: file[len(folder) :] for file in files if "/." not in file[len(folder) :]}
    for pattern in _RESULTS:
        if chosen := [file for file in within if pattern.search(file)]:
            break
    else:
        chosen = [file for file, inner in within.items() if not _NOT_DATA.search(inner)]
    passed_over = sorted(within.keys() - set(chosen))
    journal.changed("other file", (within[file][1:] for file in passed_over), f"in {name} not read")
    return chosen
