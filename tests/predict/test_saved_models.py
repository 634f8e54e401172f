"""Models that a release wrote give the predictions that they gave then."""

import io
import json
import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import bigexpr
from bigexpr.model.file import to_bytes
from bigexpr.model.schema import KINDS

DATA = Path(__file__).parents[1] / "data"
MODELS = sorted(DATA.glob("format-*/*.zip"))


@pytest.mark.parametrize("file", MODELS, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_a_saved_model_gives_its_first_predictions(file, tmp_path):
    table = pd.read_table(file.with_name("predictions.tsv")).groupby("model").get_group(file.stem)
    # Read again, so that each column gets the type that it has for this model.
    expected = pd.read_csv(io.StringIO(table.drop(columns="model").to_csv(index=False)))
    expected = expected.astype({"flags": "str"}).fillna({"flags": ""}).dropna(axis=1)
    assert len(expected)
    model, sheet = bigexpr.load_model(file), file.with_name("samples.tsv")
    model.save(tmp_path / "again.zip")
    for each in (model, bigexpr.load_model(tmp_path / "again.zip")):
        given = {"unit": model.frozen.unit.name, "samples": sheet if sheet.exists() else None}
        found = each.predict(file.with_name("new.tsv"), **given).predictions[expected.columns]
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-3)


def test_every_kind_of_record_is_among_those_of_format_2():
    kinds = set()
    for file in DATA.glob("format-2/*.zip"):
        with zipfile.ZipFile(file) as archive:
            document = json.dumps(json.loads(archive.read("model.json")))
        kinds |= set(re.findall(r'"kind": "([^"]+)"', document))
        assert to_bytes(bigexpr.load_model(file).frozen) == file.read_bytes()
    assert kinds == set(KINDS)


def test_a_model_of_format_1_can_be_calibrated():
    model, table = (DATA / "format-1" / name for name in ("lasso.zip", "new.tsv"))
    calls = bigexpr.predict(model, table, unit="counts").predictions
    sheet = calls[["sample"]].assign(label="a")
    moved = bigexpr.calibrate(model, table, "label", samples=sheet, unit="counts")
    assert (moved.predictions["p_a"] > calls["p_a"]).all()
