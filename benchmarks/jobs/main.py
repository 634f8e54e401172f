"""The main job: `normalize`, `train` and `predict`, and how soon a command starts."""

import re

import pandas as pd

import bigexpr
from benchmarks.harness import Row, Timing

R_PIPELINE = "fread, edgeR, cv.glmnet"
FULL_SIZE = 19_109


def run(bench):
    yield from training(bench)
    if bench.full:
        yield from compendium(bench)
    yield from predicting(bench)


def training(bench):
    out = ["--out", bench.out("main"), "--overwrite"]
    for size in (100, 382, 2000, *[6000] * bench.full):
        files = bench.cohort(size)
        peer = bench.r("lasso_pipeline.R", files.matrix, files.sheet)
        if size == 2000:
            per_sample = float(re.search(r"normalize (\S+)", peer.output)[1]) / size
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

    for size in (2000, FULL_SIZE) if bench.full else (2000,):
        ours = bench.bigexpr("normalize", bench.store(size), *out)
        name = "rowQuantiles, edgeR (per sample at 2,000)"
        yield Row(f"`normalize`, store, {size:,} samples", ours, name, Timing(per_sample * size))


def compendium(bench):
    """R cannot train at this size in 20 GB, so there is no peer."""
    store, out = bench.store(FULL_SIZE), ["--out", bench.out("main"), "--overwrite"]
    for label, classes in (("label", "2 classes"), ("_primary_site", "30 tissues")):
        for recipe in ("auto", "lasso"):
            arguments = ["--label", label, "--recipe", recipe, *out]
            ours = bench.bigexpr("train", store, *arguments, repeats=1)
            yield Row(f"`train --recipe {recipe}`, store, {FULL_SIZE:,} samples, {classes}", ours)

    names = bigexpr.open(store)["sample"].to_series().drop_duplicates(keep=False)
    keep, text, sheet = (bench.out(name) for name in ("keep.txt", "kept.tsv", "kept-samples.tsv"))
    keep.write_text("\n".join(names.sample(382, random_state=bench.seed)))
    bench.bigexpr(
        "export", store, text, "--keep", keep, "--write-samples", sheet, "--overwrite", repeats=1
    )
    ours = bench.bigexpr("train", store, "--keep", keep, "--label", "label", *out)
    own = bench.bigexpr("train", text, "--samples", sheet, "--label", "label", *out)
    yield Row("`train`, 382 samples scattered through that store", ours, "their own text file", own)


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
