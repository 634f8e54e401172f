"""Which columns of numbers are samples, and tables that are not a plain matrix."""

import numpy as np
import pandas as pd
import pytest

from bigexpr import InputError
from bigexpr.formats import delimited
from bigexpr.inputs.loading import Reading, load_matrix

N = 200
GENES = pd.Index([f"ENSG{n:011d}" for n in range(N)], name="gene_id")
NAMES = ["liver", "kidney", "heart", "lung"]


def counts(names=NAMES, seed=0):
    random = np.random.default_rng(seed)
    means = random.lognormal(4, 2, (N, 1)) * random.lognormal(0, 0.5, (N, len(names)))
    return pd.DataFrame(random.poisson(means), GENES, names)


def noise(kind, *arguments):
    return getattr(np.random.default_rng(1), kind)(*arguments, N)


@pytest.fixture(params=["text", "DataFrame", "Parquet"])
def load(request, tmp_path):
    def load(frame, **how):
        data = tmp_path / "table"
        if request.param == "text":
            frame.to_csv(data, sep="\t")
        elif request.param == "Parquet":
            frame.to_parquet(data)
        given = frame if request.param == "DataFrame" else data
        return load_matrix(given, Reading(**{"unit": "normalized"} | how))

    return load


def assert_is(matrix, frame):
    assert list(matrix.samples.index) == list(frame.columns)
    assert list(matrix.genes.index) == list(frame.index)
    np.testing.assert_allclose(matrix.values, frame, rtol=1e-6)


@pytest.mark.parametrize("names", [NAMES, ["WT_1", "WT_2", "KO_1", "KO_2"]])
@pytest.mark.parametrize(
    "extra",
    [
        {"Wald": noise("normal", 0, 2), "irrtum": noise("uniform", 0, 1)},
        {"GC": noise("uniform", 30, 70), "isoformes": noise("integers", 1, 9)},
        {"TSS": np.arange(N) * 5000 + 10**5},
        {"CI.L": noise("normal", -1, 1), "CI.R": noise("normal", 1, 1), "t": noise("normal", 0, 1)},
        {"logFC_1": noise("normal", 0, 1), "logFC_2": noise("normal", 0, 2)},
        {"Summe": counts().sum(axis=1), "Mittel": counts().iloc[:, :2].mean(axis=1)},
        {"coding": noise("binomial", 1, 0.4)},
        {"CDS": noise("lognormal", 6, 1).round() * (np.arange(N) % 2)},
        {"Max": counts().max(axis=1)},
        {"median_WT": counts().iloc[:, :3].median(axis=1)},
    ],
    ids=lambda extra: next(iter(extra)),
)
def test_numbers_that_are_no_sample_are_set_aside_and_listed(names, extra, load, told):
    assert_is(load(counts(names).assign(**extra)), counts(names))
    assert [change.names for change in told.changes] == [tuple(extra)]


