import subprocess
import sys
import time

import bigexpr

WORKFLOW = "anova+clusters10x20+rf-trees500-mtry3"


def test_a_killed_comparison_resumes_on_object_storage(s3, cohort, run_bigexpr):
    arguments = ["compare", cohort.matrix, "--samples", cohort.sheet, "--label", "label"]
    arguments += ["--grid", WORKFLOW, "--reps", "60", "--out", "s3://bucket/compared"]
    with subprocess.Popen([sys.executable, "-m", "bigexpr", *arguments]) as process:
        while len(s3.glob("bucket/compared.unfinished/*")) < 2:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not s3.exists("bucket/compared/run.json")

    assert "Resuming" in run_bigexpr(*arguments).stderr
    assert not s3.find("bucket/compared.unfinished")
    whole = bigexpr.compare(cohort.matrix, "label", samples=cohort.sheet, grid=WORKFLOW, reps=60)
    assert bigexpr.rank("s3://bucket/compared").scores.equals(whole.scores)
