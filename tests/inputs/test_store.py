"""The store, the lazy matrix over it, and convert."""

import gc
import gzip
import json
import operator
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray

import bigexpr
from bigexpr import InputError, cluster
from bigexpr.formats import delimited
from bigexpr.inputs import ingestion
from bigexpr.inputs.loading import load_matrix
from bigexpr.store import banding, chunks, sources
from bigexpr.store.matrix import Matrix
from bigexpr.store.reading import open_store
from bigexpr.store.reduction import Reduction
from bigexpr.store.unit import Unit
from bigexpr.store.writing import write_store

COUNTS = np.random.default_rng(0).poisson(2, (203, 37)).astype(np.float32)
FRAME = pd.DataFrame(COUNTS).add_prefix("s").add_prefix("g", axis=0)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK_VALUES", 120)
    monkeypatch.setattr(chunks, "_CHUNK_SAMPLES", 4)
    monkeypatch.setattr(sources, "BLOCK_VALUES", 1000)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)


@pytest.fixture
def store(tmp_path):
    bigexpr.convert(FRAME, tmp_path / "store.zarr")
    return tmp_path / "store.zarr"


@pytest.mark.parametrize("by_rows", [False, True])
@pytest.mark.parametrize("last", [7, 0.123456789])
def test_plain_xarray_reads_what_convert_wrote(by_rows, last, write, tmp_path):
    frame = FRAME.astype(float)
    frame.iloc[-1, -1] = last
    bigexpr.convert(write((frame.T if by_rows else frame).to_csv()), tmp_path / "store")
    dataset = xarray.open_zarr(tmp_path / "store", consolidated=False)
    assert (dataset.unit, dataset.format_version) == ("counts", 1)
    assert dataset.expression.dtype == (np.float32 if last == 7 else np.float64)
    np.testing.assert_array_equal(dataset.expression.transpose("gene", "sample"), frame)
    assert dataset.sample.values.tolist() == list(frame)


def test_column_names_are_never_paths(tmp_path):
    names = [
        "../up",
        "a/b",
        "a_b",
        "gene",
        "expression",
        "symbol",
        "..",
        "zarr.json",
        "__x",
        "L",
        "l",
        "é" * 300,
        "a b",
    ]
    sheet = pd.DataFrame(
        {name: [f"{n}", ""] for n, name in enumerate(names)}, ["x", "y"], dtype=object
    )
    genes = pd.DataFrame({"symbol": ["A"]}, ["g"], dtype=object)
    write_store(Matrix(np.ones((1, 2)), genes, sheet, Unit("counts")), tmp_path / "store")
    assert [path.name for path in tmp_path.iterdir()] == ["store"]
    assert (
        len(xarray.open_zarr(tmp_path / "store", consolidated=False).load().variables)
        == len(names) + 4
    )
    for matrix in (open_store(tmp_path / "store"), load_matrix(bigexpr.open(tmp_path / "store"))):
        assert matrix.samples.to_dict() == sheet.to_dict()


@pytest.mark.parametrize("key", ["expression/c/2/3", "sample/c/0"])
@pytest.mark.parametrize("harm", ["missing", "flipped", "cut"])
def test_a_harmed_chunk_is_named(key, harm, store):
    content = bytearray((store / key).read_bytes())
    content[20] ^= harm == "flipped"
    (store / key).write_bytes(content[:-9] if harm == "cut" else content)
    if harm == "missing":
        (store / key).unlink()
    for read in (lambda: bigexpr.open(store).load(), lambda: bigexpr.normalize(store)):
        with pytest.raises(InputError, match=f"{key} is (missing|damaged)"):
            read()


def test_only_the_chunks_that_are_needed_are_read(store):
    for path in store.glob("expression/c/*/*"):
        if path.name not in ("0", "5") or path.parent.name != "1":
            path.unlink()
    chosen = open_store(store).take_samples(np.array([21, 2, 20])).take_genes(np.array([59, 30]))
    np.testing.assert_array_equal(chosen.load().values, COUNTS[[59, 30]][:, [21, 2, 20]])


