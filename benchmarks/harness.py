"""Running a command for its time and memory, and the generated data that jobs share."""

import contextlib
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

PEERS = Path(__file__).parent / "peers"


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int | None = None
    output: str = ""


@dataclass(frozen=True)
class Row:
    job: str
    ours: Timing
    peer_name: str = ""
    peer: Timing | None = None


def cache(path):
    """Read a file or a store into the page cache."""
    buffer = bytearray(2**22)
    for each in path.rglob("*") if path.is_dir() else [path]:
        with contextlib.suppress(OSError), each.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def measure(*command, env=None):
    """Wall time of a whole process, and the peak summed resident size of it and its children."""
    for argument in command:
        if isinstance(argument, Path):
            cache(argument)
    peak = 0
    finished = threading.Event()

    def watch(process):
        nonlocal peak
        while not finished.wait(0.05):
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = psutil.Popen(
            list(map(str, command)), stdout=output, stderr=output, env=os.environ | (env or {})
        )
        threading.Thread(target=watch, args=(process,), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        finished.set()
        output.seek(0)
        if status:
            print(output.read(), file=sys.stderr)
            raise subprocess.CalledProcessError(status, command)
        # The system's own peak misses nothing, but a child starts with its parent's.
        if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
            peak = max(peak, usage.ru_maxrss * 1024)
        return Timing(seconds, peak, output.read())


@dataclass(frozen=True)
class Bench:
    """`folder` keeps generated data between runs; `full` adds the jobs at full Toil size."""

    folder: Path
    full: bool = False
    repeats: int = 3
    seed: int = 7

    def best(self, *command, repeats=None):
        """The fastest of several runs, so that compiled kernels are cached."""
        timings = [measure(*command) for _ in range(repeats or self.repeats)]
        return min(timings, key=lambda timing: timing.seconds)

    def bigexpr(self, *arguments, repeats=None):
        return self.best(sys.executable, "-m", "bigexpr", *arguments, repeats=repeats)

    def python(self, code, repeats=None):
        return self.best(sys.executable, "-c", code, repeats=repeats)

    def r(self, script, *arguments, repeats=1):
        return self.best("Rscript", PEERS / script, *arguments, repeats=repeats)

    def environment(self, name, version, *requirements):
        """The Python of a peer's own environment, which uv makes the first time."""
        folder = self.folder / f"env-{name}"
        python = folder / "bin" / "python"
        if not python.exists():
            subprocess.run(["uv", "venv", "-q", "--python", version, folder], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "-p", python, *requirements], check=True)
        return python

    def call(self, function, repeats=None):
        """The fastest of several calls in this process, after one that loads the kernels."""
        seconds = []
        for _ in range(1 + (repeats or self.repeats)):
            start = time.perf_counter()
            function()
            seconds.append(time.perf_counter() - start)
        return Timing(min(seconds[1:]))

    def out(self, name):
        """Where a job may write; pass --overwrite with it."""
        return self.folder / "out" / name

    def cohort(self, n_samples, n_genes=60_498):
        """The files of a simulated Toil-format cohort: `.matrix`, `.sheet`, `.probemap`."""
        from bigexpr.datasets.simulated import CohortFiles, write_simulated_cohort

        folder = self.folder / f"cohort-{n_genes}x{n_samples}-seed{self.seed}"
        if not folder.exists():
            partial = Path(tempfile.mkdtemp(dir=self.folder))
            write_simulated_cohort(partial, n_samples=n_samples, n_genes=n_genes, seed=self.seed)
            partial.rename(folder)
        return CohortFiles.within(folder)

    def store(self, n_samples, n_genes=60_498):
        """That cohort, converted."""
        files = self.cohort(n_samples, n_genes)
        store = files.matrix.with_name("store.zarr")
        if not store.exists():
            sides = ["--samples", files.sheet, "--genes", files.probemap]
            self.bigexpr("convert", files.matrix, store, *sides, repeats=1)
        return store
