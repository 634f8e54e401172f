import json

import numpy as np
import pandas as pd
import pytest

from bigexpr import InputError, journal
from bigexpr.outcomes.reading import OutcomeOptions, read_outcome, read_truth

SURVIVAL = {"time": "months", "event": "status"}


def sheet(**columns):
    return pd.DataFrame(columns).astype(str).rename(index="s{}".format)


def read(samples, **options):
    return read_outcome(samples, OutcomeOptions(**options))


@pytest.mark.parametrize(
    "values",
    [
        "1|0", "1.0|0.0", "Dead|Alive", "TRUE|FALSE", "T|F", "yes|No", "2|1", "1:DECEASED|0:LIVING",
        "0:Dead|1:Alive", "1:Recurred/Progressed|0:DiseaseFree", "1:PROGRESSION|0:CENSORED",
        "1:DEAD WITH TUMOR|0:ALIVE OR DEAD TUMOR FREE", "relapse|no relapse", "DOD|NED", "dead|0",
    ],
)  # fmt: skip
def test_events_as_clinicians_write_them(values):
    event, censored = values.split("|")
    samples = sheet(
        months=["0", "1,5", "3", "", "2"], status=[event, censored, "Unknown", event, ""]
    )
    with journal.recording() as told:
        outcome = read(samples, **SURVIVAL)
    np.testing.assert_equal(outcome.times, [0, 1.5, np.nan, np.nan, np.nan])
    assert outcome.events.tolist() == [True, False, False, False, False]
    assert f"{event!r} (2) is read as an event, and {censored!r} (1) as censored" in told.notes[0]
    assert [change.names for change in told.changes] == [("s3",), ("s2", "s4")]


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("censored", ["0", "1", "1"]),
        ("Alive", ["no", "yes", "yes"]),
        ("status", ["1", "0", "2"]),
        ("status", ["A", "D", "D"]),
        ("status", ["died of disease", "died of other causes", "living"]),
    ],
)
def test_doubtful_events_get_a_question_that_can_be_answered(column, cells):
    samples = sheet(months=[1, 2, 3], **{column: cells})
    with pytest.raises(InputError, match=rf"Which of .*--event '{column}="):
        read(samples, time="months", event=column)
    answered = read(samples, time="months", event=f"{column}={cells[0]}")
    assert answered.events.tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "a", "value": "b"}, "one outcome only"),
        ({"time": "a"}, "needs both"),
        ({"time": "a", "event": "A=1"}, "both name"),
        ({"value": "a", "threshold": 0.3}, "--threshold is for classes"),
        ({"classes": "a=b"}, "--class is for classes"),
        ({"label": "a", "horizon": 5}, "--horizon is for survival"),
        ({"label": "a", "prevalence": 5}, "--prevalence is 5"),
        ({**SURVIVAL, "horizon": 0}, "--horizon is 0"),
        ({"label": "a", "threshold": "sensitivity=90"}, "Cannot read --threshold"),
        ({"label": "a", "threshold": "best"}, "Cannot read --threshold"),
        ({"value": [1, 2]}, "name of a column"),
    ],
)
def test_bad_options_are_refused_without_data(options, message):
    with pytest.raises(InputError, match=message):
        OutcomeOptions(**options)


@pytest.fixture
def patients():
    n = np.arange(40)
    numbers = {"months": n + 1, "status": n % 2, "gap": n - 1, "age": 30 + n % 25, "none": 0 * n}
    return sheet(**numbers, site=np.array(["lung", "skin", "gut"])[n % 3], dose=[*n[1:], ">5"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to predict"),
        ({"time": "gap", "event": "status"}, "negative for 's0'"),
        ({"time": "status", "event": "months"}, "the times go with --time"),
        ({"time": "months", "event": "site=lugn"}, "Did you mean 'lung'"),
        ({**SURVIVAL, "horizon": 1825}, r"end of follow-up \(40\)"),
        ({"value": "site"}, "use --label"),
        ({"value": "dose"}, "'>5'"),
        ({"label": "age"}, "--value 'age'"),
        ({"label": "site", "threshold": 0.3}, "need two classes"),
    ],
)
def test_bad_sheets_are_refused(patients, options, message):
    with pytest.raises(InputError, match=message):
        read(patients, **options)


