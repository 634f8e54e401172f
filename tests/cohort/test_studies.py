"""Each sample's study, and the batches that go with an outcome."""

import numpy as np
import pandas as pd
import pytest

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.cohort.confounding import confounding_warnings
from bigexpr.cohort.studies import UNNAMED, resolve_studies
from bigexpr.errors import InputError
from bigexpr.outcomes.classes import Classes
from bigexpr.outcomes.measurement import Measurement
from bigexpr.outcomes.survival import Survival
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit

INPUTS = np.repeat(["one.tsv", "two.tsv"], 6)


def sheet(**columns):
    return pd.DataFrame({name: list(cells) for name, cells in columns.items()}, dtype=object)


def test_the_default_is_a_usual_column_then_the_inputs_then_one_cohort():
    both = sheet(batch="xy" * 6, _Study="aaaabbbbcccc")
    with journal.recording() as said:
        assert "".join(resolve_studies(both, None, INPUTS)) == "aaaabbbbcccc"
    assert "3 studies, from the column '_Study'" in said.notes[0]
    assert "".join(resolve_studies(both, "BATCH", INPUTS)) == "xy" * 6
    assert not resolve_studies(both, "None", INPUTS).any()
    for useless in ("a" * 12, "abcdefghijkl", [""] * 12):
        assert list(resolve_studies(sheet(study=useless), None, INPUTS)) == list(INPUTS)
        assert list(resolve_studies(sheet(study=useless), None, None)) == [""] * 12


def test_empty_cells_follow_their_input_or_make_one_more_study():
    cells = sheet(study=["A", "a ", "A", "A", "A", "NA", "", "", "", "", "", ""])
    assert list(resolve_studies(cells, "study", INPUTS)) == ["A"] * 6 + ["two.tsv"] * 6
    with journal.recording() as said:
        assert list(resolve_studies(cells, "study", None)) == ["A"] * 5 + [UNNAMED] * 7
    assert len(said.changes[0].names) == 7


@pytest.mark.parametrize(
    ("column", "message"), [("id", "every sample"), ("blank", "is empty"), ("blink", "'blank'")]
)
def test_a_column_that_names_no_studies_is_refused(column, message):
    with pytest.raises(InputError, match=message):
        resolve_studies(sheet(id="abcd", blank=[""] * 4), column, None)


def warned(samples, outcome, **known):
    matrix = Matrix(np.zeros((1, len(samples))), pd.DataFrame(index=["g"]), samples, Unit("counts"))
    return " ".join(confounding_warnings(Cohort.of(matrix, outcome, **known)))


def outcomes(side, random):
    """Of each kind, all of which follow `side`."""
    times, censored = random.exponential(1 + 6 * side), random.exponential(8, len(side))
    return [
        Classes("label", ("no", "yes"), np.where(random.random(len(side)) < 0.1, 1 - side, side)),
        Measurement("age", 2 * side + random.normal(size=len(side))),
        Survival("time", "event", np.minimum(times, censored), times < censored),
    ]


SIDE = np.arange(120) % 2
LETTERS = np.array(["a", "b"], dtype=object)[SIDE]


@pytest.mark.parametrize("outcome", outcomes(SIDE, np.random.default_rng(0)))
def test_only_columns_that_look_like_batches_are_warned_of(outcome):
    for name in ("plate", "Seq_Centre", "runID", "scan date", "tissue_source_site", "batch2"):
        assert f"{name!r} is confounded" in warned(sheet(**{name: LETTERS}), outcome)
    assert "'x' is confounded" in warned(sheet(x=[f"Plate {side}" for side in SIDE]), outcome)
    clinical = ("grade", "stage", "_primary_site", "label2", "platelets", "date_of_death")
    assert not warned(sheet(**dict.fromkeys(clinical, LETTERS)), outcome)
    assert not warned(sheet(study=LETTERS, platform=LETTERS + "x"), outcome, studies=LETTERS)
    assert not warned(sheet(plate=LETTERS), outcome, covariates=sheet(plate=LETTERS))


def test_a_donor_counts_once():
    donors = np.arange(120) % 6
    outcome = Classes("label", ("no", "yes"), SIDE)
    assert not warned(sheet(plate=LETTERS), outcome, donors=donors)


def test_batches_drawn_at_random_are_seldom_warned_of():
    random = np.random.default_rng(1)
    found = [
        bool(warned(sheet(plate=random.choice(list("abcdef"), 40)), outcome))
        for _ in range(70)
        for outcome in outcomes(SIDE[:40], random)
    ]
    assert sum(found) <= 1
