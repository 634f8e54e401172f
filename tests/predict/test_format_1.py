import json
import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import bigexpr
from bigexpr.model.file import _KINDS

FOLDER = Path(__file__).parents[1] / "data" / "format-1"
EXPECTED = pd.read_csv(FOLDER / "predictions.tsv", sep="\t").fillna({"flags": ""}).groupby("model")


@pytest.mark.parametrize("name", EXPECTED.groups)
def test_a_model_of_format_1_gives_its_first_predictions(name):
    model = bigexpr.load_model(FOLDER / f"{name}.zip")
    found = model.predict(FOLDER / "new.tsv", unit=model.frozen.unit.name).predictions
    expected = EXPECTED.get_group(name).drop(columns="model").dropna(axis=1).reset_index(drop=True)
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, atol=1e-3)


def test_every_kind_of_record_is_among_them():
    kinds = set()
    for file in FOLDER.glob("*.zip"):
        with zipfile.ZipFile(file) as archive:
            document = json.dumps(json.loads(archive.read("model.json")))
        kinds |= set(re.findall(r'"kind": "([^"]+)"', document))
    assert kinds == set(_KINDS)
