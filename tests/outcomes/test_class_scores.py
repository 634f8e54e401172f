import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from bigexpr.outcomes.class_readout import ClassReadout
from bigexpr.outcomes.classes import Classes
from tests.outcomes.simulations import cross_validate, holds, ridge, scored, two_classes


def as_scores(log_odds):
    return np.c_[np.zeros(len(log_odds)), log_odds]


@given(seed=st.integers(0, 10**6), k=st.integers(2, 4))
def test_figures_agree_with_scikit_learn_and_scipy(seed, k):
    random = np.random.default_rng(seed)
    truth = np.r_[np.arange(k), random.integers(k, size=40)]
    scores = random.normal(size=(len(truth), k)) + np.eye(k)[truth]
    outcome = Classes("y", tuple("abcd"[:k]), truth, "b" if k == 2 else None)
    found, called = scored(outcome, scores), scores.argmax(axis=1)
    chances = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    expected = {
        "accuracy": metrics.accuracy_score(truth, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, called),
        "auc": metrics.roc_auc_score(
            truth, chances[:, 1] if k == 2 else chances, multi_class="ovr"
        ),
    }
    for figures in (found.to_json(), outcome.measure(scores, np.zeros(len(truth)))):
        assert {name: figures[name] for name in expected} == pytest.approx(expected)
    interval = stats.binomtest((called == truth).sum(), len(truth)).proportion_ci(method="wilson")
    assert (found.accuracy.low, found.accuracy.high) == pytest.approx(interval)
    assert (found.confusion.to_numpy() == metrics.confusion_matrix(truth, called)).all()
    assert found.calibration["samples"].min() >= 10


def test_curves_and_predictive_values_are_their_definitions():
    random, truth = np.random.default_rng(0), np.arange(90) % 3 == 0
    log_odds = random.normal(2 * truth - 1).round(1) + 0.01
    found = scored(two_classes(truth, prevalence=0.05), as_scores(log_odds))
    chances, called = 1 / (1 + np.exp(-log_odds)), log_odds > 0
    roc = found.roc[["false_positive_rate", "true_positive_rate", "threshold"]].T
    np.testing.assert_allclose(roc, metrics.roc_curve(truth, chances, drop_intermediate=False))
    precision = metrics.precision_recall_curve(truth, chances)[0]
    np.testing.assert_allclose(found.precision_recall["precision"], precision[-2::-1])
    treated = chances >= 0.2
    benefit = np.mean(treated & truth) - np.mean(treated & ~truth) / 4
    assert found.decision.set_index("threshold")["net_benefit"][0.2] == pytest.approx(benefit)
    assert found.ppv.value == pytest.approx(truth[called].mean())
    assert found.npv.value == pytest.approx(1 - truth[~called].mean())
    true, false = 0.05 * called[truth].mean(), 0.95 * called[~truth].mean()
    assert found.ppv_at_prevalence.value == pytest.approx(true / (true + false))
    assert found.npv_at_prevalence.value == pytest.approx((0.95 - false) / (1 - true - false))


def test_intervals_and_the_band_cover_the_truth():
    random, truth, covered = np.random.default_rng(0), np.repeat([0, 1], [25, 35]), []
    rate, normal = stats.norm.cdf(0.75), stats.norm
    for _ in range(200):
        scores = as_scores(random.normal(1.5 * truth - 0.75))
        found = scored(two_classes(truth, prevalence=0.1), scores)
        band = found.roc[found.roc["false_positive_rate"] <= 0.2].iloc[-1]
        covered.append(
            [
                holds(found.auc, normal.cdf(1.5 / np.sqrt(2))),
                holds(found.balanced_accuracy, rate),
                holds(found.ppv_at_prevalence, rate / (rate + 9 * (1 - rate))),
                holds(band, normal.cdf(1.5 + normal.ppf(0.2))),
            ]
        )
    assert np.mean(covered, axis=0).min() >= 0.92


@pytest.mark.parametrize(("n", "n_folds"), [(6, 3), (12, 5), (60, 5)])
def test_cross_validated_noise_scores_as_noise(n, n_folds):
    random, outcome, areas = np.random.default_rng(0), two_classes(np.arange(n) % 2), []
    for _ in range(150):
        genes = random.normal(size=(n, 50))
        rows, folds, scores = cross_validate(outcome, genes, n_folds=n_folds, repeats=3)
        found = scored(outcome, scores, rows, folds)
        assert found.confusion.sum(axis=1).tolist() == [n / 2, n / 2]
        assert found.n_samples == found.calibration["samples"].sum() == n
        areas.append(found.auc)
    assert np.mean([area.value for area in areas]) == pytest.approx(0.5, abs=0.4 / n + 0.02)
    assert np.mean([holds(area, 0.5) for area in areas]) >= 0.93


