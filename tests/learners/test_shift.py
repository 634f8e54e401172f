"""The arithmetic of `calibrate`, on scores whose shift is known."""

import numpy as np
import pytest

from bigexpr.learners.shift import ScoreProfile, cohort_shift, estimate_shift
from bigexpr.outcomes.classes import Classes
from bigexpr.outcomes.measurement import Measurement
from bigexpr.outcomes.survival import Survival


def laboratory(sizes, random, shift=0.0):
    """With two classes, log odds of -2 and 2, give or take 1."""
    codes, k = np.repeat(range(len(sizes)), sizes), len(sizes)
    scores = 2 * np.eye(k)[codes] + random.normal(0, 0.5**0.5, (len(codes), k))
    scores[:, -1] += shift
    scores = scores - scores[:, :1] if k == 2 else scores
    return scores, Classes("label", tuple(map(str, range(k))), codes)


def one_study(k=2):
    scores, outcome = laboratory([300] * k, np.random.default_rng(0))
    scores[0, -1] = -np.inf  # as from a fold that lacked the class
    return ScoreProfile.of(scores, outcome, np.full(len(scores), ""))


def of_studies(mixes, shifts):
    random = np.random.default_rng(0)
    parts = [laboratory(mix, random, shift) for mix, shift in zip(mixes, shifts, strict=True)]
    outcome = Classes("label", ("a", "b"), np.concatenate([part[1].codes for part in parts]))
    studies = np.repeat(range(len(mixes)), np.sum(mixes, axis=1))
    return ScoreProfile.of(np.vstack([part[0] for part in parts]), outcome, studies)


def estimates(profile, sizes, shift, draws=200):
    random, donors = np.random.default_rng(1), np.arange(sum(sizes))
    labs = (laboratory(sizes, random, shift) for _ in range(draws))
    return [estimate_shift(profile, *lab, donors) for lab in labs]


@pytest.mark.parametrize("sizes", [(3, 3), (5, 0), (1, 20)])
@pytest.mark.parametrize("shift", [0, -3, 40])
def test_a_few_samples_find_the_shift_and_say_how_surely(sizes, shift):
    found = estimates(one_study(), sizes, shift)
    amounts, errors = np.array([(each.amount, each.error) for each in found]).T
    assert amounts.mean() == pytest.approx(shift, abs=0.3)
    assert (np.abs(amounts - shift) < 2 * errors).mean() > 0.93
    assert errors.max() < 1
    assert np.mean([each.is_clear for each in found]) == pytest.approx(float(shift != 0), abs=0.05)
    assert found[0].offsets.tolist() == [0, -found[0].amount]


def test_one_of_several_classes_can_shift_alone():
    offsets = np.mean([each.offsets for each in estimates(one_study(4), (3, 3, 0, 0), 4)], axis=0)
    np.testing.assert_allclose(offsets - offsets[0], [0, 0, 0, -4], atol=0.35)


def test_studies_that_agreed_hold_a_small_shift_back_but_not_a_large_one():
    steady, restless = (of_studies([(30, 30)] * 20, [size, -size] * 10) for size in (0, 3))

    def mean(profile, shift):
        return np.mean([each.amount for each in estimates(profile, (1, 1), shift)])

    assert mean(steady, 1) < 0.7 * mean(restless, 1)
    assert mean(steady, 20) > 19


def test_a_studys_mix_is_not_taken_for_its_shift():
    profile = of_studies([(90, 10), (10, 90), (50, 0), (0, 50)], [-3, 3, -1, 1])
    np.testing.assert_allclose(profile.centres @ [-1, 1], [-2, 2], atol=0.35)
    assert 2 * profile.noise == pytest.approx(1, abs=0.2)


def test_a_donors_repeats_count_once():
    scores, outcome = laboratory((3, 3), np.random.default_rng(0), 2)
    repeated = np.r_[0:6, [0] * 10]
    once = estimate_shift(one_study(), scores, outcome, np.arange(6))
    often = estimate_shift(one_study(), scores[repeated], outcome.take(repeated), repeated)
    assert (often.amount, often.error) == pytest.approx((once.amount, once.error))


def test_a_measurement_moves_by_its_mean_residual_and_survival_by_its_centre():
    random, one = np.random.default_rng(0), np.full(200, "")
    ages = Measurement("age", random.normal(50, 15, 200))
    scores = ages.values[:, None] + random.normal(0, 5, (200, 1))
    oldest = np.argsort(-ages.values)[:20]
    shift = estimate_shift(
        ScoreProfile.of(scores, ages, one), scores[oldest] + 20, ages.take(oldest), oldest
    )
    residual = np.mean(scores[oldest, 0] + 20 - ages.values[oldest])
    assert shift.offsets == pytest.approx([-residual], rel=0.02)

    survival = Survival("time", "event", random.exponential(size=200), np.ones(200, bool))
    risks = random.normal(1, 0.5, (200, 1))
    profile = ScoreProfile.of(risks, survival, one)
    shift = estimate_shift(profile, risks[:50] - 2, survival.take(np.arange(50)), np.arange(50))
    assert shift.offsets == pytest.approx([2], abs=0.2)
    assert not cohort_shift(profile, risks[:50]).is_clear
    assert cohort_shift(profile, risks[:50] - 2).is_clear


@pytest.mark.parametrize("sizes", [(40, 0), (5, 35), (1, 0), (0, 0, 40), (10, 20, 10)])
def test_no_mix_of_classes_is_taken_for_a_shift(sizes):
    profile, random = one_study(len(sizes)), np.random.default_rng(2)
    alarms = [cohort_shift(profile, laboratory(sizes, random)[0]).is_clear for _ in range(100)]
    assert np.mean(alarms) < 0.03
    assert cohort_shift(profile, laboratory(sizes, random, -12)[0]).is_clear


def test_many_classes_raise_no_more_false_alarms_than_two():
    profile = one_study(30)
    assert not any(each.is_clear for each in estimates(profile, (1,) * 6 + (0,) * 24, 0))


def test_scores_that_never_vary_give_a_finite_shift():
    outcome, flat = Classes("label", ("a", "b"), np.arange(6) % 2), np.zeros((6, 2))
    profile = ScoreProfile.of(flat, outcome, np.arange(6))
    assert estimate_shift(profile, flat, outcome, np.arange(6)).amount == 0
    assert not cohort_shift(profile, flat).is_clear
