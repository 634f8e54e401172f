from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, PredefinedSplit, ShuffleSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from bigexpr import InputError, LogisticPathCV
from bigexpr.stats.splits import donor_folds

GLMNET = Path(__file__).parents[1] / "data" / "glmnet"


def cohort(name):
    table = pd.read_table(GLMNET / f"{name}.tsv.gz")
    return table.iloc[:, 3:], "class " + table["code"].astype(str), table["fold"]


@parametrize_with_checks([LogisticPathCV()])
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
    pulls = residuals.T @ ((X - X.mean()) / X.std(ddof=0)).to_numpy() / len(y)
    active = model.coef_ != 0
    np.testing.assert_allclose(
        pulls[-len(active) :][active], model.lambda_1se_ * np.sign(model.coef_[active]), rtol=5e-3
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
