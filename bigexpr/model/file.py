"""The model file: a zip of one JSON document and NumPy arrays. It is data, never code."""

import importlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.locations import Location
from bigexpr.model.calls import Caller
from bigexpr.model.flags import flag_samples
from bigexpr.model.frozen import FrozenModel
from bigexpr.model.schema import KINDS, Kind
from bigexpr.model.signature import formula_in_words, signature_table

FORMAT_VERSION = 2
_DOCUMENT = "model.json"
_MOST_BYTES = 4_000_000_000
_MOST_EXPANSION = 200
_MOST_CLASSES = 100_000
_NAME_OF = {kind.path: name for name, kind in KINDS.items()}
_SCALARS: dict[str, Any] = {"text": str, "int": int, "float": int | float, "bool": bool}
_ELEMENTS = {"int": np.integer, "float": np.floating, "f32": np.float32}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError),
    *(LookupError, ValueError, TypeError, AttributeError, ArithmeticError, AssertionError),
)


def can_be_saved(model: FrozenModel) -> bool:
    """A user's own estimator cannot: only a pickle could hold it."""
    return _class_path(model.predictor) in _NAME_OF


def to_bytes(model: FrozenModel) -> bytes:
    """The same model always gives the same bytes."""
    if not can_be_saved(model):
        raise InputError(
            "A model with your own estimator cannot be saved, as model files hold no code. "
            "Use it in this process, or train with a --recipe."
        )
    members: dict[str, bytes] = {}
    document = {"format_version": FORMAT_VERSION, "model": _encode(model, "model", members)}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in {_DOCUMENT: json.dumps(document).encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), member)
    return content.getvalue()


def read_model(location: Location) -> tuple[FrozenModel, int]:
    """The model, and the format that its file has."""
    name = locations.shown(location)
    if not locations.is_remote(location) and Path(locations.absolute(location)).is_dir():
        raise InputError(f"{name} is a folder. Give the model.zip that `bigexpr train` wrote.")
    with locations.open_input(location) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                document = (
                    None if (why := _too_large(archive)) else json.loads(archive.read(_DOCUMENT))
                )
                if document is not None and not (why := _too_new(document["format_version"])):
                    return _model(document, _Arrays(archive)), document["format_version"]
        except _DAMAGE as error:
            why = (
                f"is not a bigexpr model, or is damaged ({error}). "
                "Give the model.zip that `bigexpr train` wrote."
            )
    raise InputError(f"{name} {why or 'is not a bigexpr model.'}")


def _too_large(archive: zipfile.ZipFile) -> str:
    unpacked = sum(member.file_size for member in archive.infolist())
    packed = sum(member.compress_size for member in archive.infolist())
    return (
        f"would unpack to {unpacked / 1e6:,.0f} MB. A model may be up to "
        f"{_MOST_BYTES / 1e9:g} GB, and {_MOST_EXPANSION} times its packed size."
    ) * (unpacked > min(_MOST_BYTES, _MOST_EXPANSION * packed))


def _too_new(version: int) -> str:
    return (
        f"has model format {version}, and this bigexpr reads up to {FORMAT_VERSION}. "
        "Upgrade bigexpr."
    ) * (version > FORMAT_VERSION)


