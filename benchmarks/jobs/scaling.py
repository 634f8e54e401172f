"""How time and memory grow with samples and shrink with workers, and a million samples' graph."""

import pickle
import time

import numpy as np

import bigexpr
from benchmarks.harness import Row, Timing
from bigexpr import cluster
from bigexpr.store.chunks import Chunks, chunk_shape
from bigexpr.store.reduction import Reduction

N_GENES = 60_498


def run(bench):
    sizes = (2000, 6000, 19_109) if bench.full else (2000, 6000)
    for size in sizes:
        store = bench.store(size)
        for name, command in (("normalize", []), ("train", ["--label", "label"])):
            timing = timed(bench, name, store, *command)
            yield Row(f"`{name}`, {size:,} samples, threads", timing)
    yield from workers(bench, "normalize", sizes[-1])
    yield from workers(bench, "train", sizes[-1] if bench.full else sizes[0], "--label", "label")
    yield million_samples()


def timed(bench, *arguments):
    return bench.bigexpr(*arguments, "--out", bench.out("scaling"), "--overwrite", repeats=1)


def workers(bench, name, size, *options):
    store = bench.store(size)
    one, two = (timed(bench, name, store, *options, "--workers", n) for n in (1, 2))
    yield Row(f"`{name}`, {size:,} samples, `--workers 2`", two, "`--workers 1`", one)
    if name == "normalize":
        one, two = (on_started_workers(bench, store, n) for n in (1, 2))
        yield Row(f"`normalize`, {size:,} samples, two started workers", two, "one", one)


def on_started_workers(bench, store, n_workers):
    with cluster.connect(workers=n_workers):
        return bench.call(lambda: bigexpr.normalize(store), repeats=2)


def million_samples(n_samples=1_000_000):
    """Build the gene filter's graph, with stand-ins for its two kernels. No value is read."""
    chunks = Chunks(
        "absent.zarr", (N_GENES, n_samples), chunk_shape(N_GENES, n_samples, N_GENES), "f4"
    )
    start = time.perf_counter()
    graph = dict(Reduction(chunks, np.count_nonzero, np.add).graph().dask)
    seconds = time.perf_counter() - start
    size = f"{len(graph):,} tasks, {len(pickle.dumps(graph)) / 1e6:.1f} MB"
    return Row(f"building the filter's graph, {n_samples:,} samples: {size}", Timing(seconds))
