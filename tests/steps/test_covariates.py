import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway

from bigexpr.stats.groupings import Grouping, count_values, named_like_batch, read_groupings


def test_explained_share_is_omega_squared():
    random = np.random.default_rng(0)
    cells = random.choice(["a", "b", "c", ""], 80)
    scores = random.normal(size=(80, 1)) + (cells == "a")[:, None]
    f = f_oneway(*(scores[cells == name, 0] for name in "abc")).statistic
    expected = 2 * (f - 1) / (2 * (f - 1) + (cells != "").sum())
    assert Grouping.of("x", cells).explained(scores) == pytest.approx([expected])


def test_measurements_are_quartered_but_batch_numbers_and_ids_are_not():
    sheet = pd.DataFrame(
        {
            "age": [*map(str, range(1, 41)), "NA"],
            "id": [f"p{i}" for i in range(41)],
            "Batch No": [str(i % 10) for i in range(41)],
        }
    )
    age, ids, batch = covariates = read_groupings(sheet)
    assert age.names == ("1 to 10", "11 to 20", "21 to 30", "31 to 40")
    assert (age.groups_samples, ids.groups_samples, len(batch.names)) == (True, False, 10)
    assert named_like_batch(covariates) is batch
    assert count_values(covariates).groupby("column")["samples"].sum().tolist() == [41] * 3
    assert age.crossed(batch).sum(axis=1).tolist() == [10, 10, 10, 10, 1]
