import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bigexpr.cohort.confounding import find_confounders
from bigexpr.stats.splits import donor_split


def test_the_breast_studys_split():
    codes = np.repeat([0, 1], [185, 197])
    is_test = donor_split(codes, np.arange(382), 0.25, seed=0)
    assert np.bincount(codes[is_test]).tolist() == [46, 49]
    assert (is_test != donor_split(codes, np.arange(382), 0.25, seed=1)).any()


def test_only_a_real_confounder_is_found():
    random, codes = np.random.default_rng(0), np.repeat([0, 1], 50)
    sheet = pd.DataFrame(
        {
            "study": ["GTEx"] * 30 + ["TCGA"] * 70,
            "sex": random.choice(["F", "M"], 100),
            "id": np.arange(100).astype(str),
            "stage": [""] * 50 + ["I", "II"] * 25,
        }
    )
    (found,) = find_confounders(sheet, codes)
    assert (found.column, found.level, found.count, found.size) == ("study", "GTEx", 30, 30)
    expected = stats.contingency.association(pd.crosstab(sheet["study"], codes).to_numpy())
    assert found.strength == pytest.approx(expected)