def test_newer_and_unfinished_stores_are_refused(store):
    root = json.loads((store / "zarr.json").read_text())
    root["attributes"]["format_version"] = 2
    (store / "zarr.json").write_text(json.dumps(root))
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        bigexpr.open(store)
    (store / "zarr.json").unlink()
    with pytest.raises(InputError, match=r"zarr\.json is missing"):
        bigexpr.open(store)


@pytest.mark.parametrize(
    "change", [{"data_type": "object"}, {"shape": [203, 38]}, {"chunk_grid": 1}]
)
def test_altered_metadata_are_refused(change, store):
    about = store / "expression" / "zarr.json"
    about.write_text(json.dumps(json.loads(about.read_text()) | change))
    with pytest.raises(InputError, match="metadata is damaged"):
        bigexpr.open(store)


def test_version_1_still_opens():
    """Written by bigexpr 0.1.0 with `convert`; never write it again."""
    dataset = bigexpr.open(Path(__file__).parents[1] / "data" / "format-1" / "store.zarr")
    np.testing.assert_array_equal(dataset.expression, np.float32([[0, 1.585], [10.2479, np.nan]]))
    assert (dataset.unit, dataset.pseudocount) == ("log2-counts", 1)
    coordinates = {name: values.values.tolist() for name, values in dataset.coords.items()}
    assert coordinates == {
        "gene": ["g1", "g2"],
        "sample": ["01", "é"],
        "symbol": ["A", ""],
        "a_b": ["x", "y"],
    }


def scaled(block, factors, offset):
    return block[:, ::2] * factors[:, None] + offset


@pytest.mark.parametrize("seed", range(8))
def test_chunks_and_memory_give_the_same(seed, store, tmp_path):
    random = np.random.default_rng(seed)
    samples, genes = random.integers(0, 37, 25), random.permutation(203)[:150]
    factors = random.random(25)
    expected = (COUNTS[genes][:, samples][::2] * factors + 1)[3:, ::-1]
    foreign = xarray.open_zarr(store, consolidated=False)
    for whole in map(load_matrix, (store, FRAME, foreign)):
        chosen = whole.take_samples(samples).take_genes(genes)
        mapped = chosen.map_values(
            scaled, 1, per_sample=factors, genes=chosen.genes[::2], unit=whole.unit, dtype=float
        )
        matrix = mapped.take_genes(np.arange(3, 75)).take_samples(np.arange(25)[::-1])
        write_store(matrix, tmp_path / "new", overwrite=True)
        for values in (
            matrix.source.to_dask(),
            matrix.load().values,
            np.concatenate(list(matrix.map_blocks(np.copy, description=""))).T,
            np.concatenate(list(matrix.map_gene_blocks(np.copy, description=""))),
            open_store(tmp_path / "new").load().values,
        ):
            np.testing.assert_array_equal(values, expected)
        assert (
            matrix.reduce_blocks(np.ndarray.tolist, operator.add, description="")
            == expected.T.tolist()
        )


def test_a_unit_that_outlived_a_logarithm_is_refused(store):
    dataset = bigexpr.open(store)
    with pytest.raises(InputError, match="cannot be counts"):
        load_matrix(np.log2(dataset + 1).assign_attrs(dataset.attrs))


def test_a_store_saved_again_by_xarray_opens(store, tmp_path):
    bigexpr.open(store).isel(sample=slice(5)).to_zarr(tmp_path / "again", consolidated=False)
    np.testing.assert_array_equal(bigexpr.open(tmp_path / "again").expression, COUNTS[:, :5])
    assert load_matrix(bigexpr.open(store).sel(sample="s3")).samples.index.tolist() == ["s3"]


def test_the_graph_of_a_million_samples_is_small(monkeypatch):
    monkeypatch.undo()
    shape = 60_498, 1_000_000
    source = chunks.Chunks("absent", shape, chunks.chunk_shape(*shape, shape[0]), np.float32)
    graph = dict(Reduction(source, np.sum, np.add).graph().dask)
    assert len(graph) < 5000
    assert len(pickle.dumps(graph)) < 2_000_000


def test_blocks_stay_small_with_many_genes(monkeypatch):
    monkeypatch.undo()
    shape = 600_000, 2000
    source = chunks.Chunks("absent", shape, chunks.chunk_shape(*shape, shape[0]), np.float32)
    assert max(span.stop - span.start for span in source.spans()) * shape[0] * 4 < 40e6


