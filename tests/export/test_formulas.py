"""No cell of a TSV or CSV runs in a spreadsheet, and bigexpr reads its own files back."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bigexpr
from bigexpr.formats.formulas import defused, restored
from bigexpr.formats.tables import read_table
from bigexpr.report.tables import to_tsv

FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", '=HYPERLINK("x","y")', "-A1"]
LABELS = ["-", "+", "ER-", "+/-", "++", "-1.5", "+3", "-2e-05", "'tis", "a=b", "5'UTR"]
TEXTS = [*FORMULAS, "'=1+1", *LABELS]


def cells_of(file):
    with file.open(newline="") as lines:
        rows = csv.reader(lines, delimiter="," if file.suffix == ".csv" else "\t")
        return {cell for row in rows for cell in row}


def assert_safe(file):
    cells = cells_of(file)
    assert not cells & set(FORMULAS)
    assert cells >= {*LABELS, *(f"'{text}" for text in FORMULAS)}


@pytest.mark.parametrize("ending", ["tsv", "csv"])
def test_an_export_holds_no_formula_and_reads_back_unchanged(ending, tmp_path):
    counts = np.random.default_rng(0).poisson(20, (len(TEXTS) + 200, len(TEXTS)))
    table = pd.DataFrame(counts, [*TEXTS, *(f"g{n}" for n in range(200))], TEXTS)
    sheet = pd.DataFrame({"sample": TEXTS, "=note": TEXTS[::-1]})
    file, written = tmp_path / f"m.{ending}", tmp_path / "samples.tsv"
    how = {"unit": "counts", "transpose": False}
    bigexpr.export(table, file, samples=sheet, write_samples=written, **how)
    bigexpr.normalize(table, out=tmp_path / "out", **how)
    for path in (file, written, *(tmp_path / "out").glob("[fg]*.tsv")):
        assert_safe(path)
    pd.testing.assert_frame_equal(read_table(written), sheet, check_dtype=False)
    again = bigexpr.open(file, samples=written, **how)
    assert again.equals(bigexpr.open(table, samples=sheet, **how))


def test_every_kind_of_column_is_covered_and_numbers_stay():
    table = pd.DataFrame({"=a": pd.Categorical(["=1"]), "b": [-1.5], "c": ["x\r=1"], "d": [None]})
    assert to_tsv(table) == "'=a\tb\tc\td\n'=1\t-1.5\t\"x\n=1\"\t\n"


@given(st.text("=+-@' \ta1./"))
def test_any_text_comes_back(text):
    assert restored(defused(text)) == text
    assert not (defused(text).lstrip().startswith(tuple("=+-@")) and "a" in text)
