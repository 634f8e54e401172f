import re
import sys
import time

import psutil
import pytest

import bigexpr
from bigexpr.commands.compare.checkpoints import Checkpoints

SLOW, REPS = "anova+clusters10x20+rf-trees500-mtry3", 30


@pytest.fixture(scope="module")
def uninterrupted(arrays, tmp_path_factory):
    out = tmp_path_factory.mktemp("whole") / "out"
    bigexpr.compare(arrays[2][0], "kind", samples=arrays[1], grid=SLOW, reps=REPS, out=out)
    return {name: (out / name).read_text() for name in ("scores.tsv", "genes.tsv", "rules.tsv")}


def start(arrays, out, *more):
    """The command, once it has finished a few draws."""
    arguments = ["compare", *arrays[2], "--grid", SLOW, "--reps", REPS, "--out", out, *more]
    process = psutil.Popen([sys.executable, "-m", "bigexpr", *map(str, arguments)])
    while len(list(out.with_suffix(".unfinished").glob("*"))) < 4:
        assert process.poll() is None
        time.sleep(0.005)
    return process, arguments


def test_a_killed_run_resumes_and_ends_as_if_nothing_had_happened(
    arrays, uninterrupted, run_bigexpr, tmp_path
):
    process, arguments = start(arrays, tmp_path / "out")
    process.kill()
    process.wait()
    assert not (tmp_path / "out").exists()
    finished = sorted((tmp_path / "out.unfinished").iterdir())
    finished[0].write_bytes(finished[0].read_bytes()[:-50])
    finished[1].write_bytes(b"")

    resumed = int(re.search(r"Resuming: (\d+) of 30", run_bigexpr(*arguments).stderr)[1])
    assert 0 < resumed <= len(finished) - 2
    assert {name: (tmp_path / "out" / name).read_text() for name in uninterrupted} == uninterrupted
    assert not (tmp_path / "out.unfinished").exists()


def test_workers_give_the_same_even_if_one_is_killed(arrays, uninterrupted, tmp_path):
    process, _ = start(arrays, tmp_path / "out", "--workers", 2)
    max(process.children(recursive=True), key=lambda child: child.cpu_times().user).kill()
    assert process.wait() == 0
    assert {name: (tmp_path / "out" / name).read_text() for name in uninterrupted} == uninterrupted


@pytest.mark.parametrize("change", ["nothing", "reps", "value", "label", "seed", "grid"])
def test_only_draws_of_the_same_work_are_reused(arrays, tmp_path, change):
    data, sheet = arrays[0].copy(), arrays[1].copy()
    settings = {"grid": "anova+knn-k1-robust", "reps": 2, "low_variance": 0, "samples": sheet}
    out = tmp_path / "out"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Checkpoints, "remove", lambda self: None)
        bigexpr.compare(data, "kind", out=out, **settings)
    (tmp_path / "out.unfinished" / "notes.txt").write_text("not ours")
    data.iloc[5, 5] += 1e-9 * (change == "value")
    sheet.loc[0, "kind"] = "T" if change == "label" else "B/ALL"
    others = {"reps": {"reps": 3}, "seed": {"seed": 1}, "grid": {"grid": "anova+knn-k3-robust"}}
    result = bigexpr.compare(
        data, "kind", out=out, overwrite=True, **settings | others.get(change, {})
    )
    expected = "Resuming: 2 of" if change in ("nothing", "reps") else "Starting afresh"
    assert any(note.startswith(expected) for note in result.run.journal.notes)
    assert [file.name for file in (tmp_path / "out.unfinished").iterdir()] == ["notes.txt"]
