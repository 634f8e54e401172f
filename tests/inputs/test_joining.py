"""Files of one sample, several matrices, growing a store, AnnData and Parquet."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import bigexpr
from bigexpr import InputError
from bigexpr.formats import grid
from bigexpr.inputs import ingestion
from bigexpr.inputs.loading import Reading, load_matrix

SALMON = "Name\tLength\tEffectiveLength\tTPM\tNumReads\n"
STAR = "N_unmapped\t9\t9\t9\nN_multimapping\t9\t9\t9\nN_noFeature\t9\t9\t9\nN_ambiguous\t9\t9\t9\n"


def table(matrix):
    return pd.DataFrame(matrix.load().values, matrix.genes.index, matrix.samples.index)


@pytest.fixture(params=["in memory", "streamed"])
def any_size(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(ingestion, "IN_MEMORY_BYTES", 0)


@pytest.mark.usefixtures("any_size")
def test_files_join_by_id_and_a_short_one_is_named(write, tmp_path, told):
    write("A\t1\nB\t0\nC\t3\n__no_feature\t50\n", "counts/x.htseq.txt")
    write("C\t6\nA\t4\nB\t5\n__no_feature\t50\n", "counts/y.htseq.txt")
    write("A\t7\nB\t8\n", "counts/z.htseq.txt")
    sheet = write("sample,label\nz,c\ny,b\nx,a\n", "counts/design.csv")
    write("junk", "counts/.DS_Store")
    for data in (tmp_path / "counts", tmp_path / "counts" / "*.txt"):
        matrix = load_matrix(data, Reading(samples=sheet))
        np.testing.assert_array_equal(table(matrix), [[1, 4, 7], [0, 5, 8], [3, 6, np.nan]])
        assert matrix.samples["label"].to_dict() == {"x": "a", "y": "b", "z": "c"}
    assert "z.htseq.txt has 2 of the 3 genes" in told.warnings[0]


@pytest.mark.usefixtures("any_size")
def test_salmon_folders_columns_and_transcripts(write, tmp_path):
    for name, n in (("p", 1), ("q", 2)):
        rows = "".join(f"NM_{t}.{n}\t9\t{n}.5\t{t}00\t{t * n}.5\n" for t in (1, 2, 3, 4))
        write(SALMON + rows, f"run/{name}/quant.sf")
        write("not a matrix", f"run/{name}/aux_info/ambig_info.tsv")
    links = write("NM_1,G\nNM_3,G\nNM_2,H\n", "links.csv")
    matrix = load_matrix(tmp_path / "run", Reading(transcripts=links))
    assert table(matrix).to_dict() == {"p": {"G": 5, "H": 2.5}, "q": {"G": 9, "H": 4.5}}
    per_million = load_matrix(tmp_path / "run" / "*", Reading(column="TPM"))
    assert (per_million.unit.name, table(per_million)["q"].tolist()) == (
        "tpm",
        [100, 200, 300, 400],
    )
    with pytest.raises(InputError, match="Did you mean 'NumReads'"):
        load_matrix(tmp_path / "run", Reading(column="NumRead"))


@pytest.mark.usefixtures("any_size")
def test_stars_strand_is_decided_in_each_file(write, told):
    counts = {"u": "100\t48\t52", "f": "100\t97\t3", "r": "100\t2\t98"}
    files = [
        write(f"{STAR}A\t{row}\n", f"{name}_ReadsPerGene.out.tab") for name, row in counts.items()
    ]
    assert table(load_matrix(files)).loc["A"].to_dict() == {"u": 100, "f": 97, "r": 98}
    assert "differ in strand" in told.warnings[0]
    assert table(load_matrix(files, Reading(column="reverse"))).loc["A"].tolist() == [52, 3, 98]


def test_growing_a_store_and_correcting_its_sheet(write, tmp_path):
    store, ids = tmp_path / "store.zarr", [f"ENSG0000000000{n}" for n in range(3)]
    old = write(f"gene,a,b\n{ids[0]}.1,1,0\n{ids[1]}.1,3,4\n", "old.csv")
    bigexpr.convert(old, store, samples=write("sample,label\na,x\nb,y\n", "old_sheet.csv"))
    new = write(f"gene,c,d\n{ids[1]}.7,5,0\n{ids[2]}.1,9,9\n{ids[0]}.2,7,8\n", "new.csv")
    sheet = write("sample,label\nc,x\nd,y\n", "new_sheet.csv")
    bigexpr.convert([store, new], store, samples=sheet, overwrite=True)
    grown = bigexpr.open(store)
    np.testing.assert_array_equal(
        grown.expression, [[1, 0, 7, 8], [3, 4, 5, 0], [np.nan, np.nan, 9, 9]]
    )
    assert grown.label.values.tolist() == list("xyxy")
    assert grown.source.values.tolist() == ["store.zarr"] * 2 + ["new.csv"] * 2
    corrected = pd.DataFrame({"sample": list("abcd"), "label": list("yyxx")})
    assert bigexpr.open(store, samples=corrected).label.values.tolist() == list("yyxx")


def test_repeated_ids_pair_in_order(write):
    files = [write("gene,a,b\nA,1,0\nA,2,0\n", "1.csv"), write("gene,c,d\nA,3,0\nA,4,0\n", "2.csv")]
    assert load_matrix(files).values.tolist() == [[1, 0, 3, 0], [2, 0, 4, 0]]


def test_other_units_and_other_ids_are_not_joined(write):
    counts = write("gene,a,b\nA,1,0\nB,70,4\n", "counts.csv")
    with pytest.raises(InputError, match=r"holds counts and .*tpm.csv holds tpm"):
        load_matrix(
            [counts, write("gene,c,d\nA,0.5,0.5\nB,999999.5,999999.5\n", "tpm.csv")], genes="stored"
        )
    with pytest.raises(InputError, match="share 0 genes"):
        load_matrix([counts, write("gene,c,d\nX,1,0\nY,70,4\n", "other.csv")])


@pytest.fixture
def frame(monkeypatch):
    monkeypatch.setattr(grid, "PIECE_VALUES", 100)
    counts = np.random.default_rng(0).poisson(1, (40, 9))
    return pd.DataFrame(
        counts, [f"gene{n}" for n in range(40)], list("abcdefghi"), dtype=np.float32
    )


@pytest.mark.usefixtures("any_size")
def test_parquet_either_way_round(frame, tmp_path):
    for saved in (frame, frame.T, frame.astype(int).rename_axis("gene").reset_index()):
        saved.to_parquet(tmp_path / "table", row_group_size=7)
        pd.testing.assert_frame_equal(
            table(load_matrix(tmp_path / "table")),
            frame,
            check_index_type=False,
            check_column_type=False,
        )


@pytest.mark.filterwarnings("ignore:::anndata", "ignore:::zarr", "ignore:Writing zarr v2")
@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_anndata(kind, frame, tmp_path):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame(
        {"label": pd.Categorical(["x", None, "y"] * 3)}, frame.columns.astype(object)
    )
    var = pd.DataFrame({"gene_symbols": frame.index.str.upper()}, frame.index, dtype=object)
    data = anndata.AnnData(
        kind(frame.T.to_numpy()), obs, var, layers={"twice": 2 * frame.T.to_numpy()}
    )
    data.write_h5ad(tmp_path / "data.h5ad")
    data.write_zarr(tmp_path / "data.zarr")
    for given in (data, tmp_path / "data.h5ad", tmp_path / "data.zarr"):
        matrix = load_matrix(given)
        np.testing.assert_array_equal(table(matrix), frame)
        assert (matrix.samples["label"].tolist()[:2], matrix.genes["symbol"].iloc[1]) == (
            ["x", ""],
            "GENE1",
        )
        np.testing.assert_array_equal(table(load_matrix(given, Reading(column="twice"))), 2 * frame)
