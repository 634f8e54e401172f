import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

from bigexpr import InputError, locations, outputs
from bigexpr.outputs import disk


def fill(folder, text):
    locations.write_bytes(f"{folder}/figures/a.svg", text.encode())
    record = {"versions": {"bigexpr": "0"}, "files": ["figures/a.svg"]}
    Path(folder, "run.json").write_text(json.dumps(record))


def write_folder(target, text, overwrite=False):
    with outputs.staged_folder(target, overwrite) as staging:
        fill(staging, text)


def write_file(target, text, overwrite=False):
    with outputs.staged_file(target, overwrite) as path:
        path.write_text(text)


def content(target):
    return (target / "figures/a.svg" if target.is_dir() else target).read_text()


@pytest.mark.parametrize("write", [write_folder, write_file])
@pytest.mark.parametrize("can_exchange", [True, False])
def test_only_overwrite_replaces_an_output(write, can_exchange, tmp_path, monkeypatch):
    if not can_exchange:
        monkeypatch.setattr(disk, "_exchange", lambda *paths: False)
    target = tmp_path / "new" / "out [1]"
    write(target, "first")
    with pytest.raises(InputError, match="--overwrite"):
        write(target, "second")
    assert content(target) == "first"
    write(target, "third", overwrite=True)
    assert content(target) == "third"
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize("name", ["notes.txt", "figures/mine.png"])
def test_overwrite_spares_a_folder_with_the_users_files(name, tmp_path):
    write_folder(tmp_path / "out", "first")
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        write_folder(tmp_path / "out", "second", overwrite=True)


def test_overwrite_spares_a_file_that_the_user_has_edited(tmp_path):
    write_file(tmp_path / "out", "first")
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="only what bigexpr wrote"):
        write_file(tmp_path / "out", "second", overwrite=True)
    assert content(tmp_path / "out") == "mine"


def test_places_that_cannot_be_written_are_refused_before_the_work(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    for target, why in [("../file/out", "not a folder"), (".", "working"), ("x" * 300, "long")]:
        with pytest.raises(InputError, match=why):
            outputs.check_free(target, overwrite=True)


@pytest.mark.parametrize("staged", [outputs.staged_folder, outputs.staged_file])
def test_of_runs_that_finish_together_exactly_one_wins(staged, tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "check_free", lambda *arguments: None)  # All started at once.
    together = Barrier(4)

    def run(text):
        with staged(tmp_path / "out", False) as path:
            fill(path, text) if staged is outputs.staged_folder else path.write_text(text)
            together.wait()
        return text

    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(run, text) for text in "abcd"]
    assert [run.result() for run in runs if not run.exception()] == [content(tmp_path / "out")]
    assert sum(isinstance(run.exception(), InputError) for run in runs) == 3
    assert len(list(tmp_path.iterdir())) == 1


def test_a_live_run_is_respected_and_a_killed_ones_leavings_are_cleared(tmp_path):
    code = (
        "import sys; from bigexpr import outputs\n"
        "with outputs.staged_folder(sys.argv[1], False): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path / "out"], **pipes) as rival:
        rival.stdout.readline()
        with pytest.raises(InputError, match="Another run"):
            write_folder(tmp_path / "out", "ours")
        rival.kill()
        rival.wait()
    assert [path.name[:13] for path in tmp_path.iterdir()] == [".out.partial-"]
    write_folder(tmp_path / "out", "ours")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_an_output_is_restored_after_a_kill_between_the_two_renames(tmp_path):
    write_folder(tmp_path / "out", "first")
    code = (
        "import os, sys; from bigexpr import outputs\n"
        "outputs.disk._exchange = lambda *paths: False\n"
        "def die(event, args):\n"
        "    if event == 'os.rename' and not os.path.exists(sys.argv[1]): os._exit(9)\n"
        "sys.addaudithook(die)\n"
        "with outputs.staged_folder(sys.argv[1], True): pass"
    )
    assert (
        subprocess.run([sys.executable, "-c", code, tmp_path / "out"], check=False).returncode == 9
    )
    with pytest.raises(InputError, match="already exists"):
        outputs.check_free(tmp_path / "out", overwrite=False)
    assert content(tmp_path / "out") == "first"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:secret@host/a.tsv?token=secret", "https://host/a.tsv"),
        ("s3://key:sec/ret@bucket/a", "s3://bucket/a"),
        ("https://host:8443/a@b.tsv", "https://host:8443/a@b.tsv"),
        ("what?.tsv", "what?.tsv"),
    ],
)
def test_locations_are_shown_without_credentials(url, shown):
    assert locations.shown(url) == shown
    assert locations.without_credentials(f"no '{url}' here") == f"no '{shown}' here"
