import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from bigexpr.outcomes.measurement import Measurement
from bigexpr.outcomes.metrics import student
from bigexpr.outcomes.value_readout import ValueReadout
from tests.outcomes.simulations import cross_validate, holds, outcome_of, ridge, scored


def test_figures_agree_with_scikit_learn_and_scipy():
    random = np.random.default_rng(0)
    scores = random.normal(size=(50, 1))
    outcome = outcome_of("measurement", scores[:, 0], random)
    found, pearson = scored(outcome, scores), stats.pearsonr(outcome.values, scores[:, 0])
    expected = {
        "r": pearson.statistic,
        "r2": metrics.r2_score(outcome.values, scores),
        "mae": metrics.mean_absolute_error(outcome.values, scores),
    }
    assert outcome.measure(scores, np.zeros(50)) == pytest.approx(expected)
    assert {name: found.to_json()[name] for name in expected} == pytest.approx(expected)
    assert (found.r.low, found.r.high) == pytest.approx(pearson.confidence_interval())
    assert [outcome.chance(name) for name in expected] == pytest.approx([0, 0, found.blind_mae])


@pytest.mark.parametrize("freedom", [2, 5, 100])
def test_students_limit(freedom):
    assert student(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.01)


def test_another_laboratorys_offset_shows_in_all_but_r():
    ages = np.linspace(20, 80, 40)
    readout = ValueReadout("age", margin=5, mean=45, lowest=20, highest=70)
    found = scored(Measurement("age", ages), ages[:, None] + 20, readout=readout)
    assert [found.r.value, found.bias, found.coverage.value] == pytest.approx([1, 20, 0])
    assert found.r2.value == pytest.approx(1 - 400 / np.mean((ages - 45) ** 2))
    assert ["calibrate" in text for text in found.cautions()] == [True, False]


@pytest.mark.parametrize("n", [8, 60])
def test_prediction_intervals_cover_new_samples(n):
    random, training, new, covered = np.random.default_rng(0), np.arange(n), np.arange(n, 200), []
    for _ in range(100):
        genes = random.normal(size=(200, 20))
        outcome = outcome_of("measurement", genes[:, :3].sum(axis=1), random)
        rows, _, scores = cross_validate(outcome.take(training), genes[:n])
        readout = outcome.take(rows).freeze(scores, rows, 0 * rows)
        calls = readout.calls(ridge(outcome, genes, genes[:, :0], training, new))
        covered.append(
            np.mean((calls["lower"] <= outcome.values[n:]) & (outcome.values[n:] <= calls["upper"]))
        )
    assert 0.85 <= np.mean(covered) <= 0.95


def test_the_intervals_of_the_errors_cover_the_truth():
    random, readout, covered = np.random.default_rng(0), ValueReadout("y", 1.6, 0, -3, 3), []
    for _ in range(200):
        scores = random.normal(size=(40, 1))
        found = scored(outcome_of("measurement", scores[:, 0], random), scores, readout=readout)
        covered.append([holds(found.r2, 0.5), holds(found.mae, np.sqrt(2 / np.pi))])
    assert np.mean(covered, axis=0).min() >= 0.92