def test_too_little_to_learn_from(patients):
    donors = np.arange(40)
    assert "0 donors an event" in read(patients, time="months", event="none").shortfall(donors, 3)
    assert "no order" in read(patients, time="none", event="site=*").shortfall(donors, 3)
    assert "nothing to predict" in read(patients, value="none").shortfall(donors, 3)
    assert "from 2 donors" in read(patients, label="status").shortfall(donors % 4, 3)


def test_a_donor_has_one_fate(patients):
    outcome, twice = read(patients, **SURVIVAL), np.arange(40) // 2
    assert outcome.take(twice).checked(twice).weights(twice).sum() == 20
    with pytest.raises(InputError, match="'0' has censoring at 1 and an event at 2"):
        outcome.checked(twice)


@pytest.mark.parametrize(
    "names",
    [
        "pos|neg", "1|0", "2|1", "1|-1", "True|False", "yes|no", "Y|N", "T|N", "ER+|ER-", "+|-",
        "responder|non-responder", "Responder|NonResponder", "R|NR", "pCR|RD", "tumour|adjacent",
        "malignant|benign", "BCR/ABL|NEG", "PR positive|PR negative", "ERpos|ERneg", "mutant|WT",
        "relapse|no_relapse", "recurrence|recurrence-free", "dead|alive", "high|low", "N1|N0",
        "present|absent", "treated|untreated", "abnormal|normal", "non-small cell|normal",
        "triple negative|non-TNBC", "triple negative|healthy", "tumor|non-tumor", "MSI-H|MSS",
    ],
)  # fmt: skip
@pytest.mark.parametrize("sizes", [(3, 9), (9, 3)])
def test_the_default_positive_class_is_never_the_baseline(names, sizes):
    names = names.split("|")
    assert read(sheet(y=np.repeat(names, sizes)), label="y").positive == names[0]


@pytest.mark.parametrize("options", [{"label": "status"}, {"value": "age"}, SURVIVAL])
def test_a_new_batch_of_one_is_read_and_scored_in_the_models_terms(patients, options):
    outcome, donors = read(patients, **options), np.arange(40)
    scores = np.tile(outcome.blind_scores(), (40, 1))
    readout = outcome.freeze(scores, donors, 0 * donors)
    truth = read_truth(patients[1:2], OutcomeOptions(**options), readout)
    np.testing.assert_equal(truth.truth(), outcome.take(np.array([1])).truth())
    found = truth.score(readout.calls(scores[:1]), readout, donors[:1], donors[:1])
    assert json.loads(json.dumps(found.to_json(), allow_nan=False))["n_scored"] == 1
    wrong = {"value": "age"} if "label" in options else {"label": "site"}
    with pytest.raises(InputError, match="The model predicts"):
        read_truth(patients, OutcomeOptions(**wrong), readout)


def test_a_class_that_the_model_lacks_is_refused(patients):
    outcome, donors = read(patients, label="status"), np.arange(40)
    readout = outcome.freeze(np.zeros((40, 2)), donors, donors)
    with pytest.raises(InputError, match="but not 'gut'"):
        read_truth(patients, OutcomeOptions(label="site"), readout)


def test_a_batch_of_survivors_keeps_the_training_sheets_coding():
    samples, donors = sheet(months=[1, 2, 3, 4], status=[2, 2, 1, 1]), np.arange(4)
    readout = read(samples, **SURVIVAL).freeze(np.zeros((4, 1)), donors, 0 * donors)
    assert not read_truth(samples[2:], OutcomeOptions(**SURVIVAL), readout).events.any()
