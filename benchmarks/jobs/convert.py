"""convert, against only reading the file: with fread, or with ISA-L if it is gzipped."""

import shutil
import subprocess
import sys

import bigexpr
from benchmarks.harness import Row, measure

INFLATE = """
import sys
from isal import igzip
buffer = bytearray(2**21)
with igzip.open(sys.argv[1]) as file:
    while file.readinto(buffer):
        pass
"""


def gzipped(path):
    """A copy at gzip's default level, as downloads are."""
    packed = path.with_name(f"{path.name}.gz")
    if not packed.exists():
        partial = packed.with_suffix(".partial")
        with partial.open("wb") as file:
            subprocess.run([shutil.which("pigz") or "gzip", "-c", path], stdout=file, check=True)
        partial.rename(packed)
    return packed


def convert(bench, data, *options, repeats=None):
    """The fastest run, each into an empty place."""
    store, timings = bench.out("convert.zarr"), []
    for _ in range(repeats or bench.repeats):
        shutil.rmtree(store, ignore_errors=True)
        timings.append(bench.bigexpr("convert", data, store, *options, repeats=1))
    shutil.rmtree(store)
    return min(timings, key=lambda timing: timing.seconds)


def run(bench):
    for n_samples in (100, 2000, *[19_109] * bench.full):
        files, repeats = bench.cohort(n_samples), 2 if n_samples > 2000 else None
        sides, size = (
            ["--samples", files.sheet, "--genes", files.probemap],
            f"{n_samples:,} samples",
        )
        ours = convert(bench, files.matrix, *sides, repeats=repeats)
        fread = bench.r("fread.R", files.matrix, repeats=2)
        yield Row(f"`convert`, {size}", ours, "fread, reading only", fread)
        if n_samples <= 2000:
            options = {"samples": files.sheet, "genes": files.probemap, "overwrite": True}
            called = bench.call(
                lambda f=files, o=options: bigexpr.convert(f.matrix, bench.out("call.zarr"), **o)
            )
            yield Row(f"`bigexpr.convert`, {size}", called, "fread, reading only", fread)
        if n_samples > 100:
            packed = gzipped(files.matrix)
            ours = convert(bench, packed, *sides, repeats=repeats)
            inflating = measure(sys.executable, "-c", INFLATE, packed)
            yield Row(f"`convert`, {size}, gzipped", ours, "ISA-L, inflating only", inflating)
