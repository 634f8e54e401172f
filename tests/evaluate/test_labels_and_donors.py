import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from bigexpr import InputError, journal
from bigexpr.cohort.donors import resolve_donors
from bigexpr.inputs.barcodes import barcode_donor
from bigexpr.outcomes.classes import Classes
from bigexpr.outcomes.labels import choose_positive, resolve_labels


def labelled(cells, *arguments, **options):
    samples = pd.DataFrame({"label": cells}, index=[f"s{n}" for n in range(len(cells))])
    return resolve_labels(samples, "label", *arguments, **options)


def classes_of(labels):
    return [labels.names[code] if code >= 0 else None for code in labels.codes]


def test_spellings_merge_gaps_are_left_out_and_both_are_said():
    with journal.recording() as told:
        labels = labelled(["Tumor", "tumor", "tumor ", "tumor", "", "NA", "007", "Bénin type"])
    assert classes_of(labels) == [*["tumor"] * 4, None, None, "007", "Bénin type"]
    assert [change.names for change in told.changes] == [("s0",), ("s2",), ("s4", "s5")]


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["x=AA,b", "y=aa"], ["x", "y", "x", None, None]),
        ({"x": ["b"], "rest": "*"}, ["rest", "rest", "x", "rest", None]),
        (["x=B", "x=c,d"], [None, None, "x", "x", None]),
    ],
)
def test_classes_merge_values_and_leave_out_the_rest(classes, expected):
    assert classes_of(labelled(["AA", "aa", "b", "c,d", ""], classes)) == expected


@pytest.mark.parametrize(
    ("classes", "message"),
    [(["x=a", "y=a,b"], "both 'x' and 'y'"), (["x=c"], "no sample has 'c'"), (["x"], "NAME=A,B")],
)
def test_bad_classes_are_refused(classes, message):
    with pytest.raises(InputError, match=message):
        labelled(["a", "b"], classes)


def test_a_new_batch_may_lack_a_class():
    assert classes_of(labelled(["a"], ["x=a", "y=b"], allow_absent=True)) == ["x"]


@pytest.mark.parametrize(
    ("cells", "donors", "message"),
    [
        ("aaaa", "1234", "Every labelled sample is 'a'"),
        ("aaabb", "12345", "'b' has 2 samples"),
        ("aaabbb", "123444", "'b' has 3 samples from 1 donor.*--group"),
    ],
)
def test_classes_too_small_to_train_on_are_named(cells, donors, message):
    labels = labelled(list(cells))
    outcome = Classes("label", labels.names, labels.codes)
    assert re.search(message, outcome.shortfall(np.array(list(donors)), 3))


@pytest.mark.parametrize(
    ("rare", "common", "positive"),
    [
        ("Solid Tissue Normal", "tumor", "tumor"),
        ("healthy_controls", "case", "case"),
        ("normal", "abnormal", "abnormal"),
        ("BCR/ABL", "NEG", "BCR/ABL"),
    ],
)
def test_the_positive_class_is_not_the_normal_one_else_the_rarer(rare, common, positive):
    labels = labelled([rare, common, common])
    assert labels.names[choose_positive(labels)] == positive
    assert labels.names[choose_positive(labels, rare.upper())] == rare
    with pytest.raises(InputError, match="--positive"):
        choose_positive(labels, "other")


@pytest.mark.parametrize(
    ("name", "donor"),
    [
        ("TCGA-A7-A0CE-11A-21R-A089-07", "TCGA-A7-A0CE"),
        ("bams/tcga_a7_a0ce_01.bam", "TCGA-A7-A0CE"),
        ("TARGET-50-PAJLKC-01", "TARGET-50-PAJLKC"),
        ("GTEX.S4Q7.0003.SM.3NM8M", "GTEX-S4Q7"),
        ("K-562-SM-57WAW", "K-562"),
        ("GSM1228184", None),
    ],
)
def test_barcodes(name, donor):
    assert barcode_donor(name) == donor


@pytest.mark.parametrize(
    ("column", "n_donors"),
    [
        ("Patient ID", 1),
        ("_PATIENT", 1),
        ("SUBJID", 1),
        ("donor", 1),
        ("patient_age", 2),
        ("case", 2),
    ],
)
def test_the_donor_column_is_recognised_by_name_and_the_choice_is_said(column, n_donors):
    with journal.recording() as told:
        donors = resolve_donors(pd.DataFrame({column: ["7", "7"]}, index=["a", "b"]))
    assert len(set(donors)) == n_donors
    assert (repr(column) if n_donors == 1 else "No donors") in told.notes[0]


def test_barcodes_fill_the_gaps_of_a_chosen_column():
    names = ["TCGA-AA-0001-01", "TCGA-AA-0001-11", "TCGA-AA-0002-01", "TCGA-AA-0002-11"]
    donors = resolve_donors(pd.DataFrame({"family": ["f", "NA", "g", "h"]}, names), "family")
    assert list(donors) == ["f", "f", "g", "h"]


NAMES = ["1", "2", "3", "TCGA-AA-0001-01", "TCGA-AA-0001-11", "TCGA-AA-0002-01"]


@given(st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(["", "", "1", "2"])), min_size=1))
def test_donors_are_the_connected_groups_of_names_barcodes_and_patients(rows):
    linked = [[a[:12] == b[:12] or p == q != "" for b, q in rows] for a, p in rows]
    expected = connected_components(np.array(linked))[1]
    donors = resolve_donors(pd.DataFrame(rows, columns=["sample", "patient"]).set_index("sample"))
    assert list(pd.factorize(donors)[0]) == list(pd.factorize(expected)[0])
