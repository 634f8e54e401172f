"""The main job: `normalize`, `train` and `predict`, and how soon a command starts."""

import re

import pandas as pd

import bigexpr
from benchmarks.harness import Row, Timing

R_PIPELINE = "fread, edgeR, cv.glmnet"
FULL_SIZE = 19_109


def run(bench):
    yield from training(bench)
    yield from predicting(bench)


def training(bench):
    out = ["--out", bench.out("main"), "--overwrite"]
    for size in (100, 382, 2000):
        files = bench.cohort(size)
        peer = bench.r("lasso_pipeline.R", files.matrix, files.sheet)
        for recipe in ("lasso", "auto") + (("elastic-net", "ranks", "kesling2019") * (size == 382)):
            arguments = ["--samples", files.sheet, "--label", "label", "--recipe", recipe]
            ours = bench.bigexpr("train", files.matrix, *arguments, *out)
            yield Row(f"`train --recipe {recipe}`, text, {size:,} samples", ours, R_PIPELINE, peer)
        if size < 2000:
            ours = bench.call(lambda f=files: bigexpr.train(f.matrix, "label", samples=f.sheet))
            yield Row(f"`bigexpr.train`, text, {size:,} samples", ours, R_PIPELINE, peer)
        if size == 100:
            ours = bench.bigexpr("normalize", files.matrix, *out)
            whole = bench.r("lasso_pipeline.R", files.matrix)
            yield Row("`normalize`, text, 100 samples", ours, "fread, edgeR", whole)

    per_sample = float(re.search(r"normalize (\S+)", peer.output)[1]) / size
    for size in (2000, FULL_SIZE) if bench.full else (2000,):
        ours = bench.bigexpr("normalize", bench.store(size), *out)
        name = "rowQuantiles, edgeR (per sample at 2,000)"
        yield Row(f"`normalize`, store, {size:,} samples", ours, name, Timing(per_sample * size))


def predicting(bench):
    pandas = bench.python("import pandas", repeats=7)
    yield Row("`--help`", bench.bigexpr("--help", repeats=7), "import pandas", pandas)

    files, model, one = bench.cohort(382), bench.out("model"), bench.out("one.tsv")
    sides = {"samples": files.sheet, "genes": files.probemap}
    trained = bigexpr.train(files.matrix, "label", out=model, overwrite=True, **sides)
    sample = pd.read_csv(bench.cohort(100).matrix, sep="\t", usecols=[0, 1], index_col=0)
    sample.to_csv(one, sep="\t")
    out = ["--out", bench.out("calls"), "--overwrite"]
    ours = bench.bigexpr("predict", model / "model.zip", one, *out, repeats=7)
    yield Row("`predict`, one sample", ours, "import pandas", pandas)
    yield Row("`Model.predict`, one sample", bench.call(lambda: trained.model.predict(sample)))
    for size in (2000, FULL_SIZE) if bench.full else (2000,):
        ours = bench.bigexpr("predict", model / "model.zip", bench.store(size), *out)
        yield Row(f"`predict`, store, {size:,} samples", ours)
    yield Row("`info`, model", bench.bigexpr("info", model / "model.zip"), "import pandas", pandas)
    yield Row("`info`, store", bench.bigexpr("info", bench.store(2000)), "import pandas", pandas)
