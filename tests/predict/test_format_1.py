from pathlib import Path

import pandas as pd
import pytest

import bigexpr

FOLDER = Path(__file__).parents[1] / "data" / "format-1"
EXPECTED = pd.read_csv(FOLDER / "predictions.tsv", sep="\t").fillna({"flags": ""}).groupby("model")


@pytest.mark.parametrize("name", EXPECTED.groups)
def test_a_model_of_format_1_gives_its_first_predictions(name):
    model = bigexpr.load_model(FOLDER / f"{name}.zip")
    found = model.predict(FOLDER / "new.tsv", unit=model.frozen.unit.name).predictions
    expected = EXPECTED.get_group(name).drop(columns="model").dropna(axis=1).reset_index(drop=True)
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, atol=1e-3)