class _Arrays:
    """Each member may be read once, so that memory follows the file's size."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._unread = archive, set(archive.namelist())

    def read(self, node: Any) -> np.ndarray:
        if isinstance(node, np.ndarray):
            return node
        self._unread.remove(node["array"])
        return np.load(io.BytesIO(self._archive.read(node["array"])), allow_pickle=False)


def _model(document: dict[str, Any], arrays: _Arrays) -> FrozenModel:
    node = document["model"]
    if document["format_version"] == 1:
        from bigexpr.model.format_1 import migrated

        node = migrated(node, arrays.read)
    model: FrozenModel = _decode(node, "model", arrays)
    _try_out(model)
    return model


def _try_out(model: FrozenModel) -> None:
    """Call two made-up samples, so that parts that do not fit together fail now."""
    n_genes, terms = len(model.genes), model.terms
    empty = pd.DataFrame("", index=[""], columns=list(terms.columns))
    caller = Caller(model, np.arange(n_genes), model.unit, terms.encode(terms.read(empty)))
    with np.errstate(all="ignore"):
        calls = caller(
            np.linspace(1, 9, 2 * n_genes, dtype=np.float32).reshape(2, -1), np.zeros(2, int)
        )
        flag_samples(caller, calls, empty.index.repeat(2), np.zeros(2, bool))
        model.readout.tally(model.calls(calls.scores))
        signature_table(model), formula_in_words(model), model.readout.facts(), terms.names
    guards, k = caller.guards, calls.scores.shape[1]
    shapes = [
        guards.held_out.shape,
        guards.profile.class_means.shape,
        guards.profile.distance_percentiles.shape,
    ]
    fits = shapes == [(k, 101), (k, n_genes), (101,)]
    fits &= not guards.scores or guards.scores.centres.shape == (k, k)
    if (
        not fits
        or np.isnan(model.weights).any()
        or (model.linear and np.isnan(model.linear.intercepts).any())
    ):
        raise ValueError("its arrays do not fit its genes")


def _class_path(value: Any) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}"


def _keys(kind: Kind) -> Iterator[tuple[str, str, str]]:
    """Each key, the attribute that holds it, and its type."""
    for key, entry in kind.keys.items():
        attribute, _, wanted = entry.rpartition(":")
        yield key, attribute or key, wanted


def _encode(value: Any, path: str, members: dict[str, bytes]) -> Any:
    if isinstance(value, np.ndarray):
        content = io.BytesIO()
        np.save(content, np.ascontiguousarray(value), allow_pickle=False)
        members[f"{path}.npy"] = content.getvalue()
        return {"array": f"{path}.npy"}
    if isinstance(value, pd.DataFrame):
        return {"id": value.index.tolist(), **{name: value[name].tolist() for name in value}}
    if isinstance(value, tuple):
        return [_encode(item, f"{path}/{at}", members) for at, item in enumerate(value)]
    if name := _NAME_OF.get(_class_path(value)):
        parts = ((key, getattr(value, attribute)) for key, attribute, _ in _keys(KINDS[name]))
        return {"kind": name} | {key: _encode(v, f"{path}/{key}", members) for key, v in parts}
    return value.item() if isinstance(value, np.generic) else value


def _decode(node: Any, wanted: str, arrays: _Arrays) -> Any:
    if wanted.endswith("?"):
        return None if node is None else _decode(node, wanted[:-1], arrays)
    if wanted.startswith("[") and isinstance(node, list):
        return tuple(_decode(item, wanted[1:-1], arrays) for item in node)
    if wanted in _SCALARS:
        if not isinstance(node, _SCALARS[wanted]) or (wanted == "int" and not 0 <= node < 2**31):
            raise TypeError(f"{node!r:.40} is no {wanted}")
        if wanted == "float" and math.isnan(node):
            raise ValueError("a number is missing")
        return node
    if "/" in wanted:
        array, (element, dimensions) = arrays.read(node), wanted.split("/")
        fits = np.issubdtype(array.dtype, _ELEMENTS[element]) and array.ndim == int(dimensions)
        if not (fits and array.dtype.isnative) or (element == "int" and (array < 0).any()):
            raise TypeError(f"an array of {array.dtype} is no {wanted}")
        return array
    if wanted == "genes":
        if any(set(map(type, cells)) != {str} for cells in node.values()):
            raise TypeError("a gene's id is no text")
        columns = dict(node)
        return pd.DataFrame(columns, pd.Index(columns.pop("id"), dtype=object), dtype=object)
    kind = KINDS[node["kind"]]
    if kind.family != wanted:
        raise TypeError(f"a {node['kind']} is no {wanted}")
    if node.get("n_classes", 0) > _MOST_CLASSES:
        raise ValueError("it has too many classes")
    module, _, name = kind.path.rpartition(".")
    parts = {attribute: _decode(node[key], own, arrays) for key, attribute, own in _keys(kind)}
    return getattr(importlib.import_module(module), name)(**parts)
