"""100,000 samples from `convert` to `predict`, beside 19,109. It needs --full and 60 GB of disk."""

import shutil

from benchmarks.harness import Row

SIZE, FULL_SIZE = 100_000, 19_109


def run(bench):
    if not bench.full:
        return
    files, store = bench.cohort(SIZE), bench.out("largest.zarr")
    sides = ["--samples", files.sheet, "--genes", files.probemap, "--overwrite"]
    ours = bench.bigexpr("convert", str(files.matrix), store, *sides, repeats=1)
    shutil.rmtree(files.matrix.parent)
    yield Row(f"`convert`, {SIZE:,} samples", ours)

    def beside_smaller(name, *before, after=()):
        out = ["--out", bench.out(f"largest-{before[0]}"), "--overwrite"]
        smaller, ours = (
            bench.bigexpr(*before, data, *after, *out, repeats=1)
            for data in (bench.store(FULL_SIZE), store)
        )
        return Row(f"`{name}`, {SIZE:,} samples", ours, f"{FULL_SIZE:,} samples", smaller)

    yield beside_smaller("normalize", "normalize")
    yield beside_smaller("train", "train", after=["--label", "label"])
    yield beside_smaller("predict", "predict", bench.out("largest-train") / "model.zip")
    lasso = ["--label", "label", "--recipe", "lasso"]
    yield beside_smaller("train --recipe lasso", "train", after=lasso)
