"""No output replaces what its run reads, however the input was named."""

import shutil

import pytest
import xarray

import bigexpr
from bigexpr import InputError
from bigexpr.datasets.simulated import write_simulated_cohort
from tests.faults.test_interruptions import snapshot


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Outputs of bigexpr's own, which --overwrite would therefore replace."""
    folder = tmp_path_factory.mktemp("made")
    files = write_simulated_cohort(folder, 30, 300, signal=4)
    bigexpr.convert(files.matrix, folder / "s.zarr", samples=files.sheet)
    bigexpr.normalize(folder / "s.zarr", out=folder / "out", write_matrix=True)
    bigexpr.export(folder / "s.zarr", folder / "book.xlsx", write_samples=folder / "sheet.tsv")
    bigexpr.export(folder / "s.zarr", folder / "new" / "all.tsv")
    shutil.copy(files.matrix, folder / "new" / "first.tsv")
    bigexpr.convert(files.matrix, folder / "stores" / "all.zarr")
    (folder / "link").symlink_to(folder / "out" / "normalized.zarr")
    return folder


def plain(store):
    return xarray.open_zarr(store, consolidated=False)


RUNS = {
    "a tab": lambda **o: bigexpr.export("book.xlsx#expression", "book.xlsx", **o),
    "a folder": lambda **o: bigexpr.export("new", "new/all.tsv", **o),
    "one of two": lambda **o: bigexpr.export(["new/first.tsv", "new/all.tsv"], "new/all.tsv", **o),
    "a glob": lambda **o: bigexpr.normalize("o*/normalized.zarr", out="out", **o),
    "a link": lambda **o: bigexpr.normalize("link", out="out", **o),
    "the store": lambda **o: bigexpr.normalize("s.zarr", out="s.zarr", **o),
    "a glob of stores": lambda **o: bigexpr.convert("stores/*.zarr", "stores/all.zarr", **o),
    "our Dataset": lambda **o: bigexpr.normalize(bigexpr.open("link"), out="out", **o),
    "xarray's Dataset": lambda **o: bigexpr.normalize(plain("link"), out="out", **o),
    "shared genes": lambda **o: bigexpr.train(
        "s.zarr", "label", shared_with="out/normalized.zarr", out="out", **o
    ),
    "a sheet": lambda **o: bigexpr.export(
        "matrix.tsv", "m.tsv", samples="sheet.tsv", write_samples="sheet.tsv", **o
    ),
    "saved later": lambda **o: bigexpr.normalize("link").save("out", **o),
}


@pytest.mark.parametrize("case", RUNS)
def test_an_output_never_replaces_an_input(case, made, monkeypatch):
    monkeypatch.chdir(made)
    before = snapshot(made)
    with pytest.raises(InputError, match="destroy the input"):
        RUNS[case](overwrite=True)
    assert snapshot(made) == before


def test_a_name_that_only_begins_alike_is_no_clash(made):
    bigexpr.normalize(made / "out" / "normalized.zarr", out=made / "ou")
    assert (made / "ou" / "factors.tsv").exists()
