"""What inputs and their side tables are called, and which table lies with which input."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import pandas as pd

from bigexpr import locations
from bigexpr.formats.tables import read_table
from bigexpr.locations import Location

type Tables = Location | pd.DataFrame | Sequence[Location | pd.DataFrame] | None


@dataclass(frozen=True, eq=False)
class Table:
    """A sample sheet, gene table or transcript table, as text."""

    cells: pd.DataFrame
    name: str


def listed(given: object) -> list:
    """An option that may be repeated, as a list."""
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def read_tables(sources: Tables, kind: str) -> list[Table]:
    tables, given = [], listed(sources)
    for at, source in enumerate(given, 1):
        unnamed = f"the {kind}" if len(given) == 1 else f"{kind} {at}"
        name = locations.shown(source) if isinstance(source, str | os.PathLike) else unnamed
        tables.append(Table(read_table(source), name))
    return tables


def short_names(paths: Sequence[str]) -> list[str]:
    """The shortest part of each path that tells it apart: the file's name, or else a folder's.

    >>> short_names(["tb/gse1/matrix.tsv", "tb/gse2/matrix.tsv", "tb/extra.csv"])
    ['gse1', 'gse2', 'extra.csv']
    """
    parts = [PurePosixPath(path).parts or ("",) for path in paths]
    names = []
    for own in parts:
        alike = [other for other in parts if other[-1] == own[-1] and other != own]
        spans = (slice(-up - n, -up or None) for n in (1, 2, 3) for up in range(len(own)))
        telling = (span for span in spans if all(other[span] != own[span] for other in alike))
        names.append("/".join(own[next(telling, slice(None))]))
    numbered = [f"{path} {at}" for at, path in enumerate(paths, 1)]
    return next(list(n) for n in (names, paths, numbered) if len(set(n)) == len(paths))


def neighbour(table: Table, paths: Sequence[str]) -> int | None:
    """The one input that shares the table's folder, or else that the table is named after."""
    place = PurePosixPath(table.name)
    words = f" {_words(place.name)} "
    beside = [at for at, path in enumerate(paths) if PurePosixPath(path).parent == place.parent]
    named = [at for at, name in enumerate(short_names(paths)) if f" {stem(name)} " in words]
    # A table beside one input's file, in the folder that holds the others' folders, is everyone's.
    if len(beside) == 1 and sum(place.parent in PurePosixPath(p).parents for p in paths) == 1:
        return beside[0]
    return named[0] if len(named) == 1 else None


def stem(name: str) -> str:
    """A file's name without endings, case or punctuation."""
    return _words(re.sub(r"(\.[A-Za-z][A-Za-z0-9]{1,6})+$", "", name))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
