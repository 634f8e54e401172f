"""The model file: a zip of one JSON document and NumPy arrays. It is data, never code."""

import importlib
import io
import json
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.locations import Location
from bigexpr.model.frozen import Model

FORMAT_VERSION = 1
_DOCUMENT = "model.json"
_MOST_BYTES = 4_000_000_000
_MOST_EXPANSION = 200

# All that a file may hold. The names are part of the format; the classes are free to move.
_KINDS = {
    "model": "bigexpr.model.frozen.Model",
    "unit": "bigexpr.store.unit.Unit",
    "tmm": "bigexpr.steps.normalization.Normalization",
    "printed-tmm": "bigexpr.steps.printed_tmm.PrintedTMM",
    "inputs": "bigexpr.model.frozen.Inputs",
    "profile": "bigexpr.model.profile.Profile",
    "fingerprints": "bigexpr.model.fingerprints.Fingerprints",
    "linear": "bigexpr.learners.linear.LinearClassifier",
    "on-genes": "bigexpr.learners.classic.ensemble.OnGenes",
    "ensemble": "bigexpr.learners.classic.ensemble.Ensemble",
    "support-vectors": "bigexpr.learners.classic.svm.SupportVectors",
    "neighbours": "bigexpr.learners.classic.neighbours.Neighbours",
    "scaled-samples": "bigexpr.learners.classic.scaling.ScaledSamples",
    "trees": "bigexpr.learners.classic.forest.Trees",
}
_KIND_OF = {path: kind for kind, path in _KINDS.items()}


def can_be_saved(model: Model) -> bool:
    """A user's own estimator cannot: only a pickle could hold it."""
    return _class_path(model.classifier) in _KIND_OF


def to_bytes(model: Model) -> bytes:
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


def read_model(location: Location) -> Model:
    name = locations.shown(location)
    if not locations.is_remote(location) and Path(locations.absolute(location)).is_dir():
        raise InputError(f"{name} is a folder. Give the model.zip that `bigexpr train` wrote.")
    with locations.open_input(location) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _check_size(archive, name)
                document = json.loads(archive.read(_DOCUMENT))
                if document["format_version"] > FORMAT_VERSION:
                    raise InputError(
                        f"{name} has model format {document['format_version']}, and this bigexpr "
                        f"reads up to {FORMAT_VERSION}. Upgrade bigexpr."
                    )
                model = _decode(document["model"], archive)
                _check_shapes(model)
                return model
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"{name} is not a bigexpr model, or is damaged ({error}). "
                "Give the model.zip that `bigexpr train` wrote."
            ) from None


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    MemoryError,
    RuntimeError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
)


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    unpacked = sum(member.file_size for member in archive.infolist())
    packed = sum(member.compress_size for member in archive.infolist())
    if unpacked > min(_MOST_BYTES, _MOST_EXPANSION * packed):
        raise InputError(
            f"{name} would unpack to {unpacked / 1e6:,.0f} MB. A model may be up to "
            f"{_MOST_BYTES / 1e9:g} GB, and {_MOST_EXPANSION} times its packed size."
        )


def _check_shapes(model: Model) -> None:
    """Compiled code trusts these lengths."""
    n_genes = len(model.genes)
    references = [step.reference for step in (model.normalization, model.printed_tmm) if step]
    if (
        any(each.shape != (n_genes,) or each.dtype != np.float32 for each in references)
        or model.profile.class_means.shape != (len(model.classes), n_genes)
        or not np.all(model.signature < n_genes)
    ):
        raise ValueError("its arrays do not fit its genes")


def _class_path(value: Any) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}"


def _encode(value: Any, path: str, members: dict[str, bytes]) -> Any:
    if isinstance(value, np.ndarray):
        content = io.BytesIO()
        np.save(content, np.ascontiguousarray(value), allow_pickle=False)
        members[f"{path}.npy"] = content.getvalue()
        return {"array": f"{path}.npy"}
    if isinstance(value, pd.DataFrame):
        return {"table": {"id": value.index.tolist(), **value.to_dict("list")}}
    if isinstance(value, tuple):
        return [_encode(item, f"{path}/{at}", members) for at, item in enumerate(value)]
    if _class_path(value) in _KIND_OF:
        parts = {
            field.name: _encode(getattr(value, field.name), f"{path}/{field.name}", members)
            for field in fields(value)
        }
        return {"kind": _KIND_OF[_class_path(value)], "fields": parts}
    return value.item() if isinstance(value, np.generic) else value


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(node, list):
        return tuple(_decode(item, archive) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return np.load(io.BytesIO(archive.read(node["array"])), allow_pickle=False)
    if "table" in node:
        columns = dict(node["table"])
        return pd.DataFrame(index=pd.Index(columns.pop("id"), dtype=object), data=columns)
    module, _, name = _KINDS[node["kind"]].rpartition(".")
    parts = {field: _decode(part, archive) for field, part in node["fields"].items()}
    return getattr(importlib.import_module(module), name)(**parts)
