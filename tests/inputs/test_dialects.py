"""Random matrices and sheets in every dialect, cut at random places, come back the same."""

import bz2
import csv
import gzip
import io
import lzma
import subprocess
import sys
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow
import pytest

import bigexpr
from bigexpr.formats import delimited
from bigexpr.formats.encoding import decode
from bigexpr.formats.tables import read_names, read_table
from bigexpr.inputs.loading import Reading, load_matrix

SAMPLES = ["01005", "1e3", "NA", "é 1", "a,b", "c;d", 'e"f', "TCGA-AB-1234-01", "x/y"]
FORMATS = ["%.4f", "%d", "%g", "%.3e", "%.15g", "%r", "%.18e", "%.2f"]


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/table.txt", content)
        archive.writestr("__MACOSX/folder/._table.txt", "junk")
    return packed.getvalue()


PACKINGS = [
    bytes,
    bytes,
    gzip.compress,
    lambda content: gzip.compress(content[:50]) + gzip.compress(content[50:]),
    bz2.compress,
    lzma.compress,
    zipped,
    lambda content: pyarrow.compress(content, "zstd", asbytes=True),
]


def pick(random, choices):
    return choices[random.integers(len(choices))]


def saved(rows, delimiter, random):
    """Rows of text, as some program or person might save them."""
    rows, width = [list(row) for row in rows], len(rows[-1])
    if delimiter != " ":
        if random.random() < 0.3:
            rows = [[f" {cell} " for cell in row] for row in rows]
        if random.random() < 0.3:
            rows = [[*row, ""] for row in rows]
        if random.random() < 0.3:
            rows.insert(random.integers(1, len(rows)), [""] * width)
        if random.random() < 0.3:
            rows.insert(0, ["Results of 2024", *[""] * pick(random, [0, width - 1])])
    ending, text = pick(random, ["\n", "\r\n", "\r"]), io.StringIO()
    text.write(pick(random, ["", "", f"sep={delimiter}{ending}", f'# by "hand, 1{ending}{ending}']))
    quoting = pick(random, [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(rows)
    content = text.getvalue().removesuffix(pick(random, ["", ending]))
    encoding = pick(random, ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return pick(random, PACKINGS)(content.encode(encoding))


@pytest.mark.parametrize("seed", range(200))
def test_a_matrix_in_any_dialect_gives_its_printed_values(seed, write, monkeypatch, tmp_path):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", int(random.integers(1, 2000)))
    shape = random.integers(8, 140), random.integers(2, len(SAMPLES))
    values = random.lognormal(2, 3, shape) * random.choice([0, 1, 1, -1], shape)
    values[0] = 0.5
    form, delimiter = pick(random, FORMATS), pick(random, "\t,; ")
    cells = np.array([[form % value for value in row] for row in values.tolist()], dtype=object)
    expected = cells.astype(float)
    missing = random.random(shape) < 0.02
    cells[missing] = pick(random, ["NA", "NaN", "null", "nan" if delimiter == " " else ""])
    expected[missing] = np.nan
    mark = pick(random, ".,")
    samples = list(random.permutation(SAMPLES)[: shape[1]])
    genes = ["NAN", "Ångström", *(f"ENSG{number:011}.1" for number in range(shape[0] - 2))]
    rows = [
        [gene, *(c.replace(".", mark) for c in row)] for gene, row in zip(genes, cells, strict=True)
    ]
    corner = pick(random, [["gene"], ["gene"], [] if delimiter == " " else [""], []])
    path = write(saved([[*corner, *samples], *rows], delimiter, random))

    matrix = load_matrix(path, Reading(unit="normalized"))

    assert (matrix.genes.index.tolist(), matrix.samples.index.tolist()) == (genes, samples)
    numbers = [Decimal(repr(value)).normalize() for value in expected[~missing].tolist()]
    narrow = all(abs(n) <= 2**24 if n == int(n) else len(n.as_tuple().digits) <= 6 for n in numbers)
    assert matrix.values.dtype == (np.float32 if narrow else np.float64)
    np.testing.assert_array_equal(matrix.values, expected.astype(matrix.values.dtype))
    if seed % 10 == 0:
        bigexpr.convert(path, tmp_path / "store", unit="normalized")
        stored = bigexpr.open(tmp_path / "store").expression.values
        np.testing.assert_array_equal(stored, matrix.values, strict=True)


@pytest.mark.parametrize("seed", range(150))
def test_a_sheet_in_any_dialect_gives_its_text(seed, write):
    random = np.random.default_rng(seed)
    header = ["sample", "primary site", "âge", "a/b"][: random.integers(2, 5)]
    words = [*SAMPLES, "Soft tissue,Bone", "007", "tumeur", "2.50"]
    rows = [
        [f"S{n}", *(pick(random, words) for _ in header[1:])] for n in range(random.integers(3, 30))
    ]
    table = read_table(write(saved([header, *rows], pick(random, "\t,;"), random)))
    assert [list(table), *table.to_numpy().tolist()] == [header, *rows]


def test_what_fuzzing_found_stays_mended_under_bounds_checks():
    fuzzer = Path(__file__).parents[2] / "scripts" / "fuzz_readers.py"
    subprocess.run([sys.executable, fuzzer, "0"], check=True)


def test_long_decimals_round_as_python_rounds_them(read):
    random = np.random.default_rng(0)
    values = random.random(20_000) * 10.0 ** random.integers(-30, 30, 20_000)
    matrix = read("gene\ta\n" + "".join(f"g{n}\t{v!r}\n" for n, v in enumerate(values.tolist())))
    np.testing.assert_array_equal(matrix.values[:, 0], values)


@pytest.mark.parametrize(
    "text", ["Деме Вивабу\nA1\n", "µ", "掣圭繁端,1", "Ünï;ø\n" * 3, "Ã", "°C±"]
)
def test_utf8_is_never_taken_for_windows_text(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize(
    "content",
    [
        "a\nb c\n",
        "sample\na\nb c",
        "a, b c",
        '"","x"\n"1","a"\n"2","b c"\n',
        "n,Sample ID\n1,a\n2,b c",
    ],
)
def test_lists_of_names(content, write):
    assert read_names(write(content)) == ["a", "b c"]


def test_sheets_from_r_and_with_repeated_headings(write):
    table = read_table(write('"label" "label"\n"s1" "x y" "p"\n"s2" "z" "q"\n'))
    assert table.to_dict("list") == {
        "unnamed": ["s1", "s2"],
        "label": ["x y", "z"],
        "label_2": ["p", "q"],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sample,label\na,x\nb,y,z\nc,x\n", "line 3: 3 cells"),
        ('sample,label\na,"x\nb,y\nc,x\nd,y\n', "quote on line 2"),
        ("\n\n", "is empty"),
    ],
)
def test_broken_sheets_are_refused(content, message, write):
    with pytest.raises(bigexpr.InputError, match=message):
        read_table(write(content))
