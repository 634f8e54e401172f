"""The files that a folder or a glob stands for."""

import os
import re
from collections.abc import Collection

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
    """The location itself, unless it is a folder or a glob. `side_files` are never among them.

    A Zarr folder counts as one file, and is given with a slash at its end.
    """
    remote = locations.is_remote(location)
    local = locations.absolute(split_part(location)[0])
    if location.startswith(("http:", "https:")) or (not remote and os.path.isfile(local)):  # noqa: PTH113
        return [location]
    system, path = locations.filesystem(location)
    with locations.reaching(location):
        if system.isdir(path):
            matches = {path: {"type": "directory"}}
        elif re.search(r"[*?\[]", location) and not system.exists(path):
            matches = system.glob(path, detail=True)
            matches = {m: about for m, about in matches.items() if "/." not in m[m.rfind("/") :]}
        else:
            return [location]
        spelled = system.unstrip_protocol if remote else str
        found = []
        for match, about in sorted(matches.items()):
            if about["type"] != "directory":
                found.append(match)
            elif is_zarr(spelled(match)):
                found.append(f"{match}/")
            else:
                found += _results(sorted(system.find(match)), match, side_files)
    if not (files := [file for file in map(spelled, found) if file not in side_files]):
        raise InputError(f"There are no expression files in {locations.shown(location)}.")
    return files


def _results(files: list[str], folder: str, side_files: Collection[str]) -> list[str]:
    within = {file: file[len(folder) :] for file in files if "/." not in file[len(folder) :]}
    for pattern in _RESULTS:
        if chosen := [file for file in within if pattern.search(file)]:
            break
    else:
        chosen = [file for file, inner in within.items() if not _NOT_DATA.search(inner)]
    passed_over = sorted(within.keys() - {*chosen, *side_files})
    journal.changed("other file", passed_over, "not read")
    return chosen
