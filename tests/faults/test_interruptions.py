"""Real commands, stopped at the moment when they have written part of their output."""

import signal
import subprocess
import sys

import psutil
import pytest

import bigexpr
from bigexpr import InputError
from bigexpr.datasets.simulated import write_simulated_cohort

# Runs `bigexpr`, and does ACTION as it opens the first file of its unfinished output.
COMMAND = """
import os, resource, signal, sys
from bigexpr.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)  # Tests in the background ignore it.

def strike(event, arguments, struck=[]):
    if event == "open" and "/new" in str(arguments[0]) and ".partial-" in str(arguments[0]):
        if not struck:
            struck.append(True)
            ACTION

sys.addaudithook(strike)
main()
"""
FILL_DISK = "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"


@pytest.fixture(scope="module")
def matrix(tmp_path_factory):
    return write_simulated_cohort(tmp_path_factory.mktemp("cohort"), 40, 500).matrix


def struck(action, *arguments):
    command = [sys.executable, "-c", COMMAND.replace("ACTION", action), *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, start_new_session=True, timeout=120
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def earlier_output(command, matrix, folder):
    """Write an output, and return the arguments that would replace it."""
    target = folder / command.partition(" ")[2]
    if command.startswith("normalize"):
        bigexpr.normalize(matrix, out=target)
        return "normalize", matrix, "--out", target, "--overwrite", "--write-matrix"
    name = command.partition(" ")[0]
    getattr(bigexpr, name)(matrix, target)
    return name, matrix, target, "--overwrite"


@pytest.mark.parametrize(
    ("command", "action", "status", "message"),
    [
        ("convert s.zarr", "os.killpg(0, 2)", 130, "Stopped by SIGINT"),
        ("normalize out", "os.killpg(0, 15)", 143, "Stopped by SIGTERM"),
        ("convert s.zarr", FILL_DISK, 2, "Free some space"),
        ("normalize out", FILL_DISK, 2, "Free some space"),
        ("export m.tsv", FILL_DISK, 2, "Free some space"),
        ("export m.h5ad", FILL_DISK, 2, "Free some space"),
        ("export m.xlsx", FILL_DISK, 2, "Free some space"),
    ],
)
def test_what_was_there_is_unharmed_and_nothing_is_left(
    command, action, status, message, matrix, tmp_path
):
    arguments = earlier_output(command, matrix, tmp_path)
    before = snapshot(tmp_path)
    done = struck(action, *arguments)
    assert done.returncode == status, done.stderr
    assert message in done.stderr.splitlines()[-1]
    assert ".partial-" not in done.stderr
    assert snapshot(tmp_path) == before
    assert len(list(tmp_path.iterdir())) == 1


# Unlike a limit on a file's size, a full disk also refuses to fill a hole that a writer left.
FILLING_UP = """
import errno, io, os, pathlib, sys
import bigexpr
from bigexpr.datasets.simulated import simulate_matrix

class Filling(io.FileIO):
    def write(self, content):
        blocks = set(range(self.tell() // 4096, -(-(self.tell() + len(content)) // 4096)))
        if len(used | blocks) > room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        used.update(blocks)
        return super().write(content)

def opened(path, mode="r", *rest, plain=pathlib.Path.open, **more):
    if path.name != "new":
        return plain(path, mode, *rest, **more)
    return io.BufferedRandom(Filling(path, "w+"))

pathlib.Path.open = opened
data = simulate_matrix(40, int(sys.argv[1]))
for room in map(int, sys.argv[3:]):
    used = set()
    try:
        bigexpr.export(data, sys.argv[2])
    except bigexpr.InputError as error:
        print(error)
"""


@pytest.mark.parametrize(
    ("name", "n_genes", "rooms"), [("m.h5ad", 60_498, (0, 250, 2500)), ("m.xlsx", 500, (0, 4, 9))]
)
def test_a_disk_may_fill_at_any_point_of_an_export(name, n_genes, rooms, tmp_path):
    command = [sys.executable, "-c", FILLING_UP, *map(str, (n_genes, tmp_path / name, *rooms))]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("Free some space") == len(rooms)
    assert not list(tmp_path.iterdir())


def test_kill_9_leaves_nothing_that_opens_and_the_next_run_clears_it(matrix, tmp_path):
    arguments = earlier_output("convert s.zarr", matrix, tmp_path)
    before = snapshot(tmp_path / "s.zarr")
    assert struck("os.killpg(0, 9)", *arguments).returncode == -signal.SIGKILL
    assert snapshot(tmp_path / "s.zarr") == before
    (unfinished,) = tmp_path.glob(".*/new")
    with pytest.raises(InputError):
        bigexpr.open(unfinished)
    bigexpr.convert(matrix, tmp_path / "s.zarr", overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["s.zarr"]


def test_ctrl_c_takes_a_local_cluster_with_it(matrix, tmp_path):
    listing = "import psutil; print(*[p.pid for p in psutil.Process().children(True)], flush=True)"
    arguments = "normalize", matrix, "--out", tmp_path / "out", "--workers", 1, "--quiet"
    done = struck(f"{listing}; os.killpg(0, 2)", *arguments)
    assert (done.returncode, done.stderr) == (130, "Stopped by SIGINT.\n")
    children = [int(pid) for pid in done.stdout.split()]
    assert children
    running = [p for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie"]
    assert not {process.pid for process in running} & set(children)
    assert not list(tmp_path.iterdir())


def test_an_output_never_replaces_the_model_that_the_run_reads(matrix, tmp_path):
    sheet = matrix.with_name("samples.tsv")
    bigexpr.train(matrix, samples=sheet, label="label", recipe="lasso", out=tmp_path / "out")
    with pytest.raises(InputError, match="destroy the input"):
        bigexpr.predict(tmp_path / "out/model.zip", matrix, out=tmp_path / "out", overwrite=True)
