import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score

from bigexpr import DonorKFold
from bigexpr.cohort.confounding import find_confounders
from bigexpr.outcomes.metrics import score
from bigexpr.stats.splits import donor_folds, donor_split


def test_the_breast_studys_split():
    codes = np.repeat([0, 1], [185, 197])
    is_test = donor_split(codes, np.arange(382), 0.25, seed=0)
    assert np.bincount(codes[is_test]).tolist() == [46, 49]
    assert (is_test != donor_split(codes, np.arange(382), 0.25, seed=1)).any()


@given(seed=st.integers(0, 10**6), n_classes=st.integers(2, 5), n_folds=st.integers(2, 10))
def test_folds_keep_donors_whole_and_classes_even(seed, n_classes, n_folds):
    random = np.random.default_rng(seed)
    donors = np.repeat(np.arange(150), random.choice([1, 1, 1, 2, 3], 150)).astype(str)
    codes = random.integers(n_classes, size=len(donors))
    folds = donor_folds(codes, donors, n_folds, seed)
    assert pd.Series(folds).groupby(donors).nunique().max() == 1
    assert np.ptp(pd.crosstab(folds, codes).to_numpy(), axis=0).max() <= 3
    order = random.permutation(len(codes))
    assert (donor_folds(codes[order], donors[order], n_folds, seed) == folds[order]).all()


def test_the_splitter_works_in_scikit_learn():
    y, groups = np.tile([0, 0, 1], 20), np.arange(60) // 3
    splitter = DonorKFold(5, n_repeats=2)
    scores = cross_val_score(DummyClassifier(), np.zeros((60, 1)), y, groups=groups, cv=splitter)
    assert scores == pytest.approx([2 / 3] * 10)


@given(seed=st.integers(0, 10**6), n_classes=st.integers(2, 4))
def test_scores_agree_with_scikit_learn_and_scipy(seed, n_classes):
    random = np.random.default_rng(seed)
    truth = np.r_[np.arange(n_classes), random.integers(n_classes, size=40)]
    votes = random.integers(1, 5, (len(truth), n_classes)) + np.eye(n_classes)[truth]
    shares, classes = votes / votes.sum(axis=1, keepdims=True), tuple("abcd"[:n_classes])
    scores = score(truth, shares, classes, "b" if n_classes == 2 else None, np.arange(len(truth)))
    called = shares.argmax(axis=1)
    auc = metrics.roc_auc_score(
        truth, shares[:, 1] if n_classes == 2 else shares, multi_class="ovr"
    )
    interval = stats.binomtest((called == truth).sum(), len(truth)).proportion_ci(method="wilson")
    assert (scores.confusion.to_numpy() == metrics.confusion_matrix(truth, called)).all()
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, called))
    assert scores.auc.value == pytest.approx(auc)
    assert (scores.accuracy.low, scores.accuracy.high) == pytest.approx(interval)


def test_the_auc_interval_covers_the_truth():
    random, truth = np.random.default_rng(0), np.repeat([0, 1], [15, 25])
    true_auc, covered = stats.norm.cdf(2 / np.sqrt(2)), 0
    for _ in range(200):
        p = stats.norm.cdf(random.normal(2 * truth - 1))
        auc = score(truth, np.c_[1 - p, p], ("a", "b"), "b", np.arange(40)).auc
        covered += auc.low <= true_auc <= auc.high
        assert auc.low < auc.high
    assert covered >= 186


def test_a_donors_repeats_do_not_narrow_the_interval():
    truth = np.tile([0, 1], 10)
    once = score(truth, np.eye(2)[truth], ("a", "b"), "b", np.arange(20))
    truth, donors = np.tile(truth, 5), np.tile(np.arange(20), 5)
    assert score(truth, np.eye(2)[truth], ("a", "b"), "b", donors).accuracy == once.accuracy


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
