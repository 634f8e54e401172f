from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from bigexpr import journal
from bigexpr.outcomes.risk_readout import RiskReadout
from bigexpr.outcomes.survival import Survival
from tests.outcomes.simulations import cross_validate, holds, outcome_of, scored

FOLDER = Path(__file__).parents[1] / "data" / "survival"
PATIENTS, ANSWERS, CURVES, EACH = (
    pd.read_csv(FOLDER / f"{name}.tsv", sep="\t")
    for name in ("patients", "answers", "curves", "each")
)
OUTCOME = Survival("t", "e", PATIENTS["time"].to_numpy(float), PATIENTS["event"].to_numpy(bool), 12)
RISKS, STUDIES = PATIENTS[["risk"]].to_numpy(), PATIENTS["study"].to_numpy()
READOUT = RiskReadout("t", "e", 0, 0, cut=0.25, horizon=12, log_baseline=-1)


def limits(estimate):
    return [estimate.value, estimate.low, estimate.high]


@pytest.mark.parametrize(("row", "studies"), [(0, np.zeros(150)), (1, STUDIES)])
def test_the_figures_are_those_of_r(row, studies):
    found, r = scored(OUTCOME, RISKS, studies=studies, readout=READOUT), ANSWERS.iloc[row]
    assert OUTCOME.measure(RISKS, studies) == {"c_index": pytest.approx(r["c_index"])}
    wald = r["c_index"] + np.array([0, -1.96, 1.96]) * r["c_error"]
    assert found.c_index.value == pytest.approx(r["c_index"])
    assert limits(found.c_index) == pytest.approx(wald, abs=0.006)
    assert limits(found.hazard_ratio) == pytest.approx(r.filter(like="each").tolist())
    assert limits(found.group_hazard_ratio) == pytest.approx(r.filter(like="group").tolist())
    assert found.log_rank_p == pytest.approx(r["log_rank_p"])


def test_the_curves_are_those_of_r():
    found, columns = scored(OUTCOME, RISKS, readout=READOUT), CURVES.columns[:-1]
    pd.testing.assert_frame_equal(
        found.curves[columns], CURVES[columns].fillna(0), check_dtype=False
    )
    assert found.groups["median"].tolist() == CURVES.drop_duplicates("group")["median"].tolist()
    high = PATIENTS["time"][PATIENTS["risk"] > 0.25]
    assert found.at_risk.loc["high"].to_dict() == {t: sum(high >= t) for t in range(0, 50, 10)}


def test_survival_at_the_horizon_and_residuals_are_those_of_r():
    calls = OUTCOME.freeze(RISKS, np.arange(150), STUDIES).calls(RISKS)
    np.testing.assert_allclose(calls["survival"], EACH["survival"])
    np.testing.assert_allclose(OUTCOME.targets(STUDIES)[:, 0], EACH["residual"], atol=1e-9)


@given(seed=st.integers(0, 10**6), n=st.integers(1, 40))
def test_c_is_its_definition(seed, n):
    times, events, risks, studies = (
        np.random.default_rng(seed).integers([6, 2, 9, 2], size=(n, 4)).T
    )
    pairs = [
        (np.sign(risks[i] - risks[j]) + 1) / 2
        for i in np.flatnonzero(events)
        for j in np.flatnonzero(studies == studies[i])
        if times[j] > times[i] or (times[j] == times[i] and not events[j])
    ]
    outcome = Survival("t", "e", times.astype(float), events == 1, horizon=2)
    found = scored(outcome, risks[:, None], studies=studies).c_index
    assert (found and found.value) == (pytest.approx(np.mean(pairs)) if pairs else None)
    assert outcome.varies >= bool(pairs)


def test_a_donors_samples_are_one_patient():
    once = scored(OUTCOME, RISKS, readout=READOUT)
    donors = np.repeat(np.arange(150), np.arange(150) % 4 + 1)
    often = scored(OUTCOME.take(donors), RISKS[donors], donors=donors, readout=READOUT)
    for name, estimate in once.estimates.items():
        assert limits(often.estimates[name]) == pytest.approx(limits(estimate))
    assert (often.n_events, often.log_rank_p) == (once.n_events, pytest.approx(once.log_rank_p))
    pd.testing.assert_frame_equal(often.curves, once.curves)


def test_noise_scores_as_noise_under_cross_validation():
    random, found = np.random.default_rng(0), []
    for _ in range(150):
        outcome = outcome_of("survival", np.zeros(50), random)
        rows, folds, scores = cross_validate(outcome, random.normal(size=(50, 60)))
        found.append(scored(outcome, scores, rows, folds))
    assert np.mean([each.c_index.value for each in found]) == pytest.approx(0.5, abs=0.02)
    assert np.mean([holds(each.c_index, 0.5) for each in found]) >= 0.92
    assert np.mean([each.log_rank_p < 0.05 for each in found]) <= 0.08


def test_the_horizon_sees_through_censoring_in_a_large_cohort():
    random = np.random.default_rng(0)
    risks = random.normal(size=(100_000, 1))
    death, last_seen = random.exponential(np.exp(-risks[:, 0])), random.uniform(0, 2, len(risks))
    found = scored(Survival("t", "e", np.minimum(death, last_seen), death < last_seen, 1), risks)
    assert found.horizon_auc.value == pytest.approx(roc_auc_score(death <= 1, risks), abs=0.004)
    assert found.hazard_ratio.value == pytest.approx(np.e, rel=0.02)
    np.testing.assert_allclose(*found.calibration[["predicted", "observed"]].T.values, atol=0.015)
    assert len(found.curves) <= 2000


def test_few_events_and_a_perfect_order_claim_little():
    times = np.arange(1.0, 7)
    found = scored(Survival("t", "e", times, times < 5), -times[:, None])
    assert found.c_index.value == 1 > found.c_index.low
    assert found.hazard_ratio is None
    assert "too few events" in found.cautions()[0]


def test_the_baseline_is_refitted_only_on_enough_events():
    refitted = READOUT.recalibrated(RISKS, OUTCOME)
    np.testing.assert_allclose(refitted.calls(RISKS)["survival"], EACH["survival"])
    with journal.recording() as told:
        assert READOUT.recalibrated(RISKS[:9], OUTCOME.take(np.arange(9))) is READOUT
    assert "stays that of training" in told.notes[0]
