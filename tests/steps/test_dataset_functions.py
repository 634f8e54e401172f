"""`filter_genes`, `tmm` and `log_cpm`, and that Dask runs every pass over a store."""

import logging
import pickle
import traceback
from pathlib import Path

import dask.local
import distributed
import numpy as np
import pandas as pd
import pytest
import xarray

import bigexpr
from bigexpr import InputError, cluster
from bigexpr.steps.normalization import fit_normalization, normalized_matrix
from bigexpr.store import chunks, sources
from bigexpr.store.reading import open_store
from bigexpr.store.writing import write_store
from tests import cohorts

EDGER = Path(__file__).parents[1] / "data" / "edger"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("dataset") / "store.zarr"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "_CHUNK_VALUES", 800)
        patch.setattr(chunks, "_CHUNK_SAMPLES", 8)
        bigexpr.convert(np.log2(cohorts.counts().table + 1).round(4), path, unit="log2-counts")
    return path


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_VALUES", 5000)


@pytest.fixture(scope="module")
def client():
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    options = {"n_workers": 1, "threads_per_worker": 2, "silence_logs": logging.CRITICAL}
    with (
        distributed.LocalCluster(**options, **places) as local,
        distributed.Client(local, set_as_default=False) as opened,
    ):
        yield opened


def all_three(dataset):
    return bigexpr.log_cpm(bigexpr.tmm(bigexpr.filter_genes(dataset)))


def assert_as_normalize(found, data):
    expected = bigexpr.normalize(data)
    assert found.log_cpm.chunks
    np.testing.assert_array_equal(found.kept, expected.genes["kept"])
    found = found.isel(gene=found.kept, sample=found.usable)
    np.testing.assert_array_equal(found.library_size, expected.factors["library_size"])
    np.testing.assert_array_equal(found.factor, expected.factors["factor"])
    np.testing.assert_array_equal(found.log_cpm.transpose("sample", ...), expected.to_dataframe())


def plain(store, **options):
    return xarray.open_zarr(store, consolidated=False, **options)


OPENINGS = {
    "ours": bigexpr.open,
    "plain": plain,
    "both ways": lambda store: plain(store).chunk(gene=77, sample=13),
    "whole genes": lambda store: plain(store).chunk(gene=50, sample=-1),
    "turned": lambda store: plain(store).chunk(gene=77, sample=13).transpose(),
    "unchunked": lambda store: plain(store, chunks=None),
    "bare": lambda store: xarray.Dataset(
        {"expression": (("gene", "sample"), plain(store).expression.values)}
    ),
}


@pytest.mark.parametrize("opening", OPENINGS)
def test_any_chunking_gives_normalizes_results(opening, store):
    dataset = OPENINGS[opening](store)
    found = all_three(dataset)
    assert_as_normalize(found, store)
    assert found[list(dataset)].identical(dataset)
    assert "kept" not in dataset


@pytest.mark.parametrize("persisted", [False, True])
def test_a_client_does_the_work(persisted, store, client):
    dataset = plain(store).chunk(gene=77, sample=13)
    with distributed.Client(client.scheduler.address) as own:
        with distributed.get_task_stream(own) as stream:
            found = all_three(dataset.persist() if persisted else dataset)
        assert any("on_block" in str(task["key"]) for task in stream.data)
        assert_as_normalize(found, store)


def test_tmm_alone_is_edgers_on_all_genes():
    counts = pd.read_csv(EDGER / "sparse-counts.csv.gz", index_col=0)
    dataset = xarray.Dataset({"expression": (("gene", "sample"), counts.to_numpy())}).chunk(50)
    expected = pd.read_csv(EDGER / "sparse-factors.csv")["factor"]
    np.testing.assert_allclose(bigexpr.tmm(dataset, unit="counts").factor, expected, atol=1e-12)
    np.testing.assert_allclose(bigexpr.log_cpm(dataset, unit="counts").factor, expected, atol=1e-12)


