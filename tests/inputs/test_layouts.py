"""Where headers, ids and annotation are found, and what is refused."""

import datetime
import gzip

import numpy as np
import pandas as pd
import pyarrow
import pytest
import xlsxwriter

from bigexpr import InputError
from bigexpr.formats import delimited, limits
from bigexpr.formats.tables import read_table
from bigexpr.inputs.loading import Reading, load_gene_ids, load_matrix

PLAIN = "gene\ta\tb\n" + "".join(f"g{n}\t{n}\t0\n" for n in range(300))


@pytest.mark.parametrize(
    "content",
    [
        "a\tb\nA\t1500\t2\nB\t0\t4\n",
        '"","gene","a","b"\n"1","A",1500,2\n"2","B",0,4\n',
        "No.,Name,a,b\n1,A,1500,2\n2,B,0,4\n",
        "#gene\ta\tb\nA\t1500\t2\nB\t0\t4\n# the end\t\t\n",
        "Geneid,Chr,Start,a,Length,b,Entrez_Gene_Id,note\nA,1,5,1500,9,2,77,x\nB,2,6,0,9,4,0,\n",
        "Hybridization REF\ta\tb\ngene_id\tcount\tcount\nA\t1500\t2\nB\t0\t4\n",
        "a,b,gene\n1500,2,A\n0,4,B\n",
        ",,,\n,Counts,,\n,,Tumour,\n,gene,a,b\n,A,1500,2\n,,,\n,B,0,4\n,Total,1500,6\n",
        "gene\ta\tb\nN_unmapped\t9\t9\nA\t1500\t2\nB\t0\t4\n__no_feature\t99999999\t7\n",
        'gene,a,b\nA,"1,500",2\nB,0,4\n',
        "gene;a;b\nA;1.500;2\nB;0;4\n",
        "gene;a;b\nA;1\xa0500,0;2\nB;0;4\n",
        "  gene      a   b\n     A   1500   2\n     B      0   4\n",
        "#1.3\n2\t2\t1\t1\nid\tnote\ta\tb\nkind\tna\tx\ty\nA\t\t1500\t2\nB\t\t0\t4\n",
    ],
)
def test_the_table_is_found(content, read):
    matrix = read(content)
    assert (list(matrix.genes.index), list(matrix.samples.index)) == (["A", "B"], ["a", "b"])
    assert matrix.values.tolist() == [[1500, 2], [0, 4]]


def test_numeric_names_and_ids_stay_text(read):
    matrix = read("gene,01005,1e3,7\n007,1,2,3\n1e3,4,5,6\n")
    assert (list(matrix.genes.index), list(matrix.samples.index)) == (
        ["007", "1e3"],
        ["01005", "1e3", "7"],
    )


