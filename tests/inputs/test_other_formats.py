"""R's files, archives, Matrix Market, Parquet folders, ARCHS4 and the instruments' own files."""

import gzip
import io
import pickle
import struct
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import xlsxwriter

import bigexpr
from bigexpr import InputError
from bigexpr.formats import archs4, limits
from bigexpr.inputs.loading import Reading, load_matrix

R = Path(__file__).parents[1] / "data" / "r"
GENES = [f"ENSG{n:011d}" for n in range(1, 13)]
SYMBOLS = [f"ZNF{n}" for n in range(1, 13)]
# As in data/r/make.R.
COUNTS = pd.DataFrame((np.arange(1, 49) ** 2 % 97).reshape(4, 12).T, GENES, ["a", "b", "c", "Zoë"])
SHEET = {
    "dx": ["tumour", "normal", "", "normal"],
    "age": ["61", "", "40", "7"],
    "treated": ["TRUE", "FALSE", "", "TRUE"],
}


def load(data, **how):
    return load_matrix(data, Reading(**{"unit": "counts"} | how)).load()


def assert_counts(matrix, expected=COUNTS):
    assert list(matrix.genes.index) == list(expected.index)
    assert list(matrix.samples.index) == list(expected.columns)
    np.testing.assert_array_equal(matrix.values, expected)


@pytest.mark.parametrize(
    "file",
    [
        "matrix.rds",
        "samples_as_rows.rds",
        "sparse.rds",
        "frame.rds",
        "tximport.rds",
        "workspace.RData#counts",
    ],
)
def test_r_matrices(file):
    assert_counts(load(R / file, unit="counts"))


@pytest.mark.parametrize(
    "file",
    [
        "dgelist.rds",
        "experiment.rds",
        "old_experiment.rds",
        "list.rds",
        "deseq.rds",
        "geoquery.rds",
        "set.rda",
    ],
)
def test_bioconductor_containers_bring_their_tables(file):
    matrix = load(R / file, unit="counts")
    assert_counts(matrix)
    assert matrix.samples[list(SHEET)].to_dict("list") == SHEET
    assert list(matrix.genes["symbol"]) == SYMBOLS


def test_an_assay_an_object_and_a_sheet_can_be_picked():
    assert_counts(load(R / "experiment.rds", column="tpm", unit="normalized"), COUNTS / 2)
    matrix = load(R / "workspace.RData#half", unit="normalized", samples=R / "workspace.RData")
    assert_counts(matrix, COUNTS / 2)
    assert matrix.samples[list(SHEET)].to_dict("list") == SHEET


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("workspace.RData", "holds 'counts', 'half'.*Pick one"),
        ("workspace.RData#count", "Did you mean 'counts'"),
        ("nameless.rds", "lacks row or column names"),
        ("model.rds", "holds 'lm', and no matrix"),
        ("text.rds", "R's data as text"),
        ("range.rds", "must be read whole"),
    ],
)
def test_other_r_files_are_refused_with_the_way_out(file, message):
    with pytest.raises(InputError, match=message):
        load(R / file)


def test_damaged_r_files_are_refused(write):
    whole = gzip.decompress((R / "deseq.rds").read_bytes())
    endless_list = whole[:23] + struct.pack(">ii", 19, 2**31 - 1)
    for content in (whole[:-40], whole[:300], endless_list):
        with pytest.raises(InputError, match="cut short"):
            load(write(content))


