"""Stores that xarray has saved again, or changed in place."""

import numpy as np
import pandas as pd
import pytest
import xarray
import zarr

import bigexpr
from bigexpr import InputError
from bigexpr.inputs.loading import load_matrix
from bigexpr.store.chunks import Chunks
from bigexpr.store.reading import open_store

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")
SIZE = 24  # Square, so that nothing but the names of the axes shows a transposition.
COUNTS = pd.DataFrame(np.random.default_rng(0).poisson(40, (SIZE, SIZE)))
COUNTS = COUNTS.add_prefix("s").add_prefix("g", axis=0)


@pytest.fixture
def store(tmp_path):
    sheet = pd.DataFrame({"sample": COUNTS.columns, "label": "a", "dose/day": "1"})
    bigexpr.convert(COUNTS, tmp_path / "s.zarr", samples=sheet, unit="counts", transpose=False)
    return tmp_path / "s.zarr"


def plain(store):
    return xarray.open_zarr(store, consolidated=False)


def renamed(dataset):
    return dataset.assign_coords(sample=np.array([f"t{n}" for n in range(SIZE)], object))


def encoded(dataset, **encoding):
    dataset.expression.encoding.update(encoding)
    return dataset


def assert_as_xarray(store):
    matrix, expected = load_matrix(store), plain(store).transpose("gene", "sample")
    np.testing.assert_array_equal(matrix.load().values, expected.expression)
    some = matrix.take_genes(np.array([5, 1, 5])).take_samples(np.array([2, 0]))
    np.testing.assert_array_equal(some.load().values, expected.expression[[5, 1, 5], [2, 0]])
    assert list(matrix.genes.index) == list(expected.gene.values)
    assert list(matrix.samples.index) == list(expected.sample.values)
    assert list(matrix.samples["label"]) == [str(cell) for cell in expected.label.values]
    return matrix


CHANGES = {
    "as it is": lambda d: d,
    "subset": lambda d: d.isel(sample=[7, 3, 4], gene=slice(2, None)),
    "joined": lambda d: xarray.concat([d, renamed(d)], "sample").drop_encoding().load(),
    "rechunked": lambda d: d.drop_encoding().chunk(gene=5, sample=7),
    "transposed": lambda d: d.transpose("sample", "gene"),
    "a column of numbers": lambda d: d.assign_coords(label=("sample", np.arange(SIZE))),
    "scaled": lambda d: encoded(d, scale_factor=0.5),
    "packed": lambda d: encoded(d, scale_factor=0.5, dtype="int16", _FillValue=-1, fill_value=-1),
    "big-endian": lambda d: encoded(d, serializer=zarr.codecs.BytesCodec(endian="big")),
    "whole numbers": lambda d: d.assign(expression=d.expression.astype(int).drop_encoding()),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_store_saved_again_has_xarrays_values_and_our_column_names(change, store, tmp_path):
    CHANGES[change](plain(store)).to_zarr(tmp_path / "again")
    matrix = assert_as_xarray(tmp_path / "again")
    assert list(matrix.samples) == ["label", "dose/day"]
    assert bigexpr.info(tmp_path / "again").facts["n_samples"] == matrix.n_samples
    assert len(bigexpr.normalize(tmp_path / "again").factors) == matrix.n_samples


def test_appended_samples_are_there(store):
    renamed(plain(store)).load().to_zarr(store, append_dim="sample", consolidated=False)
    assert assert_as_xarray(store).n_samples == 2 * SIZE


def test_an_added_column_is_there_and_the_values_keep_their_fast_reader(store):
    zarr.open_group(store).create_array("age", data=np.arange(SIZE), dimension_names=["sample"])
    assert list(assert_as_xarray(store).samples["age"]) == [str(n) for n in range(SIZE)]
    assert isinstance(open_store(store).values, Chunks)


def test_a_store_whose_attributes_were_lost_takes_a_unit(store, tmp_path):
    plain(store).drop_attrs().drop_vars("dose_day").to_zarr(tmp_path / "again")
    with pytest.raises(InputError, match="Pass --unit"):
        bigexpr.open(tmp_path / "again")
    dataset = bigexpr.open(tmp_path / "again", unit="counts")
    assert (dataset.unit, set(dataset.coords)) == ("counts", {"gene", "sample", "label"})


def test_a_unit_that_outlived_a_logarithm_is_refused(store, tmp_path):
    dataset = plain(store)
    dataset.assign(expression=np.log2(dataset.expression + 1)).to_zarr(tmp_path / "again")
    with pytest.raises(InputError, match="counts"):
        bigexpr.open(tmp_path / "again")


def test_what_cannot_be_read_is_refused_for_its_cause(store, tmp_path):
    plain(store).drop_encoding().to_zarr(tmp_path / "old", zarr_format=2)
    with pytest.raises(InputError, match="zarr_format=3"):
        bigexpr.open(tmp_path / "old")
    plain(store).rename(sample="patient").to_zarr(tmp_path / "renamed")
    with pytest.raises(InputError, match=r"renamed needs .* 'gene' and 'sample'"):
        bigexpr.open(tmp_path / "renamed")
    plain(store).transpose().to_zarr(tmp_path / "harmed")
    (tmp_path / "harmed/expression/c/0/0").write_bytes(b"not a chunk")
    with pytest.raises(InputError, match="a chunk of expression is damaged"):
        bigexpr.normalize(tmp_path / "harmed")
