"""Several studies, survival, measurements, covariates, `calibrate`, Datasets and pipelines."""

import bigexpr
from benchmarks.harness import Row
from benchmarks.studies import folders
from bigexpr.datasets.simulated import CohortFiles, write_simulated_cohort

SURVIVAL = ["--time", "time", "--event", "event"]


def run(bench):
    out = ["--out", bench.out("outcomes"), "--overwrite"]
    yield from studies(bench, out)
    for size in (150, 1500):
        yield from clinic(bench, size, out)
    yield from library(bench)


def studies(bench, out):
    """On public cohorts, where BIGEXPR_TEST_DATA has them."""
    if found := folders("tuberculosis"):
        data = [a for s in found for a in (s / "matrix.tsv.gz", "--samples", s / "samples.tsv")]
        ours = bench.bigexpr("train", *data, "--label", "label", *out)
        peer = bench.r("left_out.R", "label", 1, *found)
        yield Row(f"`train`, each of {len(found)} studies left out", ours, "ranks, cv.glmnet", peer)


def clinic(bench, size, out):
    folder = bench.folder / f"clinic-{size}-seed{bench.seed}"
    if not folder.exists():
        write_simulated_cohort(folder, size, 20_000, bench.seed, signal=3, clinical=True)
    files = CohortFiles.within(folder)
    data = [files.matrix, "--samples", files.sheet]
    for name, outcome in {
        "a measurement": ["--value", "purity"],
        "survival, `lasso`": [*SURVIVAL, "--recipe", "lasso"],
        "survival, `ridge`": [*SURVIVAL, "--recipe", "ridge"],
        "survival and covariates": [*SURVIVAL, "--covariates", "age,stage"],
        "survival": SURVIVAL,
    }.items():
        ours = bench.bigexpr("train", *data, *outcome, *out, repeats=2)
        yield Row(f"`train`, {name}, {size:,} samples of 20,000 genes", ours)
    model, moved = bench.out("outcomes") / "model.zip", ["--out", bench.out("moved"), "--overwrite"]
    ours = bench.bigexpr("calibrate", model, *data, *SURVIVAL, *moved, repeats=2)
    yield Row(f"`calibrate`, {size // 4:,} known samples", ours)


def library(bench):
    store = bench.store(2000)
    dataset = bigexpr.open(store)
    ours = bench.call(lambda: bigexpr.tmm(bigexpr.filter_genes(dataset)), repeats=2)
    peer = bench.call(lambda: bigexpr.normalize(store), repeats=2)
    yield Row("`filter_genes` and `tmm`, 2,000 samples", ours, "`bigexpr.normalize`", peer)
    X, y = dataset["expression"][:, :400].T.to_numpy(), dataset["label"][:400].to_numpy()
    for recipe in ("auto", "lasso"):
        ours = bench.call(lambda name=recipe: bigexpr.pipeline(name).fit(X, y), repeats=2)
        yield Row(f"`pipeline({recipe!r}).fit`, 400 samples", ours)