def tar(files, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                entry.size = len(content)
            else:
                entry.type, entry.linkname = tarfile.SYMTYPE, str(content)
            archive.addfile(entry, io.BytesIO(content) if entry.size else None)
    return buffer.getvalue()


def htseq(sample):
    return COUNTS[sample].to_csv(sep="\t", header=False).encode()


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:xz"])
def test_a_tar_archive_is_read_as_its_folder(mode, write):
    files = {f"raw/{sample}.txt.gz": gzip.compress(htseq(sample)) for sample in "abc"}
    files |= {"filelist.txt": b"x\n", "raw/a.bw": b"\0\1"}
    assert_counts(load(write(tar(files, mode), "download")), COUNTS[list("abc")])


def test_a_tar_archive_stays_in_its_folder_and_must_be_whole(write, tmp_path):
    outside = write(htseq("c"), "c.txt")
    content = tar({"../../a.txt": htseq("a"), f"{tmp_path}/b.txt": htseq("b"), "c.txt": outside})
    assert list(load(write(content, "x.tar")).samples.index) == ["a", "b"]
    assert not (tmp_path / "b.txt").exists()
    for length in (700, 1024):
        with pytest.raises(InputError, match="cut short"):
            load(write(content[:length], "cut.tar"))


def test_a_tar_archive_with_a_damaged_or_endless_header_is_refused(write):
    content = bytearray(tar({"a.txt": htseq("a"), "b.txt": htseq("b")}))
    content[content.index(b"b.txt")] ^= 1
    with pytest.raises(InputError, match="bad checksum"):
        load(write(bytes(content), "damaged.tar"))
    with pytest.raises(InputError, match="header is too long"):
        load(write(tar({"a" * 2**21: htseq("a")}), "long.tar"))


def test_a_tar_archive_may_not_unpack_without_bound(write, monkeypatch):
    monkeypatch.setattr(limits, "_FREE_EXPANSION_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        load(write(tar({"a.txt": bytes(10**7)}, "w:xz"), "x.tar.xz"))


@pytest.mark.parametrize(
    ("names", "form"),
    [
        (
            ("GSM1_matrix.mtx.gz", "GSM1_genes.tsv.gz", "GSM1_barcodes.tsv.gz"),
            scipy.sparse.coo_array,
        ),
        (("E-1.mtx", "E-1.mtx_rows", "E-1.mtx_cols"), np.asarray),
        (("x.mtx", "x.genes.txt", "x.barcodes.txt"), lambda frame: scipy.sparse.coo_array(frame.T)),
    ],
)
def test_matrix_market(names, form, write, tmp_path, told):
    scipy.io.mmwrite(values := io.BytesIO(), form(COUNTS))
    contents = values.getvalue(), "\n".join(GENES).encode(), "\n".join(COUNTS.columns).encode()
    for name, content in zip(names, contents, strict=True):
        write(gzip.compress(content) if name.endswith(".gz") else content, f"folder/{name}")
    assert_counts(load(tmp_path / "folder"))
    assert_counts(load(tmp_path / "folder" / names[0]))
    assert not told.changes


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("2 2 3\n1 1 5\n", "cut short"),
        ("2 2 1\n3 1 5\n", "cannot be read"),
        ("3 2 1\n1 1 5\n", "is 3 by 2"),
        ("2 2 99999999999\n", "must be read whole"),
        ("9000000 2 1\n", "more than 5,000,000 genes"),
    ],
)
def test_bad_matrix_market(body, message, write):
    write("A\nB\n", "features.tsv"), write("a\nb\n", "barcodes.tsv")
    with pytest.raises(InputError, match=message):
        load(write("%%MatrixMarket matrix coordinate integer general\n" + body, "matrix.mtx"))


def test_parquet_in_parts(tmp_path):
    (tmp_path / "rows").mkdir()
    for number in range(12):
        COUNTS.iloc[[number]].to_parquet(tmp_path / "rows" / f"part.{number}.parquet")
    (tmp_path / "rows" / "_SUCCESS").touch()
    assert_counts(load(tmp_path / "rows"))
    by_sample = COUNTS.T.rename_axis("sample").assign(site=["1", "1", "2", "2"])
    by_sample.to_parquet(tmp_path / "hive", partition_cols=["site"])
    assert_counts(matrix := load(tmp_path / "hive"))
    assert list(matrix.samples["site"]) == ["1", "1", "2", "2"]
    long = COUNTS.iloc[:, :3].rename_axis(index="gene", columns="sample").stack().rename("count")
    long.reset_index().to_parquet(tmp_path / "long", partition_cols=["sample"], index=False)
    assert_counts(load(tmp_path / "long"), COUNTS.iloc[:, :3])


WIDE = pd.concat([COUNTS] * 50, axis=1).set_axis([f"GSM{n}" for n in range(200)], axis=1)


def compendium(path, first_release=False):
    series = np.array([f"GSE{n // 3}" for n in range(200)], "S")
    fields = {"geo_accession": list(WIDE.columns), "series_id": series}
    with h5py.File(path, "w") as file:
        values = WIDE.to_numpy(np.uint32)
        values, chunks = (values.T, (1, 5)) if first_release else (values, (5, 1))
        file.create_dataset("data/expression", data=values, chunks=chunks, compression="gzip")
        for field, cells in (fields | {"readsaligned": np.arange(200.0)}).items():
            file[("meta/Sample_" if first_release else "meta/samples/") + field] = cells
        if first_release:
            file["meta/genes"] = np.array(GENES, "S")
        else:
            file["meta/genes/ensembl_gene"], file["meta/genes/symbol"] = GENES, SYMBOLS
    return path