def test_neither_replicates_nor_repeats_narrow_an_interval():
    outcome = two_classes(np.arange(20) % 2)
    scores = as_scores(np.random.default_rng(0).normal(outcome.codes))
    again, folds = np.tile(np.arange(20), 3), np.arange(60) // 10
    for once, often in [
        (scored(outcome, scores), scored(outcome.take(again), scores[again], donors=again)),
        (scored(outcome, scores, folds=folds[:20]), scored(outcome, scores[again], again, folds)),
    ]:
        assert list(map(str, once.estimates.values())) == list(map(str, often.estimates.values()))


def test_a_study_that_gives_the_class_away_earns_no_auc():
    studies, truth = np.repeat([0, 1], 10), np.repeat([0, 1, 0, 1], [9, 1, 1, 9])
    outcome, scores = two_classes(truth), as_scores(studies)
    assert scored(outcome, scores).auc.value == pytest.approx(0.9)
    assert scored(outcome, scores, studies=studies).auc.value == 0.5
    assert outcome.measure(scores, studies)["auc"] == 0.5


@pytest.mark.parametrize(("rule", "code"), [("sensitivity=0.9", 1), ("specificity=0.9", 0)])
@pytest.mark.parametrize("n", [12, 40])
def test_a_rate_that_was_asked_for_is_met_on_new_samples(rule, code, n):
    random, codes, met = np.random.default_rng(0), np.arange(n + 200) % 2, []
    outcome, training, new = two_classes(codes, threshold=rule), np.arange(n), np.arange(n, n + 200)
    for _ in range(200):
        genes = random.normal(size=(len(codes), 30)) + 0.3 * codes[:, None]
        rows, _, scores = cross_validate(outcome.take(training), genes[:n])
        readout = outcome.take(rows).freeze(scores, rows, 0 * rows)
        called = readout.called(ridge(outcome, genes, genes[:, :0], training, new))
        met.append(np.mean(called[codes[new] == code] == code))
    assert np.mean(met) == pytest.approx(0.9, abs=0.03)


def test_youden_moves_a_cut_off_that_never_calls_a_class():
    truth = np.arange(200) % 5 == 0
    scores = as_scores(np.random.default_rng(0).normal(truth - 3.0))
    assert "nearly never calls 'y = b'" in scored(two_classes(truth), scores).cautions()[-1]
    moved = scored(two_classes(truth, threshold="youden"), scores)
    false, true, _ = metrics.roc_curve(truth, scores[:, 1])
    assert moved.sensitivity.value + moved.specificity.value - 1 == pytest.approx(max(true - false))
    assert not moved.cautions()


def test_vote_shares_ties_and_doubt():
    with np.errstate(divide="ignore"):
        scores = np.log([[1, 0], [0.75, 0.25], [0.5, 0.5], [0, 1]])
    plain, moved = (ClassReadout("y", ("a", "b"), "b", (2, 2), cut) for cut in (None, 0.2))
    calls = plain.calls(scores, is_linear=False)
    assert calls.columns.tolist() == ["predicted", "p_a", "p_b"]
    assert calls["p_b"].tolist() == pytest.approx([0, 0.25, 0.5, 1])
    assert ["".join(each.calls(scores)["predicted"]) for each in (plain, moved)] == ["aaab", "abbb"]
    assert plain.uncertain(scores).tolist() == [False, False, True, False]
    assert moved.uncertain(scores).tolist() == [False, True, False, False]
    asked = two_classes([1, 1, 1, 0], threshold="sensitivity=0.9")
    assert scored(asked, scores).sensitivity.value == 1


def test_the_score_and_the_formula_are_about_the_positive_class():
    readout = ClassReadout("relapse", ("0", "1"), "0", (70, 40))
    assert readout.calls(as_scores([2.0]))["score"].tolist() == [-2]
    assert readout.formula(np.array([[0, 0], [1, -3]]))["coefficient"].tolist() == [-1, 3]
    assert readout.describe() == "70 with relapse = 0, 40 with relapse = 1"


def test_absent_classes_are_numbered_away():
    outcome, old = Classes("y", ("a", "b", "c"), np.array([2, 0, 2])).present()
    assert (outcome.names, outcome.codes.tolist(), old.tolist()) == (("a", "c"), [1, 0, 1], [0, 2])
