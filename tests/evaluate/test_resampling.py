import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bigexpr import InputError
from bigexpr.evaluate import significance
from bigexpr.evaluate.splits import make_draws
from tests import cohorts


def cohort(codes, donors):
    return cohorts.of_features(np.zeros((len(codes), 1)), codes, donors)


@given(st.integers(0, 1000), st.sampled_from(["bootstrap", "kfold"]))
def test_a_donor_is_never_on_both_sides_and_early_draws_do_not_change(seed, method):
    random = np.random.default_rng(seed)
    donors, codes = random.permutation(30) % random.integers(3, 30), random.integers(3, size=30)
    draws = make_draws(cohort(codes, donors), method, 4, None, seed)
    for copies in draws.copies:
        assert all(len(set(copies[donors == donor])) == 1 for donor in donors)
        assert 0 < np.count_nonzero(copies) < 30
    fewer = make_draws(cohort(codes, donors), method, 2, None, seed)
    np.testing.assert_array_equal(fewer.copies, draws.copies[: len(fewer)])


def test_the_bootstrap_draws_n_and_leaves_out_a_third():
    draws = make_draws(cohort(np.arange(94) % 2, np.arange(94)), "bootstrap", 500, None, 0)
    assert (draws.copies.sum(axis=1) == 94).all()
    assert draws.tested.mean() == pytest.approx((1 - 1 / 94) ** 94, abs=0.005)


def test_kfold_tests_each_sample_once_a_repetition_and_keeps_the_classes_even():
    codes = np.repeat([0, 1], [10, 20])
    draws = make_draws(cohort(codes, np.arange(30)), "kfold", 3, 5, 0)
    assert (draws.tested.reshape(3, 5, 30).sum(axis=1) == 1).all()
    assert (draws.tested @ codes == 4).all()
    assert draws.test_to_training == 1 / 4


def test_a_draw_that_leaves_nobody_out_is_made_again_and_counted():
    draws = make_draws(cohort(np.arange(2), np.arange(2)), "bootstrap", 200, None, 0)
    assert 150 < draws.redrawn < 250


@pytest.mark.parametrize(
    ("method", "reps", "folds"),
    [("boot", 1, 2), ("kfold", 1, 7), ("bootstrap", 0, None), ("bootstrap", 1, 2)],
)
def test_impossible_settings_are_refused(method, reps, folds):
    with pytest.raises(InputError):
        make_draws(cohort(np.arange(6) % 2, np.arange(6)), method, reps, folds, 0)


@pytest.mark.parametrize("seed", range(10))
def test_the_tests_are_those_of_scipy(seed):
    differences = np.random.default_rng(seed).integers(-4, 6, 10 + 9 * seed) / 32
    expected = stats.wilcoxon(differences, method="asymptotic", correction=True).pvalue
    assert significance.wilcoxon_p(differences) == pytest.approx(expected)
    plain = stats.ttest_1samp(differences, 0)
    assert significance.corrected_t_p(differences, 0) == pytest.approx(plain.pvalue)
    t = abs(plain.statistic) / np.sqrt(1 + 0.58 * len(differences))
    assert significance.corrected_t_p(differences, 0.58) == pytest.approx(
        2 * stats.t.sf(t, plain.df)
    )


def test_no_difference_is_no_evidence():
    assert significance.wilcoxon_p(np.zeros(9)) == significance.corrected_t_p(np.zeros(9), 1) == 1


def test_holm_is_that_of_r():
    # p.adjust(c(0.04, 0.01, 0.6, 0.03, 0.7), "holm")
    adjusted = significance.holm(np.array([0.04, 0.01, 0.6, 0.03, 0.7]))
    np.testing.assert_allclose(adjusted, [0.12, 0.05, 1, 0.12, 1])


def corrected(hits):
    n = hits.shape[1]
    return significance.selection_corrected(hits, np.ones(n), np.zeros(n), np.arange(n), 0).value


def test_the_correction_removes_the_luck_of_a_winner_but_not_its_skill():
    cohorts = (np.random.default_rng(0).random((20, 50, 60)) < 0.6).astype(float)
    assert cohorts.mean(axis=2).max(axis=1).mean() > 0.72
    assert np.mean([corrected(hits) for hits in cohorts]) == pytest.approx(0.6, abs=0.02)
    cohorts[0, 7] = np.arange(60) >= 3
    assert corrected(cohorts[0]) == pytest.approx(0.95, abs=0.01)
