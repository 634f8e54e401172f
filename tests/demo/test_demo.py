import shlex
import subprocess
import sys

import pandas as pd


def test_the_demo_runs_and_its_commands_can_be_repeated(tmp_path, run_bigexpr):
    folder = tmp_path / "démo folder"
    done = run_bigexpr("demo", "--out", folder)
    shown = done.stdout
    assert "Warning" not in done.stderr
    assert "SIMULATED" in shown
    commands = [shlex.split(line[2:]) for line in shown.splitlines() if line.startswith("$ ")]
    assert [command[1] for command in commands] == ["convert", "train", "predict", "compare"]

    calls = (folder / "calls" / "predictions.tsv").read_text()
    truth = pd.read_csv(folder / "new-sample" / "samples.tsv", sep="\t")["label"][0]
    assert calls.splitlines()[1].split("\t")[:2] == ["NEW-1", truth]
    assert pd.read_csv(folder / "comparison" / "ranking.tsv", sep="\t")["accuracy"][0] > 0.8
    run_bigexpr(*commands[2][1:], "--overwrite")
    assert (folder / "calls" / "predictions.tsv").read_text() == calls
    assert "already exists" in run_bigexpr("demo", "--out", folder, status=2).stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "bigexpr", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "normalize" in done.stdout
    assert "click" in done.stderr
    assert "numpy" not in done.stderr
