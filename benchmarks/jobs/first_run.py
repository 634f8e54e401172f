"""The first run after an install, which compiles the kernels that it needs, beside the second."""

import sys
import tempfile

from benchmarks.harness import Row, measure


def run(bench):
    files, out = bench.cohort(100), ["--out", bench.out("first"), "--overwrite"]
    train = ["train", files.matrix, "--samples", files.sheet, "--label", "label", *out]
    commands = {
        "`train`, 100 samples": train,
        "`train --recipe lasso`, 100 samples": [*train, "--recipe", "lasso"],
        "`demo`": ["demo", "--out", bench.out("demo"), "--overwrite"],
    }
    for name, arguments in commands.items():
        with tempfile.TemporaryDirectory() as empty:
            command = [sys.executable, "-m", "bigexpr", *arguments]
            first, second = (measure(*command, env={"NUMBA_CACHE_DIR": empty}) for _ in range(2))
        yield Row(f"{name}, first run", first, "its second run", second)