@pytest.mark.parametrize("first_release", [False, True])
def test_archs4_reads_only_the_chosen_samples(first_release, tmp_path, monkeypatch):
    path = compendium(tmp_path / "human.h5", first_release)
    assert_counts(load(path), WIDE)
    touched, read = set(), archs4.Compendium.read
    monkeypatch.setattr(
        archs4.Compendium, "read", lambda self, at: touched.update(at) or read(self, at)
    )
    monkeypatch.setattr(limits, "SAMPLES", 100)
    bigexpr.convert(path, tmp_path / "store", where=["series_id=GSE1", "readsaligned>3"])
    np.testing.assert_array_equal(
        bigexpr.open(tmp_path / "store").expression, WIDE[["GSM4", "GSM5"]]
    )
    assert len(touched) < 20  # Some more may be looked at for the unit.
    with pytest.raises(InputError, match="Choose some"):
        load(path)


def rcc(sample, delimiter=","):
    rows = [f"Endogenous,{g},NM_1,{n}" for g, n in COUNTS[sample].items()]
    rows[-1] = rows[-1].replace("Endogenous", "Housekeeping")
    lines = [
        "<Header>",
        "FileVersion,1.7",
        "</Header>",
        "<Code_Summary>",
        "CodeClass,Name,Accession,Count",
    ]
    lines += [
        "Positive,POS_A(128),ERCC_1,90000",
        *rows,
        "Negative,NEG_A(0),ERCC_2,3",
        "</Code_Summary>",
    ]
    return "\r\n".join([*lines, ""]).replace(",", delimiter)


def test_nanostring(write, tmp_path, told):
    write(rcc("a"), "run/a.RCC"), write(gzip.compress(rcc("b", ";").encode()), "run/b.RCC.gz")
    write("a code set", "run/panel.rlf")
    assert_counts(load(tmp_path / "run"), COUNTS[["a", "b"]])
    assert ("POS_A(128)", "NEG_A(0)") in [change.names for change in told.changes]
    with pytest.raises(InputError, match="without a whole Code_Summary"):
        load(write(rcc("a")[:-40]))


def test_nanostrings_micrornas_and_faults(write):
    top = "<Header>\n</Header>\n<Code_Summary>\nCodeClass,Name,Accession,Count,Note\n"
    rows = 'Endogenous1,miR-1|0.014,M1, 7,\n,,,,\nLigation,LIG|0,E,9,\nEndogenous2,"a,b",M2,0,\n'
    text = top + rows + "</Code_Summary>\n"
    assert_counts(load(write(text, "x.RCC")), pd.DataFrame({"x": [7, 0]}, ["miR-1", "a,b"]))
    for old, new, message in (
        ("M2,0", "M2,-1", "line 8: not a probe"),
        (",M2,0,", "", "line 8: not a probe"),
        ("Endogenous2", "Endogenous2s", "PlexSet"),
    ):
        with pytest.raises(InputError, match=message):
            load(write(text.replace(old, new)))


def test_res_with_descriptions_of_samples_and_fractions(read):
    top = "Description\tAccession\tALL 1\t\tAML 2\t\n\tscale=1.1\t\tscale=0.9\t\n2\n"
    text = top + "a, b (c)\tX1_at\t2.5\tP\t-0.5\tA\nd\tX2_at\t3\tM\t40\tP\n"
    expected = pd.DataFrame({"ALL 1": [2.5, 3], "AML 2": [-0.5, 40]}, ["X1_at", "X2_at"])
    assert_counts(read(gzip.compress(text.encode())), expected)
    grouped = text.replace("2.5", "2.510").replace("-0.5", "-5")
    assert read(grouped).values.tolist() == [[2510, -5], [3, 40]]


RES = "Description\tAccession\t1\t\t2\t\t3\t\r\n\t\t\t\r\n2\r\n"
RES += "x\tA\t-5\tA\t7\tP\t1\tM\r\n\tB\t1\tP\t2\tP\t3\tP\r\n"


@pytest.mark.parametrize("labels", ["1 0 1", "AML ALL AML"])
def test_genepattern(labels, read, write):
    matrix = read(RES, samples=write(f"3 2 1\n# ALL AML\n{labels}\n", "m.cls"))
    assert matrix.values.tolist() == [[-5, 7, 1], [1, 2, 3]]
    assert matrix.samples["class"].to_dict() == {"1": "AML", "2": "ALL", "3": "AML"}
    with pytest.raises(InputError, match="labels 2 samples in order"):
        read(RES, samples=write("2 2 1\n#ALL AML\n0 1\n", "m.cls"))
    with pytest.raises(InputError, match="declares 2 rows and has 1"):
        read(RES[: RES.index("\tB")])