def test_large_text_goes_through_a_store_that_is_removed(write, monkeypatch):
    monkeypatch.setattr(ingestion, "IN_MEMORY_BYTES", 1000)
    matrix = load_matrix(write(gzip.compress(FRAME.to_csv().encode())))
    folder, chosen = Path(matrix.source.store), matrix.take_samples(np.arange(3))
    del matrix
    gc.collect()
    np.testing.assert_array_equal(chosen.load().values, COUNTS[:, :3])
    del chosen
    gc.collect()
    assert not folder.exists()


def test_workers_write_the_same_store(write, tmp_path, monkeypatch):
    monkeypatch.setattr(banding, "SPAN_BYTES", 777)
    monkeypatch.setattr(banding, "_SPANS_A_TASK", 2)
    lines = FRAME.to_csv().splitlines(keepends=True)
    text = "".join([*lines[:70], "\n", "__no_feature" + ",9" * 37 + "\n", *lines[70:]])
    inputs = [
        write(text),
        write(FRAME.T.to_csv(), "rows"),
        write(gzip.compress(text.encode()), "gz"),
    ]
    with cluster.connect(workers=2):
        for path in inputs:
            bigexpr.convert(path, tmp_path / "store", overwrite=True)
            np.testing.assert_array_equal(open_store(tmp_path / "store").load().values, COUNTS)
        some = bigexpr.open(tmp_path / "store").isel(sample=[5, 1])
        persisted = some.copy(
            data={"expression": cluster.resources().client.persist(some.expression.data)}
        )
        np.testing.assert_array_equal(load_matrix(persisted).load().values, COUNTS[:, [5, 1]])
        with pytest.raises(InputError, match="line 207, column 2"):
            bigexpr.convert(write(text + "g,x" + ",1" * 36, "bad"), tmp_path / "other")


def test_convert_chooses_samples_and_keeps_its_record(write, tmp_path, monkeypatch):
    monkeypatch.setattr(ingestion, "IN_MEMORY_BYTES", 0)
    bigexpr.convert(write(FRAME.to_csv()), tmp_path / "store", keep=["s3", "s30", "absent"])
    dataset = xarray.open_zarr(tmp_path / "store", consolidated=False)
    np.testing.assert_array_equal(dataset.expression, COUNTS[:, [3, 30]])
    assert any("absent" in change["names"] for change in dataset.run["changes"])
    assert {path.name for path in (tmp_path / "store").iterdir()} == {
        "zarr.json",
        "gene",
        "sample",
        "expression",
    }


def test_the_command(write, tmp_path, run_bigexpr):
    good, bad = write(FRAME.to_csv(), "good.csv"), write(FRAME.to_csv() + "g,1\n", "bad.csv")
    done = run_bigexpr("convert", "good.csv", "store", cwd=tmp_path)
    assert "203 genes by 37 samples of counts" in done.stdout
    assert "comma-separated" in done.stderr
    assert (
        "line 205"
        in run_bigexpr("convert", bad, tmp_path / "store", "--overwrite", status=2).stderr
    )
    np.testing.assert_array_equal(bigexpr.open(tmp_path / "store").expression, COUNTS)
    assert set(tmp_path.iterdir()) == {good, bad, tmp_path / "store"}


def test_small_text_imports_nothing_heavy(write):
    loading = f"load_matrix({str(write(FRAME.to_csv()))!r})"
    code = f"import sys; from bigexpr.inputs.loading import *; {loading}; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"dask", "xarray", "zarr", "sklearn", "scipy.stats", "fsspec"} & set(modules)


# dask.array imports scipy.linalg, so only a command on text can do without it.
@pytest.mark.parametrize(
    ("data", "spared"), [("store", {"distributed"}), ("a.csv", {"dask", "scipy.linalg"})]
)
def test_a_command_spares_itself_slow_imports(data, spared, write, tmp_path):
    bigexpr.convert(write(FRAME.to_csv(), "a.csv"), tmp_path / "store")
    command = ["-X", "importtime", "-m", "bigexpr", "normalize", data, "--out", "out"]
    done = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0
    assert {"numba", *spared} & set(done.stderr.split()) == {"numba"}
