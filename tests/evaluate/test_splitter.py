import numpy as np
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.neighbors import KNeighborsClassifier

from bigexpr import DonorKFold


def test_donors_stay_whole_under_metadata_routing():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(60), 2)
    X, y = random.normal(size=(60, 5))[groups], random.integers(2, size=60)[groups]
    nearest = KNeighborsClassifier(1)
    search = GridSearchCV(nearest, {"p": [2]}, cv=DonorKFold(5))
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            search, X, y, cv=DonorKFold(3), params={"groups": groups}, return_estimator=True
        )
    assert found["test_score"].mean() < 0.7
    assert max(each.best_score_ for each in found["estimator"]) < 0.7


def test_folds_balance_a_measurement():
    y = np.random.default_rng(0).permutation(100) ** 2 / 7
    for _, test in DonorKFold(5).split(None, y):
        assert np.histogram(y[test], np.quantile(y, np.linspace(0, 1, 6)))[0].tolist() == [4] * 5


@pytest.mark.parametrize("as_records", [False, True])
def test_folds_balance_survival(as_records):
    times, events = np.random.default_rng(0).exponential(size=100), np.arange(100) < 10
    y = np.rec.fromarrays([events, times]) if as_records else np.c_[times, events]
    assert [events[test].sum() for _, test in DonorKFold(5).split(None, y)] == [2] * 5
