"""Sheets as portals and instruments write them, and the donors in them."""

import gzip

import numpy as np
import pandas as pd
import pytest

from bigexpr import InputError
from bigexpr.cohort.donors import resolve_donors
from bigexpr.formats.tables import read_table
from bigexpr.inputs.selection import chosen_samples
from bigexpr.inputs.sheets import join_sheet

ROWS = "GSM1\tP1\till\nGSM2\tP1\twell\nGSM3\tP2\till\n"
SHEETS = {
    "cBioPortal": "#Sample\tPatient\tState\n#Its id\tWhose\tWhat\n#STRING\tSTRING\tSTRING\n"
    f"#1\t1\t1\nSAMPLE_ID\tpatient\tstate\n{ROWS}",
    "one line of descriptions": f"#Tube\tWhose\tWhat\nsample\tpatient\tstate\n{ROWS}",
    "a commented header": f"# Exported, by hand\n#sample\tpatient\tstate\n{ROWS}",
    "QIIME": f"#SampleID\tpatient\tstate\n#q2:types\tcategorical\tcategorical\n{ROWS}",
    "a long preamble": "# a, b\n" * 300 + f"tube\tpatient\tstate\n{ROWS}",
    "Illumina": "[Header],,\nDate,2020,\nAssay,RNA,\n[Reads],,\n75,,\n[Data],,\n"
    + f"Sample_ID\tpatient\tstate\n{ROWS}".replace("\t", ","),
    "a series matrix": '!Series_title\t"A, b"\n\n!Sample_title\t"a"\t"b"\t"c"\n'
    '!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"\n'
    '!Sample_characteristics_ch1\t"patient: P1"\t"state: well"\t"patient: P2"\n'
    '!Sample_characteristics_ch1\t"state: ill"\t"patient: P1"\t"state: ill"\n'
    '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\n1\t2\t3\t4\n',
    "SOFT": "^SERIES = GSE1\n!Series_title = x\n"
    + "".join(
        f"^SAMPLE = {name}\n!Sample_title = t, {name}\n!Sample_characteristics_ch1 = patient: {who}"
        f"\n!Sample_characteristics_ch1 = state: {state}\n!sample_table_begin\nID_REF\tVALUE\n"
        for name, who, state in map(str.split, ROWS.splitlines())
    ),
    "GEOquery": ",characteristics_ch1,characteristics_ch1.1\nGSM1,patient: P1,state: ill\n"
    "GSM2,state: well,patient: P1\nGSM3,patient: P2,state: ill\n",
    "samples as columns": "field,GSM3,GSM1,GSM2\npatient,P2,P1,P1\nstate,ill,ill,well\n",
    "placeholders and pools": "sample\tpatient\tstate\nGSM1\t'--\till, ill\nGSM1\tP1\t[Unknown]\n"
    "GSM2\tP1, P1, P1\twell;well\nGSM3\tP2\till\nGSM3\tNA\t--\n",
    "a row for each treatment": 'Case ID,state,file\n"P2, P2",\'--,GSM3\nP2,ill,GSM3\n'
    'P1,"ill, ill",GSM1\n"P1, P1",well,GSM2\n\'--,[Not Available],GSM2\n',
}


def joined(names, sheet):
    return join_sheet(pd.DataFrame(index=names), pd.DataFrame(sheet), "the sheet")


@pytest.mark.parametrize("kind", SHEETS)
@pytest.mark.parametrize(
    "packed", [str.encode, lambda s: gzip.compress(s.replace("\n", "\r\n").encode())]
)
def test_the_samples_are_found_inside_any_layout(kind, packed, write):
    samples = joined(["GSM2", "GSM1", "GSM3"], read_table(write(packed(SHEETS[kind]))))
    assert list(samples["state"]) == ["well", "ill", "ill"]
    assert list(resolve_donors(samples)) == ["P1", "P1", "P2"]


def test_cells_that_only_look_pooled_stay():
    cells = ["1,1", "A,A", "Soft tissue, Bone", "-", "NA", "'--"]
    samples = joined(list("abcdef"), {"sample": list("abcdef"), "note": cells})
    assert list(samples["note"]) == [*cells[:-1], ""]


