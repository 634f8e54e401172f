"""`explore`, with its page and figures, beside the same analysis in R without them."""

import bigexpr
from benchmarks.harness import Row
from bigexpr.datasets.leukaemia import write_all

R_ANALYSIS = "fread, edgeR, Rtsne, randomForest"


def run(bench):
    out = ["--out", bench.out("explore"), "--overwrite"]
    cohorts = {"ALL": (*write_all(bench.out("explore-all"), b_cell=True), "mol.biol")}
    for size in (382, 2000) if bench.full else (382,):
        files = bench.cohort(size)
        cohorts[f"{size:,} samples"] = files.matrix, files.sheet, "label"
    for name, (matrix, sheet, label) in cohorts.items():
        peer = bench.r("explore.R", matrix, sheet, label)
        ours = bench.bigexpr("explore", matrix, "--samples", sheet, "--label", label, *out)
        yield Row(f"`explore`, text, {name}", ours, R_ANALYSIS, peer)
        ours = bench.call(
            lambda m=matrix, s=sheet, by=label: bigexpr.explore(m, by, samples=s).to_html(), 1
        )
        yield Row(f"`bigexpr.explore`, text, {name}", ours, R_ANALYSIS, peer)
    for size in (6000, 19_109) if bench.full else ():
        arguments = ["--label", "_primary_site", "--memory", "4GB", *out]
        ours = bench.bigexpr("explore", bench.store(size), *arguments, repeats=1)
        yield Row(f"`explore`, store, {size:,} samples, 30 tissues", ours)
