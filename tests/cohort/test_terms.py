"""Covariates, from a sheet's cells to a learner's numbers."""

import numpy as np
import pandas as pd
import pytest

from bigexpr.cohort.covariates import Terms, read_covariates
from bigexpr.errors import InputError
from bigexpr.outcomes.classes import Classes
from bigexpr.outcomes.measurement import Measurement
from bigexpr.outcomes.survival import Survival

N = 60
RANDOM = np.random.default_rng(0)
CODES, MONTHS, AGES = np.arange(N) % 2, RANDOM.exponential(30, N), RANDOM.integers(30, 90, N)
CLASSES = Classes("label", ("normal", "tumor"), CODES)
VALUE = Measurement("months", MONTHS)
SURVIVAL = Survival("months", "dead", MONTHS, CODES == 1)


def sheet(**columns):
    return pd.DataFrame(
        {name: list(map(str, each)) for name, each in columns.items()}, dtype=object
    )


def test_columns_are_typed():
    samples = sheet(
        Age=["61,5", "NA", *AGES[2:]],
        sex=["F", "f ", "", *RANDOM.choice(["F", "M"], N - 3)],
        stage=RANDOM.choice(["1", "2", "3", "3b"], N),
    )
    read = read_covariates(samples, "age, sex,stage", CLASSES)
    np.testing.assert_array_equal(read["Age"], [61.5, np.nan, *AGES[2:]])
    assert list(read["sex"][:3]) == ["F", "F", ""]
    assert set(read["stage"]) == {"1", "2", "3", "3b"}
    assert read.equals(read_covariates(samples, ["Age", "sex", "stage"], CLASSES))
    assert read_covariates(samples, [], CLASSES).shape == (N, 0)


@pytest.mark.parametrize(
    ("cells", "outcome", "message"),
    [
        ([">89", *AGES[1:]], CLASSES, "'>89', which is not a number"),
        (["1"] * N, CLASSES, "for every sample"),
        ([""] * N, CLASSES, "is empty"),
        ([f"p{at // 2}" for at in range(N)], CLASSES, "like an id"),
        (1 - CODES, CLASSES, "gives the outcome away"),
        (np.array(list("abcd"))[np.arange(N) % 4], CLASSES, "gives the outcome away"),
        (AGES + 100 * CODES, CLASSES, "gives the outcome away"),
        (np.round(MONTHS * 30.4), VALUE, "gives the outcome away"),
        (np.where(MONTHS > 20, "long", "short"), VALUE, "gives the outcome away"),
        (np.log(MONTHS), SURVIVAL, "gives the outcome away"),
        (np.where(CODES, "Dead", "Alive"), SURVIVAL, "gives the outcome away"),
    ],
)
def test_a_column_that_cannot_be_a_covariate_is_refused(cells, outcome, message):
    with pytest.raises(InputError, match=message):
        read_covariates(sheet(x=cells), "x", outcome)


@pytest.mark.parametrize("outcome", [CLASSES, VALUE, SURVIVAL])
def test_a_strong_covariate_is_not_the_outcome(outcome):
    samples = sheet(
        size=3 * CODES + RANDOM.normal(0, 1.5, N),
        score=MONTHS + RANDOM.normal(0, 8, N),
        node=np.where(np.arange(N) < 4, 1 - CODES, CODES),
        **{outcome.columns[0]: CODES},
    )
    assert read_covariates(samples, "size,score,node", outcome).shape == (N, 3)
    with pytest.raises(InputError, match="the outcome itself"):
        read_covariates(samples, outcome.columns[0], outcome)


def test_terms_are_frozen():
    training = pd.DataFrame(
        {
            "age": [40, 50, 90, np.nan, 60],
            "stage": ["I", "II", "III", "II", ""],
            "days": [400, 500, 900, np.nan, 600],
            "site": ["a"] * 5,
            "late": [0, 0, 1, 0, 0.25],
            "none": [np.nan] * 5,
        }
    )
    terms = Terms.fit(training)
    assert (terms.columns, terms.names) == (("age", "stage"), ("age", "stage=II", "stage=III"))
    new = terms.read(sheet(Age=["7,5", "", "30"], stage=["iii", "I", "IV"]))
    assert terms.encode(new).tolist() == [[7.5, 0, 1], [55, 0, 0], [30, 0.5, 0.25]]
    assert terms.lacking(new).tolist() == [False, True, True]
    assert "against 'I'" in terms.method()
    with pytest.raises(InputError, match=r"needs its covariates.*'stage'"):
        terms.read(sheet(age=[1]))


def test_no_covariates_give_no_terms():
    terms = Terms.fit(pd.DataFrame(index=range(4)))
    read = terms.read(sheet(age=[1, 2]))
    assert terms.encode(read).shape == (2, 0)
    assert terms.lacking(read).tolist() == [False, False]
    assert terms.method() == ""