def test_gct_with_row_numbers_or_many_rows_of_description(read):
    matrix = read("#1.3\n2\t1\t2\t0\nid\tName\tDescription\ta\n0\tENSG1\tA\t1\n4\tENSG2\tB\t2\n")
    assert matrix.genes["symbol"].to_dict() == {"ENSG1": "A", "ENSG2": "B"}
    rows = [["id", *(f"s{n}" for n in range(500))]]
    rows += [[f"fact{n}", *["0.123456789"] * 500] for n in range(130)] + [["A", *["1"] * 500]]
    matrix = read("#1.3\n1\t500\t0\t130\n" + "".join("\t".join(row) + "\n" for row in rows))
    assert (matrix.values.shape, matrix.samples.shape) == ((1, 500), (500, 130))


def test_a_tissues_gct_with_scattered_row_numbers_and_a_row_about_samples(read):
    table = COUNTS.reset_index(names="Name").set_axis(range(5, 41, 3)).rename_axis("id")
    table.insert(1, "Description", SYMBOLS)
    header, body = table.to_csv(sep="\t").split("\n", 1)
    text = f"#1.3\n12\t4\t2\t1\n{header}\nsex\tna\tna\tf\tm\tm\tf\n{body}"
    assert_counts(matrix := read(gzip.compress(text.encode())))
    assert list(matrix.samples["sex"]) == list("fmmf")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_series_matrix_needs_its_last_line(pack, read):
    text = b'!series_matrix_table_begin\n"ID_REF"\t"GSM1"\n' + b"".join(
        b"p%d\t1.5\n" % n for n in range(300)
    )
    assert read(pack(text + b"!series_matrix_table_end\n\n")).n_genes == 300
    with pytest.raises(InputError, match="cut short"):
        read(pack(text))


def test_a_genes_loci_are_summed_whatever_their_order(write):
    top = "tracking_id\tlocus\tFPKM\tFPKM_conf_lo\n"
    rows = ["A\tchr1:1-9\t1.5\t0\n", "A\tchr2:1-9\t40\t0\n", "B\tchr3:1-9\t2\t0\n"]
    files = [
        write(top + "".join(each), f"{len(each)}{each[0][0]}.txt")
        for each in (rows, rows[::-1], rows[1:])
    ]
    assert load(files, unit=None).values.tolist() == [[41.5, 41.5, 40], [2, 2, 2]]
    assert load(files[0], unit=None).values.tolist() == [[41.5], [2]]
    plain = [write("A\t100\nB\t2\nA\t0\n", "a.txt"), write("A\t0\nA\t70\nB\t3\n", "b.txt")]
    assert load(plain, unit="counts").values.tolist() == [[100, 70], [2, 3]]


@pytest.mark.parametrize(
    ("shown", "from_1904"), [("d-mmm", False), ("yyyy-mm-dd hh:mm", False), ("d-mmm", True)]
)
def test_numbers_under_a_date_format(shown, from_1904, tmp_path):
    numbers = [0, 1, 58, 61, 2803, 45000.25, 3_000_000]
    with xlsxwriter.Workbook(tmp_path / "m.xlsx", {"date_1904": from_1904}) as book:
        tab, dated = book.add_worksheet(), book.add_format({"num_format": shown})
        tab.write_row(0, 0, ["gene", *(f"s{n}" for n in numbers)])
        for row in range(1, 5):
            tab.write(row, 0, f"g{row}")
            tab.write_row(row, 1, numbers, dated if row == 2 else None)
    if from_1904:
        with pytest.raises(InputError, match="clear its format"):
            load(tmp_path / "m.xlsx")
    else:
        assert load(tmp_path / "m.xlsx", unit="counts").values.tolist() == [numbers] * 4


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (pickle.dumps(COUNTS), "pickle"),
        (gzip.compress(b"[CEL]\nVersion=3\n"), "CEL file.*rma"),
        (b"@r1\nACGT\n+\nIIII\n", "raw reads"),
        (b"^DATABASE = GeoMiame\n", "SOFT"),
        (b"\n<!DOCTYPE html><p>Sign in", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"ARROW1\0\0", "Feather"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(content, named, read):
    with pytest.raises(InputError, match=named):
        read(content)


def test_other_hdf5_is_named(tmp_path):
    with h5py.File(tmp_path / "x", "w") as file:
        file["row_attrs/Gene"] = [1]
    with pytest.raises(InputError, match="loom"):
        load(tmp_path / "x")


def test_a_file_name_that_is_not_utf8_is_spelled_out(write, tmp_path):
    files = {name: htseq(sample) for name, sample in [("M\udcfcller.txt", "a"), ("b.txt", "b")]}
    archive = write(tar(files), "Z\udcfcrich.tar")
    bigexpr.convert(archive, tmp_path / "store", unit="counts")
    assert set(bigexpr.open(tmp_path / "store")["sample"].values) == {r"M\xfcller", "b"}
