"""`compare` on the ALL cohort beside the same workflows in R, as time for each repetition.

Ours is the whole process over 100 repetitions, report included. R's is its resampling loop alone,
over one repetition for each core, since 100 would take hours.
"""

import re
from dataclasses import replace

import bigexpr
from benchmarks.harness import Row
from bigexpr import cluster
from bigexpr.datasets.leukaemia import write_all
from bigexpr.recipes.grid import resolve_grid

REPS = 100
# Without a table of Entrez ids, this keeps as many probes as the study's filter: 3,937.
LOW_VARIANCE = 0.6865
ONE_OF_EACH = [
    f"{selection}+{learner}"
    for selection in ("anova", "anova+forest30", "anova+clusters30")
    for learner in ("svm-cost100-gamma0.01", "knn-k5-standardised", "rf-trees500-mtry5")
]


def in_r(bench, workflows):
    cores = cluster.resources().threads
    timing = bench.r("compare.R", LOW_VARIANCE, cores, cores, *workflows)
    seconds = float(re.search(r"^seconds (\S+)", timing.output, re.MULTILINE)[1])
    return "R, each workflow on its own", replace(timing, seconds=seconds / cores)


def each(timing):
    return replace(timing, seconds=timing.seconds / REPS)


def run(bench):
    matrix, sheet = write_all(bench.out("compare-all"), b_cell=True)
    out = ["--out", bench.out("compare"), "--overwrite"]
    data = [matrix, "--samples", sheet, "--label", "mol.biol", "--low-variance", LOW_VARIANCE]

    def command(grid):
        options = [word for entry in grid for word in ("--grid", entry)]
        return each(bench.bigexpr("compare", *data, *options, "--reps", REPS, *out, repeats=1))

    bench.bigexpr("compare", *data, "--grid=classic", "--grid=default", "--reps=1", *out, repeats=1)
    peer = in_r(bench, ONE_OF_EACH)
    yield Row("`compare`, ALL, 9 workflows, a repetition", command(ONE_OF_EACH), *peer)
    settings = {"samples": sheet, "grid": ONE_OF_EACH, "reps": REPS, "low_variance": LOW_VARIANCE}
    ours = bench.call(lambda: bigexpr.compare(matrix, "mol.biol", **settings), repeats=1)
    yield Row("`bigexpr.compare`, the same", each(ours), *peer)
    if not bench.full:
        return
    peer = in_r(bench, [workflow.name for workflow in resolve_grid("classic")])
    yield Row("`compare --grid classic`, ALL, a repetition", command(["classic"]), *peer)
    yield Row("`compare --grid default`, ALL, a repetition", command(["default"]))
    large = [bench.store(382), "--label", "label", "--grid", "classic", "--reps", 10, *out]
    ours = bench.bigexpr("compare", *large, repeats=1)
    yield Row("`compare --grid classic`, 382 RNA-seq samples, 10 repetitions", ours)