@pytest.mark.parametrize(
    ("name", "values", "doubted"),
    [
        ("blank", noise("poisson", 0.3), True),
        ("water", np.zeros(N, int), True),
        ("testis", counts(seed=5)["lung"], True),
        ("shallow", counts()["lung"] // 300, False),
        ("deep", counts()["lung"] * 50, False),
        ("Max", counts()["lung"] + 1, False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_odd_samples_are_kept(name, values, doubted, load, told):
    frame = counts().assign(**{name: values})
    assert_is(load(frame), frame)
    assert any("may be annotation" in warning for warning in told.warnings) == doubted


def test_a_column_named_like_the_samples_or_by_the_sheet_is_a_sample(load):
    frame = counts(["S1", "S2", "S3", "Total"]).assign(S4=noise("normal", 0, 1))
    frame["odd"] = noise("uniform", 0, 1)
    assert list(load(frame).samples.index) == ["S1", "S2", "S3", "S4"]
    assert_is(load(frame, samples=pd.DataFrame({"id": frame.columns})), frame)


@pytest.mark.parametrize("seed", range(30))
def test_no_column_of_noise_is_set_aside(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(8, 60), random.integers(2, 9)
    values = random.normal(0, 1, shape) if seed % 2 else random.negative_binomial(0.5, 0.01, shape)
    frame = pd.DataFrame(values, GENES[: shape[0]], list("ABCDEFGH")[: shape[1]])
    assert_is(load_matrix(frame, Reading(unit="normalized")), frame)


@pytest.mark.parametrize("names", ["logFC AveExpr t P.Value adj.P.Val B", "logFC logCPM LR PValue"])
def test_results_without_samples_are_refused(names, load):
    frame = pd.DataFrame(dict.fromkeys(names.split(), noise("normal", 0, 1)), GENES)
    with pytest.raises(InputError, match="statistics"):
        load(frame)


@pytest.mark.parametrize(
    ("main", "other", "column"),
    [
        ("{}_count", "{}_FPKM", "fpkm"),
        ("Read_Count.{}", "TPM.{}", "TPM"),
        ("{}", "{} (normalized counts)", "normalized counts"),
        ("{}_roh", "{}_skaliert", "skaliert"),
        ("{}", "{}.1", "1"),
        ("{}Counts", "{}RPKM", "RPKM"),
        ("{}_as_read", "{}_tmm_scaled", "tmm_scaled"),
        ("{}_raw", "{}_norm", "norm"),
    ],
)
def test_of_several_columns_a_sample_the_counts_are_read(main, other, column, load):
    scaled = counts() / 7.3
    frame = pd.concat(
        [scaled.rename(columns=other.format), counts().rename(columns=main.format)], axis=1
    )
    assert_is(load(frame), counts())
    assert_is(load(frame, column=column), scaled)
    with pytest.raises(InputError, match="no columns of 'signal'"):
        load(frame, column="signal")


@pytest.mark.parametrize(
    "names",
    ["P1_tumour P1_normal P2_tumour P2_normal", "P1 P1_CoV P2 P2_CoV", "0_min 30_min FC_1 SD_x"],
)
def test_conditions_are_not_taken_for_measures(names, load):
    frame = counts(names.split())
    assert_is(load(frame), frame)


def test_the_sheet_may_name_the_columns_of_one_measure(load):
    scaled = (counts() / 7.3).add_suffix("_TPM")
    frame = pd.concat([counts().add_suffix("_count"), scaled], axis=1)
    assert_is(load(frame, samples=pd.DataFrame({"id": scaled.columns})), scaled)


@pytest.mark.parametrize(
    "header",
    [
        "ID_REF,a,Detection.Pval,b,Detection.Pval.1\n",
        "ID_REF,a,a,b,b\nprobe,VALUE,p-value,VALUE,p-value\n",
        ",a,,b,\ngene,counts,FPKM,counts,FPKM\n",
    ],
)
def test_measures_in_the_header(header, read):
    matrix = read(header + "A,15,0.5,2,0.25\nB,0,0.1,4,0.75\n")
    assert (list(matrix.samples.index), matrix.values.tolist()) == (["a", "b"], [[15, 2], [0, 4]])


def test_a_file_of_one_sample_with_several_measures(read):
    matrix = read("gene\tFPKM\tFPKM_conf_lo\tcount\tGC\nA\t1.5\t1\t9\t40\nB\t0\t0\t0\t50\n")
    assert (list(matrix.samples.index), matrix.values.tolist()) == (["matrix"], [[9], [0]])


@pytest.mark.parametrize("order", ["sample", "gene", "shuffled"])
@pytest.mark.parametrize("names", [("gene_id", "Run", "count"), ("Name", "Tissue", "nTPM")])
def test_a_long_table_is_its_matrix(order, names, load, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    gene, sample, value = names
    long = counts().rename_axis(index=gene, columns=sample).stack().rename(value).reset_index()
    long = long.assign(side=np.where(long[sample].str[0] == "l", "left", "right")).iloc[1:]
    by = {"sample": [sample], "gene": [gene], "shuffled": [value]}[order]
    matrix = load(long.sort_values(by, kind="stable").reset_index(drop=True))
    expected = counts().astype(float)
    expected.iloc[0, 0] = np.nan
    assert matrix.values.shape == expected.shape
    assert_is(matrix, expected.loc[matrix.genes.index, matrix.samples.index])
    assert matrix.samples["side"]["lung"] == "left"


def test_long_tables_with_numbers_for_ids_and_with_a_pair_twice(read):
    text = "sample,entrez_id,TPM,counts\n" + "".join(
        f"{s},{g},0.5,{s * g}\n" for s in (1, 2, 3) for g in (7, 9)
    )
    assert read(text).values.tolist() == [[7, 14, 21], [9, 18, 27]]
    assert read(text, column="tpm").values.tolist() == [[0.5] * 3] * 2
    with pytest.raises(InputError, match="more than one for '9', '2'"):
        read(text + "2,9,0.5,1\n")


def test_a_long_table_in_another_order_with_a_misspelt_sample(read, told):
    rows = [f"{n},{sample},g{n}\n" for sample in "ab" for n in range(8)]
    matrix = read("count,sample,gene\n" + "".join(rows).replace("7,b", "7,B"))
    assert matrix.values[:, 0].tolist() == list(range(8))
    assert "'B' lack most genes" in told.warnings[0]


@pytest.mark.parametrize("top", ["transcript_id,gene_id,code,count", "ID,family,code,VALUE"])
def test_one_sample_whose_annotation_repeats_is_not_long(top, read):
    rows = "".join(f"t{n},g{n // 4},k{n % 3},{n}\n" for n in range(40))
    assert read(f"{top}\n{rows}").values.shape == (40, 1)


def test_a_long_table_with_unknown_values_and_numbers_about_samples(load):
    long = counts().rename_axis(columns="patient").stack().rename("y").reset_index()
    long.insert(0, "weight", long["patient"].str.len() * 10.5)
    assert_is(matrix := load(long), counts())
    assert matrix.samples["weight"]["liver"] == "52.5"


def test_one_sample_beside_statistics(load):
    frame = counts(["liver"])
    assert_is(
        load(frame.assign(gc_pct=noise("uniform", 30, 70), stat=noise("normal", 0, 1))), frame
    )


def test_a_misspelt_column_is_refused(read):
    with pytest.raises(InputError, match=r"no column of values named 'livre'.*'liver'"):
        read(counts().to_csv(), column="livre")


def test_one_sample_with_a_column_of_text_is_not_long(read):
    rows = "".join(f"g{n // 2 * 2 if n < 9 else n},k{n % 3},{n}\n" for n in range(40))
    assert read("gene,cluster,count\n" + rows).values.shape == (40, 1)


@pytest.mark.parametrize(
    ("top", "traits"),
    [
        (
            "gene,a,b\ndx,tumor,normal\nsite,x 1,\n",
            {"dx": ["tumor", "normal"], "site": ["x 1", ""]},
        ),
        ("Sample,a,b\nclass,0,1\n", {"class": ["0", "1"]}),
        ("Label,ALL,AML\ngene,a,b\n", {"Label": ["ALL", "AML"]}),
    ],
)
def test_rows_of_classes_beside_the_header(top, traits, read):
    matrix = read(top + "A,1,2\nB,3,4\nC,5,6\n")
    assert matrix.values.tolist() == [[1, 2], [3, 4], [5, 6]]
    assert (list(matrix.samples.index), matrix.samples.to_dict("list")) == (["a", "b"], traits)


def test_numbered_samples_beside_descriptions(read):
    matrix = read(
        "Description,Probe ID,7,call,9,call\nthe first one,A,1,P,2,A\nand its twin,B,3,P,4,M\n"
    )
    assert (list(matrix.genes.index), list(matrix.samples.index)) == (["A", "B"], ["7", "9"])


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        ("description,gene,a,b\nx,A,1,2\nTotal,B,3,4\nTotal,,4,6\n", "Total"),
        ("gene,symbol,note,a,b\n,Sum,total,4,6\nA,x,y,1,2\nB,x,y,3,4\n", "Sum"),
        ("sample,gene,count\na,A,1\na,B,3\nb,A,2\nb,B,4\nTotal,,10\n", None),
    ],
)
def test_a_total_is_no_gene_wherever_its_word_stands(text, left_out, read, told):
    assert read(text).values.tolist() == [[1, 2], [3, 4]]
    assert left_out is None or (left_out,) in [change.names for change in told.changes]


@pytest.mark.parametrize("row", ["{n}7,{n},5,checked", "{n}.0,{n}7,{n},5"])
def test_ids_that_are_numbers_beside_remarks_or_after_row_numbers(row, read):
    top = "Nummer des Gens,a,b,remarks" if "checked" in row else ",entrez,a,b"
    matrix = read("\n".join([top, *(row.format(n=n) for n in range(1, 12))]))
    assert (matrix.genes.index[0], list(matrix.samples.index)) == ("17", ["a", "b"])


SMALL = "".join(f"g{n}|{n}|7\n" for n in range(150))


@pytest.mark.parametrize(
    ("delimiter", "body", "expected"),
    [
        (";", "A|1.234|5\n" + SMALL, 1234),
        (";", SMALL + "A|1.234|5\n", "not a number like"),
        ("\t", "A|1.234|5\n" + SMALL, "'1.234' may mark decimals or thousands"),
        ("\t", SMALL + "A|12.500|5\n", "'12.500' may mark decimals or thousands"),
        ("\t", SMALL + "A|12.5|5\n", 12.5),
        ("\t", SMALL + "A|1.234|0.125\n", 1.234),
        ("\t", SMALL + "A|1.234|5000\n", 1.234),
        (",", SMALL + "A|1.234|5\n", 1.234),
        ("\t", "A|1.234|-5\n" + SMALL, "'1.234' may mark decimals or thousands"),
        ("\t", "A|-1.234|-0.125\n" + SMALL, -1.234),
        ("\t", "A|1,621|1251\n" + SMALL, "'1,621' may mark decimals or thousands"),
        (";", "A|12.345|1251\n" + SMALL, 12345),
        (";", "A|12.345|51251\n" + SMALL, 12.345),
    ],
    ids=range(13),
)
def test_points_between_thousands(delimiter, body, expected, read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 100)
    text = ("gene|a|b\n" + body).replace("|", delimiter)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read(text)
    else:
        matrix = read(text)
        assert matrix.values[matrix.genes.index.get_loc("A"), 0] == pytest.approx(expected)
