import numpy as np
import pandas as pd
import pytest

from bigexpr import InputError, journal
from bigexpr.datasets.simulated import simulate_matrix
from bigexpr.formats.tables import read_table
from bigexpr.inputs.selection import chosen_samples, matches

SAMPLES = pd.DataFrame(
    {
        "site": ["Soft tissue,Bone", "Bone", "Breast", "breast", "", "[Not Available]"],
        "stage": ["1", "2", "1", "2", "1", "2"],
    },
    index=list("abcdef"),
)


@pytest.mark.parametrize(
    ("conditions", "chosen"),
    [
        ("site=Soft tissue,Bone", "a"),
        ("site=Bone,Soft tissue,Bone", "ab"),
        ("site=Bone, Breast", "bcd"),
        ("site=Soft*,Bone*", "ab"),
        ("site=[Not Available]", "f"),
        ("site=", "e"),
        ("site!=B*", "aef"),
        (["Site = Breast", "stage!=1"], "d"),
        ({"stage": 1, "site": ["Breast", "Soft tissue,Bone"]}, "ac"),
        ("sample=a,f", "af"),
    ],
)
def test_conditions(conditions, chosen):
    assert "".join(SAMPLES.index[matches(SAMPLES, conditions)]) == chosen


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("site=Bone,Braest", "no sample has 'Braest'.*Did you mean '[Bb]reast'"),
        ("site!=Lung", "no sample has 'Lung'"),
        ("sight=Bone", "Did you mean 'site'"),
        ("Bone", "COLUMN=A,B"),
    ],
)
def test_a_condition_that_matches_nothing_is_an_error(condition, message):
    with pytest.raises(InputError, match=message):
        matches(SAMPLES, condition)


def test_selections_that_leave_nothing_are_errors():
    matrix = simulate_matrix(12, 20)
    with pytest.raises(InputError, match="at once"):
        chosen_samples(matrix.samples, ["label=tumor", "label=normal"], None)
    with pytest.raises(InputError, match="the list has 'nobody'"):
        chosen_samples(matrix.samples, None, ["nobody"])


def test_a_list_of_full_barcodes_picks_short_ones_and_reports_the_absent(tmp_path):
    matrix = simulate_matrix(2000, 20, n_repeated=0)
    positions = np.flatnonzero(matrix.samples.index.str.startswith("TCGA"))[:382]
    absent = [f"TCGA-ZZ-{number:04}-01A-11R-A089-07" for number in range(15)]
    listed = [f"{name}A-11R-A089-07" for name in matrix.samples.index[positions[::-1]]]
    (tmp_path / "list.txt").write_text("\n".join([*absent, *listed]))
    with journal.recording() as told:
        chosen = matrix.take_samples(chosen_samples(matrix.samples, None, tmp_path / "list.txt"))
    np.testing.assert_array_equal(chosen.values, matrix.values[:, positions])
    assert [len(change.names) for change in told.changes] == [15, 2000 - 382]
    assert told.changes[0].names == tuple(absent)


def test_the_toil_sheet_gives_the_breast_cohort(public_data):
    sheet = read_table(public_data / "xena" / "TcgaTargetGTEX_phenotype.txt.gz")
    site, kind = sheet["_primary_site"], sheet["_sample_type"]
    expected = (site == "Breast") & kind.isin(["Normal Tissue", "Solid Tissue Normal"])
    found = matches(sheet, ["_primary_site=Breast", "_sample_type=*Normal*"])
    assert list(found) == list(expected)
    assert matches(sheet, "_primary_site=Sympathetic?Nervous System").sum() == 162


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("age>40", [1, 4]),
        ("Age >= 40", [0, 1, 4]),
        ("age<40,5", [0, 3]),
        ("age<=-1e0", [3]),
        ("age>60=yes", [4]),
        ("band=>60", [4]),
    ],
)
def test_numbers_are_compared_and_empty_cells_never_meet_a_bound(condition, rows):
    columns = {"age": ["40", "40,5", "", "-1", "100"], "age>60": [*["no"] * 4, "yes"]}
    samples = pd.DataFrame(columns | {"band": [*["<60"] * 4, ">60"]})
    assert list(np.flatnonzero(matches(samples, condition))) == rows
    for wrong, message in (("age>old", "plain number"), ("band>1", "'<60'"), ("age>100", "-1 to")):
        with pytest.raises(InputError, match=message):
            matches(samples, wrong)