def test_a_sheet_of_patients_follows_the_patient_column_of_another_sheet():
    samples = pd.DataFrame({"Patient ID": ["P2", "P1", "P2"], "sex": list("fmf")}, list("abc"))
    patients = pd.DataFrame({"PATIENT_ID": ["P1", "P2"], "sex": list("mf"), "age": ["50", "60"]})
    assert list(join_sheet(samples, patients, "patients")["age"]) == ["60", "50", "60"]


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["bam/S1.sorted.bam", "bam/S10.sorted.bam", "bam/S2.sorted.bam"], ["S1", "S10", "S2"]),
        (["A1", "A1_b", "A2"], ["x/a1_R1.fq.gz", "x/A1-b_R1.fq.gz", "x/A2_R1.fq.gz"]),
        (["GSM71_x.CEL", "GSM711_y.CEL", "GSM7_z.CEL"], ["GSM71", "GSM711", "GSM7"]),
        (["007", "070", "S01"], ["7", "70", "S1"]),
    ],
)
def test_names_are_found_inside_file_names(names, ids, told):
    sheet = {"n": list("213"), "sample": ids[::-1], "label": list("zyx")}
    assert list(joined(names, sheet)["label"]) == list("xyz")
    assert "part of a longer name" in told.notes[0]
    assert list(chosen_samples(pd.DataFrame(index=names), None, ids[2:])) == [False, False, True]


@pytest.mark.parametrize(
    ("names", "sheet"),
    [
        (["S10.bam", "S20.bam"], {"sample": ["S1", "S2"]}),
        (["P1_tumor", "P1_normal"], {"sample": ["P1"]}),
        (["S1_vs_S2", "other"], {"sample": ["S1", "S2"]}),
        (["run_1", "run_2"], {"row": ["1", "2"], "tube": ["a", "b"]}),
    ],
)
def test_a_name_that_could_be_another_is_not_guessed(names, sheet):
    with pytest.raises(InputError, match="No id in"):
        joined(names, sheet)


@pytest.mark.parametrize(
    "column",
    [
        "Characteristics[individual]",
        "Characteristics [patient id]",
        "Factor Value[donor]",
        "subject id:ch1",
        "patient (ch2)",
        "cases.0.submitter_id",
        "sra_attribute.donor_id",
        "gtex.subjid",
    ],
)
def test_donor_columns_as_archives_spell_them(column):
    cells = {column: ["7", "7", "not applicable", "unknown", "unknown"], "patient age": "50"}
    assert list(resolve_donors(pd.DataFrame(cells, list("abcde")))) == list("77cde")


def test_a_pool_stays_with_each_of_its_donors():
    cells = ["P1", "P1, P2", "P2; P3", "P4", "Smith, Ann", "Smith, Joe"]
    donors = resolve_donors(pd.DataFrame({"donor": cells}, list("abcdef")))
    assert list(pd.factorize(donors)[0]) == [0, 0, 0, 1, 2, 3]


def test_only_the_donors_that_are_used_are_counted(told):
    samples = pd.DataFrame({"donor": ["1", "1", "2", ""]}, list("abcd"))
    resolve_donors(samples, used=np.array([True, True, False, False]))
    assert told.notes == ["Donors are from the column 'donor': 1 donor for 2 samples."]


@pytest.mark.parametrize(
    ("columns", "n_donors"),
    [
        ({"label": list("xyyx")}, 4),
        ({"label": list("xyxy"), "study": list("aabb"), "patient": ["S1", "S2"] * 2}, 4),
        ({"label": list("xyxy"), "batch": list("1122")}, 2),
    ],
)
def test_one_name_in_two_inputs_is_one_donor_unless_the_sheets_differ(columns, n_donors):
    samples = pd.DataFrame({"source": list("aabb")} | columns, ["S1", "S2"] * 2)
    assert len(set(resolve_donors(samples))) == n_donors