def test_an_empty_sample_keeps_its_place_and_has_no_factor():
    table = cohorts.counts().table.assign(s3=0)
    with pytest.warns(UserWarning, match="all zero: 's3'"):
        found = all_three(bigexpr.open(table))
    assert_as_normalize(found, table)
    assert found.factor.sel(sample="s3").isnull()
    assert found.log_cpm.sel(sample="s3").isnull().all()


def test_what_cannot_be_normalised_is_refused(store):
    dataset = bigexpr.open(store)
    with pytest.raises(InputError, match="nothing for"):
        bigexpr.filter_genes(dataset.assign_attrs(unit="normalized"))
    with pytest.raises(InputError, match="variable 'expression'"):
        bigexpr.tmm(dataset.rename(expression="counts"))
    with pytest.raises(InputError, match=r"bigexpr\.open"):
        bigexpr.tmm(store)


def every_pass(matrix):
    fit = fit_normalization(matrix.take_samples(np.arange(3, 40)))
    levels = normalized_matrix(fit.matrix, fit).take_genes(np.array([9, 2]))
    sums = np.concatenate(list(levels.map_gene_blocks(np.sum, 1, description="")))
    return fit.factors, levels.load().values, sums, *levels.map_blocks(np.max, description="")


def test_a_matrix_goes_to_a_worker_and_works_inside_a_task(store, client):
    lazy = open_store(store)
    matrices = [pickle.loads(pickle.dumps(lazy)), lazy.load()]
    expected = every_pass(lazy)[:3]
    with distributed.Client(client.scheduler.address), cluster.connect():
        on_workers = list(cluster.map_tasks(every_pass, matrices))
    for found in (*on_workers, *cluster.map_threads(every_pass, matrices)):
        for ours, theirs in zip(found, expected, strict=False):
            np.testing.assert_array_equal(ours, theirs)


def test_dask_schedules_every_pass_over_a_store(store, tmp_path, monkeypatch):
    read, by_dask = chunks.Chunks.fill, []

    def watched(*arguments):
        by_dask.append(dask.local.__file__ in [at.filename for at in traceback.extract_stack()])
        return read(*arguments)

    monkeypatch.setattr(chunks.Chunks, "fill", watched)
    every_pass(open_store(store))
    write_store(open_store(store), tmp_path / "copy")
    assert set(by_dask) == {True}


def test_an_opened_store_is_read_directly_until_its_values_change(store):
    dataset = bigexpr.open(store)
    unchanged = dataset.assign(other=1)["expression"].data
    assert isinstance(sources.source_of(unchanged), chunks.Chunks)

    values, edited = dataset["expression"].to_numpy(), dataset["expression"].data.copy()
    edited[:, 0] = 7
    for array, expected in [
        (edited, np.where(np.arange(values.shape[1]), values, 7)),
        (dataset["expression"].data[:, ::-1], values[:, ::-1]),
        (dataset["expression"].data.persist(), values),
    ]:
        source = sources.source_of(array)
        assert not isinstance(source, chunks.Chunks)
        np.testing.assert_array_equal(source.read(np.arange(values.shape[1])).T, expected)


def test_some_genes_of_a_normalised_store_need_only_their_own_chunks(store, monkeypatch):
    fit = fit_normalization(open_store(store))
    levels, keys, read = normalized_matrix(fit.matrix, fit), [], chunks.read_chunk
    expected = levels.load().values[[1, 0]]
    monkeypatch.setattr(chunks, "read_chunk", lambda at, key: keys.append(key) or read(at, key))
    np.testing.assert_array_equal(levels.take_genes(np.array([1, 0])).load().values, expected)
    assert {key.split("/")[2] for key in keys} == {"0"}


def test_large_results_do_not_pile_up():
    started = []

    def task(number):
        started.append(number)
        return np.empty(50_000_000, np.uint8)

    for done, _ in enumerate(cluster.map_dask(task, range(40))):
        assert len(started) - done <= 2 * cluster.resources().threads
