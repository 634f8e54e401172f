"""Kernels in processes of their own, where nothing has been compiled or loaded yet."""

import os
import subprocess
import sys

import pytest

KERNEL = """
from bigexpr.compiled import kernel

@kernel
def double(values):
    return 2 * values[0]
"""
# One thread is held inside Numba's table of types for as long as the other takes to add to it.
TWO_THREADS = """
import threading, time
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from numba.core.typing.typeof import typeof_impl
from kernels import double

class Slow(type):
    def __subclasscheck__(cls, other):
        if not inside.is_set():
            inside.set()
            n_types, end = len(typeof_impl.registry), time.monotonic() + 3
            while len(typeof_impl.registry) == n_types and time.monotonic() < end:
                time.sleep(0.01)
        return False

class Rare(np.ndarray):
    pass

inside = threading.Event()
typeof_impl.register(Slow("Marker", (), {}), None.__eq__)
with ThreadPoolExecutor() as pool:
    first = pool.submit(double, np.ones(1).view(Rare))
    inside.wait()
    print(double(np.ones(1)) + first.result())
"""


def run(folder, code, **variables):
    (folder / "kernels.py").write_text(KERNEL)
    env = {name: value for name, value in os.environ.items() if "CACHE" not in name} | variables
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_two_threads_may_make_their_first_calls_together(tmp_path):
    assert run(tmp_path, TWO_THREADS) == "4.0"


@pytest.mark.parametrize("open_to_others", [False, True])
def test_kernels_run_where_neither_the_install_nor_home_is_writable(open_to_others, tmp_path):
    # A file where a folder should be stops even root.
    for blocked in ("__pycache__", "home"):
        (tmp_path / blocked).touch()
    if open_to_others:  # Numba unpickles what it finds there.
        (tmp_path / f"bigexpr-kernels-{os.getuid()}").mkdir()
        (tmp_path / f"bigexpr-kernels-{os.getuid()}").chmod(0o777)
    places = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    assert run(tmp_path, "from kernels import double; print(double((2,)))", **places) == "4"
    assert bool(list(tmp_path.rglob("*.nbi"))) != open_to_others
