from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, PredefinedSplit, ShuffleSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from bigexpr import CoxPathCV, InputError, LinearPathCV, LogisticPathCV
from bigexpr.learners.path import solver_kernels
from bigexpr.stats.splits import donor_folds
from tests.learners.optimality import simulate

GLMNET = Path(__file__).parents[1] / "data" / "glmnet"


def cohort(name):
    table = pd.read_table(GLMNET / f"{name}.tsv.gz")
    return table.iloc[:, 3:], "class " + table["code"].astype(str), table["fold"]


def beyond_single_precision(estimator):
    return {"check_sample_weight_equivalence_on_dense_data": "It asks for seven digits."}


@parametrize_with_checks(
    [LogisticPathCV(cv=3), LinearPathCV(cv=3)], expected_failed_checks=beyond_single_precision
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["weak", "four"])
def test_chooses_glmnets_lambda_and_is_optimal_there(name):
    X, y, folds = cohort(name)
    model = LogisticPathCV(cv=PredefinedSplit(folds)).fit(X, y)
    glmnet = pd.read_table(GLMNET / "answers.tsv.gz").query(
        "cohort == @name and l1_ratio == 1 and not weighted"
    )
    expected = glmnet["lambda"].iloc[glmnet[["index_min", "index_1se"]].iloc[0]]
    np.testing.assert_allclose([model.lambda_min_, model.lambda_1se_], expected, rtol=0.05)

    residuals = (y.to_numpy()[:, None] == model.classes_) - model.predict_proba(X)
    gradients = residuals.T @ ((X - X.mean()) / X.std(ddof=0)).to_numpy() / len(y)
    active = model.coef_ != 0
    np.testing.assert_allclose(
        gradients[-len(active) :][active],
        model.lambda_1se_ * np.sign(model.coef_[active]),
        rtol=5e-3,
    )
    assert active.any()


def test_a_number_of_folds_keeps_donors_whole():
    X, y, _ = cohort("weak")
    donors = np.arange(len(y)) // 3
    folds = donor_folds(y.to_numpy(), donors, 4, 7)
    by_number = LogisticPathCV(cv=4, random_state=7).fit(X, y, groups=donors)
    by_folds = LogisticPathCV(cv=PredefinedSplit(folds)).fit(X, y)
    np.testing.assert_array_equal(by_number.cv_mean_, by_folds.cv_mean_)


@pytest.mark.parametrize("splitter", [GroupKFold(3), ShuffleSplit(4, random_state=0)], ids=str)
def test_a_splitter_averages_the_deviance_of_its_splits(splitter):
    X, y, _ = cohort("weak")
    groups = np.arange(len(y)) // 3 if isinstance(splitter, GroupKFold) else None
    splits = list(splitter.split(X, y, groups))
    each = [LogisticPathCV(cv=[split]).fit(X, y).cv_mean_ for split in splits]
    expected = np.average(each, axis=0, weights=[len(test) for _, test in splits])
    found = LogisticPathCV(cv=splitter).fit(X, y, groups).cv_mean_
    np.testing.assert_allclose(found, expected, rtol=5e-3)


def test_too_few_folds_are_refused():
    with pytest.raises(InputError, match="two folds"):
        LogisticPathCV(cv=0).fit(*cohort("weak")[:2])


def test_weights_and_max_genes_are_glmnets():
    X, y, folds = cohort("weak")
    weights = pd.read_table(GLMNET / "weak.tsv.gz")["weight"]
    model = LogisticPathCV(cv=PredefinedSplit(folds), max_genes=5).fit(X, y, weights=weights)
    glmnet = pd.read_table(GLMNET / "answers.tsv.gz").query("cohort == 'weak' and weighted")
    assert 1 < len(model.lambdas_) < len(glmnet)
    np.testing.assert_allclose(model.lambdas_, glmnet["lambda"][: len(model.lambdas_)], rtol=1e-5)
    assert model.path_.n_genes.max() <= 5


ESTIMATORS = {"binomial": LogisticPathCV, "gaussian": LinearPathCV, "cox": CoxPathCV}


def simulated(kind):
    X, truth, folds = simulate(kind, n_genes=20)
    return X, truth[:2].T if kind == "cox" else truth, folds


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_sample_weight_is_a_number_of_copies(kind):
    X, y, folds = simulated(kind)
    copies = np.arange(60) % 4
    rows, estimator = np.arange(60).repeat(copies), ESTIMATORS[kind]
    weighted = estimator(cv=PredefinedSplit(folds)).fit(X, y, sample_weight=copies)
    repeated = estimator(cv=PredefinedSplit(folds[rows])).fit(X[rows], y[rows])
    assert weighted.coef_.any()
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_penalty_factors_keep_a_column_in_or_out(kind):
    X, y, _ = simulated(kind)
    factors = np.r_[np.inf, np.ones(18), 0]
    model = clone(ESTIMATORS[kind](penalty_factor=factors)).fit(X, y)
    assert 0 not in model.path_.genes
    assert model.path_.coefficients[:, 0, -1].all()
    assert model.path_.genes[-1] == 19


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_stopping_at_the_limit_warns(kind, monkeypatch):
    monkeypatch.setattr(solver_kernels, "MAX_NEWTON_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="limit of steps"):
        ESTIMATORS[kind]().fit(*simulated(kind)[:2])


def test_survival_as_records_or_columns():
    X, y, _ = simulated("cox")
    records = np.rec.fromarrays([y[:, 1] == 1, y[:, 0] * 1.0], names=["status", "days"])
    model = CoxPathCV().fit(X, records)
    np.testing.assert_array_equal(model.coef_, CoxPathCV().fit(X, pd.DataFrame(y)).coef_)
    assert model.predict(X).mean() == pytest.approx(0, abs=1e-6)
    assert model.score(X, records) > 0.8


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (CoxPathCV, np.arange(60), "a time and an event"),
        (CoxPathCV, np.c_[np.arange(60) - 1, np.ones(60)], "times of 0 or more"),
        (CoxPathCV, np.c_[np.ones(60), np.arange(60)], "1 if seen"),
        (CoxPathCV, np.c_[np.arange(60), np.zeros(60)], "Every sample is censored"),
        (LogisticPathCV, np.ones(60), "one class"),
    ],
)
def test_bad_outcomes_are_refused(estimator, y, message):
    with pytest.raises(InputError, match=message):
        estimator().fit(simulated("cox")[0], y)


def test_numpy_strings_as_labels():
    X, codes, _ = simulated("binomial")
    labels = np.array(["normal", "tumour"])[codes]
    assert LogisticPathCV().fit(X, labels, groups=np.arange(60).astype(str)).score(X, labels) > 0.7