def test_oddities_are_kept_and_reported(read, told):
    matrix = read("gene,a,a\n1-Mar,1,\n1-Mar,NA,2\n#N/A,3,4\n,5,6\n__ambiguous,7,8\n")
    np.testing.assert_array_equal(matrix.values, [[1, np.nan], [np.nan, 2], [3, 4], [5, 6]])
    listed = {(change.kind, change.what.split()[0]): change.names for change in told.changes}
    assert listed == {
        ("summary row", "left"): ("__ambiguous",),
        ("gene", "without"): ("unnamed-gene-4",),
        ("gene id", "repeated,"): ("1-Mar",),
        ("sample name", "repeated,"): ("a",),
        ("gene id", "turned"): ("1-Mar", "1-Mar"),
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "g\t1\tabc\n", r"line 302, column 3 \('b'\): 'abc' is not a number"),
        ("gene,a,b\nA,abc,2\nB,3,4\nC,5,6\n", "line 2, column 2"),
        ("gene,a,b,c\nA,1,x,2\nB,3,y,4\nC,5,1,6\n", "line 2, column 3"),
        (PLAIN + "g\t1\tinf\n", "line 302"),
        (PLAIN + "g\t1\t1e999\n", "line 302"),
        (PLAIN + "g\t1\n", "line 302: 2 cells where the other rows have 3"),
        (PLAIN + "g\t1\t2\t3\n", "line 302: 4 cells"),
        (PLAIN.replace("\t", " ") + "g 1 \n", "line 302: 2 cells"),
        ("gene,a,b\nA,1\nB,3,4\nC,5,6\n", "line 2: 2 cells"),
        ("gene,a\nA,1,2\nB,3,4\n", "header has 2 cells and the rows have 3"),
        ("gene,a,,c\nA,1,2,3\nB,3,4,5\n", "column 3 has values but no name"),
        ("TP53,1,2\nEGFR,3,4\n", "seems to have no header"),
        ("a,b,c\n1.5,2,3\n4,5,6\n", "no column of ids"),
        ("gene\ta\tb\nA\t1,234\t5,678\n", "decimals or thousands"),
        ("gene;a\nA;1,5\nB;2,5\nC;3.5\n", "line 4.*decimal mark"),
        ("#1.2\n3\t1\nName\tDescription\ta\nA\tx\t1\nB\tx\t2\n", "declares 3 rows and has 2"),
        (
            '!Series_title\t"x"\n!series_matrix_table_begin\n"ID_REF"\t"GSM1"\n!series_matrix_table_end\n',
            "holds no values",
        ),
        ("", "is empty"),
        ("gene,a,b\n", "no rows"),
        (b"\x00\x01\x02\x03" * 9, "not text"),
        (gzip.compress(PLAIN.encode())[:-20], "cut short"),
        (pyarrow.compress(PLAIN.encode(), "zstd", asbytes=True)[:-20], "cut short"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_bad_files_are_refused_with_the_place(content, message, read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 100)
    with pytest.raises(InputError, match=f"matrix.txt.*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("limit", "value", "content", "message"),
    [
        ("GENES", 200, PLAIN, "more than 200 genes"),
        ("SAMPLES", 1, PLAIN, "more than 1 samples"),
        ("LINE_BYTES", 1000, PLAIN + "x" * 3000, "a line of more than"),
        (
            "_FREE_EXPANSION_BYTES",
            1000,
            gzip.compress(b"gene,a\n" + b"g,0\n" * 10**6),
            "unpacks to more than",
        ),
    ],
    ids=["genes", "samples", "line", "expansion"],
)
def test_limits(limit, value, content, message, read, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 100)
    with pytest.raises(InputError, match=message):
        read(content)


def test_samples_as_rows_are_recognised_or_asked_for(read):
    by_ids = read("id,label,age,ENSG00000000003,ENSG00000000005\nx,tumor,61,1,2\ny,normal,45,3,4\n")
    assert by_ids.values.tolist() == [[1, 3], [2, 4]]
    assert by_ids.samples.to_dict("list") == {"label": ["tumor", "normal"], "age": ["61", "45"]}
    unknown = "id,A,B\nx,1,2\ny,3,4\n"
    assert list(read(unknown).samples.index) == ["A", "B"]
    assert list(read(unknown, transpose=True).samples.index) == ["x", "y"]
    assert list(read(unknown, samples=pd.DataFrame({"s": ["y", "x"]})).samples.index) == ["x", "y"]
    with pytest.raises(InputError, match="--transpose"):
        read("id" + "".join(f",v{n}" for n in range(1200)) + "\nx" + ",1" * 1200 + "\n")


def test_a_dataframe_may_come_either_way_round():
    frame = pd.DataFrame([[1, 0], [3, 4], [0, 6]], ["g1", "g2", "g3"], ["x", "y"])
    for given in (frame, frame.T, frame.rename_axis("gene").reset_index(), frame.astype(str)):
        matrix = load_matrix(given)
        assert (list(matrix.samples.index), matrix.values.tolist()) == (
            ["x", "y"],
            frame.to_numpy().tolist(),
        )
    assert load_matrix(frame["y"]).values.tolist() == [[0], [4], [6]]
    with pytest.raises(InputError, match="transpose=True"):
        load_matrix(frame.set_axis(list("ABC")))
    with pytest.raises(InputError, match="'g2' and 'y' is infinite"):
        load_matrix(frame.replace(4, np.inf))
    with pytest.raises(InputError, match="name their genes"):
        load_matrix(frame.to_numpy())


def test_workbooks(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        counts, sheet = book.add_worksheet("Counts"), book.add_worksheet("Samples")
        counts.write("A1", "My experiment")
        for row, cells in enumerate([["gene", "01005", 7], ["A", 1.25, 0], ["", 3, 4]], 3):
            counts.write_row(row, 2, cells)
        counts.write_datetime(
            5, 2, datetime.date(2020, 3, 1), book.add_format({"num_format": "d-mmm"})
        )
        sheet.write_column("A1", ["sample", "01005", 7])
        sheet.write("B1", "label")
        sheet.merge_range("B2:B3", "tumor")
    with pytest.raises(InputError, match="several tabs: 'Counts', 'Samples'"):
        load_matrix(path)
    with pytest.raises(InputError, match="Did you mean 'Counts'"):
        load_matrix(f"{path}#counts2")
    matrix = load_matrix(f"{path}#Counts", Reading(samples=f"{path}#Samples", unit="counts"))
    assert matrix.values.tolist() == [[1.25, 0], [3, 4]]
    assert list(matrix.genes.index) == ["A", "2020-03-01"]
    assert matrix.samples["label"].to_dict() == {"01005": "tumor", "7": "tumor"}
    assert read_table(f"{path}#Samples").shape == (2, 2)


@pytest.mark.parametrize("content", ["A\nB\n", "gene\nA\nB\n", "gene,a\nA,1.5\nB,70\n"])
def test_gene_ids_need_no_unit_and_no_values(content, write):
    assert list(load_gene_ids(write(content), Reading()).index) == ["A", "B"]
