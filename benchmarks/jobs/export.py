"""`export`: whole commands beside R, and the function on a matrix in memory beside libraries."""

import importlib.util
from functools import partial

import numpy as np
import pandas as pd

import bigexpr
from benchmarks.harness import Row, Timing
from bigexpr.datasets.simulated import simulate_matrix


def run(bench):
    for n_samples, ending in ((382, "tsv"), (382, "tsv.gz"), (2000, "tsv")):
        yield from beside_fwrite(bench, n_samples, ending)
    yield from beside_libraries(bench)
    if bench.full:
        for ending, scale in (("tsv", "raw"), ("parquet", "log2-cpm"), ("h5ad", "log2-cpm")):
            file = bench.out(f"export.{ending}")
            arguments = bench.store(19_109), file, "--scale", scale, "--overwrite"
            timing = bench.bigexpr("export", *arguments, repeats=1)
            file.unlink()
            yield Row(f"export, 19,109 samples, {scale}, to {ending}", timing)


def beside_fwrite(bench, n_samples, ending):
    """Each starts from its own fastest file: a store, and an uncompressed RDS."""
    text = bench.cohort(n_samples).matrix
    saved = text.with_suffix(".rds")
    if not saved.exists():
        bench.r("export.R", text, saved)
    ours, theirs = bench.out(f"export.{ending}"), bench.out(f"fwrite.{ending}")
    peer = bench.r("export.R", saved, theirs, repeats=2)
    command = bench.bigexpr("export", bench.store(n_samples), ours, "--overwrite")
    size = f"{n_samples:,} samples to {ending}"
    yield Row(f"export, {size}", command, "readRDS, fwrite", peer)
    matrix = simulate_matrix(n_samples, seed=bench.seed)
    call = bench.call(partial(bigexpr.export, matrix, ours, overwrite=True))
    yield Row(f"bigexpr.export, in memory, {size}", call, "fwrite", Timing(float(peer.output)))
    ours.unlink()
    theirs.unlink()


def beside_libraries(bench):
    matrix = simulate_matrix(382, seed=bench.seed, n_repeated=0)
    small = matrix.take_genes(np.arange(10_000)).take_samples(np.arange(50))
    jobs = [("parquet", matrix, "pyarrow", lambda table, file: table.to_parquet(file))]
    jobs += [("xlsx", small, "pandas", lambda table, file: table.to_excel(file))]
    if importlib.util.find_spec("anndata"):
        jobs += [("h5ad", matrix, "anndata", write_h5ad)]
    if importlib.util.find_spec("polars"):
        jobs += [("csv", matrix, "polars", partial(write_with_polars, "write_csv"))]
        jobs += [("parquet", matrix, "polars", partial(write_with_polars, "write_parquet"))]
    for ending, data, peer_name, write in jobs:
        ours, theirs = bench.out(f"export.{ending}"), bench.out(f"peer.{ending}")
        table = pd.DataFrame(data.values, data.genes.index, data.samples.index, copy=False)
        yield Row(
            f"bigexpr.export, in memory, {data.n_genes:,} × {data.n_samples} to {ending}",
            bench.call(partial(bigexpr.export, data, ours, overwrite=True)),
            peer_name,
            bench.call(partial(write, table, theirs), repeats=1),
        )


def write_h5ad(table, file):
    import anndata

    anndata.AnnData(table.T).write_h5ad(file)


def write_with_polars(method, table, file):
    import polars

    getattr(polars.from_pandas(table, include_index=True), method)(file)
