"""The model file: its schema, and files that were damaged or edited."""

import dataclasses
import importlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bigexpr
from bigexpr.model.schema import KINDS

DATA = Path(__file__).parents[1] / "data"
MODELS = sorted(DATA.glob("format-*/*.zip"))


@pytest.mark.parametrize("kind", KINDS)
def test_the_schema_holds_all_of_each_record(kind):
    module, _, name = KINDS[kind].path.rpartition(".")
    fields = {
        field.name for field in dataclasses.fields(getattr(importlib.import_module(module), name))
    }
    assert {entry.rpartition(":")[0] or key for key, entry in KINDS[kind].keys.items()} == fields


def members_of(model):
    with zipfile.ZipFile(model) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write(members, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return path


def with_text(old, new):
    return lambda members: members | {"model.json": members["model.json"].replace(old, new, 1)}


def saved(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


def with_reference(array):
    return lambda members: members | {"model/normalising/0/frozen/reference.npy": saved(array)}


def naming_one_array_often(members):
    document = json.loads(members["model.json"])
    document["model"]["normalising"] *= 3000
    return members | {"model.json": json.dumps(document)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_text(b'"format_version": 2', b'"format_version": 3'), "Upgrade bigexpr"),
        (with_text(b'"kind": "linear"', b'"kind": "os.system"'), "damaged"),
        (with_reference(np.array([print])), "damaged"),
        (with_reference(np.ones(3, np.float32)), "do not fit"),
        (naming_one_array_often, "damaged"),
        (lambda members: members | {"padding": bytes(50_000_000)}, "would unpack to"),
        (lambda members: {"other.txt": b""}, "not a bigexpr model"),
    ],
)
def test_a_bad_model_file_is_refused(tmp_path, change, message):
    bad = write(change(members_of(DATA / "format-2" / "auto.zip")), tmp_path / "bad.zip")
    with pytest.raises(bigexpr.InputError, match=message):
        bigexpr.load_model(bad)


def places(node):
    children = (
        node.items()
        if isinstance(node, dict)
        else enumerate(node[:2])
        if isinstance(node, list)
        else ()
    )
    for key, child in children:
        yield node, key
        yield from places(child)


def edited(members, random):
    if random.random() < 0.5:
        document = json.loads(members["model.json"])
        node, key = (found := list(places(document)))[random.integers(len(found))]
        node[key] = [None, -1, 0, 10**12, 0.5, "x", [], {}, [1], True][random.integers(10)]
        return members | {"model.json": json.dumps(document)}
    name = random.choice([name for name in members if name.endswith(".npy")])
    array = np.load(io.BytesIO(members[name]))
    changes = [
        array[:0],
        array[1:],
        array.T,
        array[None],
        array + 10**6,
        array * np.nan,
        array * 0,
        array.astype(str),
    ]
    return members | {name: saved(changes[random.integers(len(changes))])}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("file", MODELS, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_an_edited_model_is_refused_or_works(tmp_path, file):
    members, random = members_of(file), np.random.default_rng(list(file.stem.encode()))
    table, refused = pd.read_table(file.with_name("new.tsv"), index_col=0).iloc[:, :2], 0
    sheet = pd.DataFrame({"sample": table.columns, "age": "50", "stage": "I"})
    for _ in range(25):
        try:
            model = bigexpr.load_model(write(edited(members, random), tmp_path / "edited.zip"))
            assert model.predict(table, unit=model.frozen.unit.name, samples=sheet).summary()
        except bigexpr.InputError:
            refused += 1
    assert refused > 5
