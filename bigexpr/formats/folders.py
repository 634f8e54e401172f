"""The files that a folder or a glob stands for."""

import os
import re
from collections.abc import Collection

from bigexpr import journal, locations
from bigexpr.errors import InputError
from bigexpr.formats.archives import TAR_NAME, is_tar, unpack_tar
from bigexpr.formats.streams import split_part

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
        r"\.mtx",
        r"\.rcc",
        r"gene_abund\w*\.(tab|txt|tsv)",
        r"genes\.fpkm_tracking",
    )
]
_NOT_DATA = re.compile(
    r"/(gpl\d+[^/]*|readme|filelist|manifest|metadata|annotations|samples?|sample_?sheet|coldata)(\.\w+)*$"
    r"|\.(log|json|md|summary|md5|html|pdf|png|bam|bai|sh|r|py|ya?ml|parcel)$|/logs?/",
    re.IGNORECASE,
)
_ID_LIST = re.compile(r"((features|genes|barcodes|samples|cells)\.t(sv|xt)|_rows|_cols)" + _PACKED)
_PART = re.compile(
    r"(/(part|data|chunk)[._-]?\d[^/]*|=[^/]*/[^/]*|/[\da-f]{32}(-\d+)?)\.(parquet|parq|pq)$"
)


def is_zarr(location: str) -> bool:
    return locations.holds(location, "zarr.json", ".zgroup")


def files_of(location: str, side_files: Collection[str] = ()) -> list[str]:
    """The location itself, unless it is a folder or a glob. `side_files` are never among them.

    A Zarr folder or a folder of Parquet parts counts as one file, and has a slash at its end.
    A tar archive counts as a folder.
    """
    remote = locations.is_remote(location)
    local = locations.absolute(split_part(location)[0])
    if location.startswith(("http:", "https:")) or (not remote and os.path.isfile(local)):  # noqa: PTH113
        return _spelled_out(location)
    system, path = locations.filesystem(location)
    with locations.reaching(location):
        if remote and system.isfile(path):  # Asked first, as it needs no leave to list.
            return [location]
        if system.isdir(path):
            matches = {path: {"type": "directory"}}
        elif re.search(r"[*?\[]", location) and not system.exists(path):
            matches = system.glob(path, detail=True)
            matches = {m: about for m, about in matches.items() if "/." not in m[m.rfind("/") :]}
        else:
            return _spelled_out(location)
        spelled = system.unstrip_protocol if remote else str
        found: list[str] = []
        for match, about in sorted(matches.items()):
            if about["type"] != "directory":
                found += (
                    _spelled_out(spelled(match)) if TAR_NAME.search(match) else [spelled(match)]
                )
            elif is_zarr(spelled(match)) or parquet_parts(spelled(match)):
                found.append(f"{spelled(match)}/")
            else:
                found += map(spelled, _results(sorted(system.find(match)), match, side_files))
    if not (files := [file for file in found if file not in side_files]):
        raise InputError(f"There are no expression files in {locations.shown(location)}.")
    for file in files:  # Workers may be the ones to open them.
        locations.will_read(file)
    return files


def _spelled_out(file: str) -> list[str]:
    return files_of(unpack_tar(file)) if split_part(file)[1] is None and is_tar(file) else [file]


def parquet_parts(folder: str) -> list[str]:
    """The files in order, if they are one table as Spark, Dask, Arrow or DuckDB cut it up."""
    system, path = locations.filesystem(folder)
    with locations.reaching(folder):
        files = [file for file in system.find(path) if not re.search(r"/[._]", file[len(path) :])]
    is_named = path.rstrip("/").endswith(".parquet")
    if not is_named and not all(_PART.search(file[len(path) :]) for file in files):
        return []
    files.sort(key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(12), file))
    return list(map(system.unstrip_protocol, files)) if locations.is_remote(folder) else files


def _results(files: list[str], folder: str, side_files: Collection[str]) -> list[str]:
    within = {file: file[len(folder) :] for file in files if "/." not in file[len(folder) :]}
    for pattern in _RESULTS:
        if chosen := [file for file in within if pattern.search(file)]:
            break
    else:
        chosen = [file for file, inner in within.items() if not _NOT_DATA.search(inner)]
    has_lists = any(".mtx" in within[file] for file in chosen)
    lists = [file for file in within if has_lists and _ID_LIST.search(file)]
    passed_over = sorted(within.keys() - {*chosen, *lists, *side_files})
    journal.changed("other file", passed_over, "not read")
    return chosen
