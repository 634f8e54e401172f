import os
import subprocess
import sys

import dask.array as da
import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

import bigexpr
from bigexpr import InputError, cluster
from bigexpr.cluster import machine


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/job/step\n",
            "sys/fs/cgroup/job/step/cpu.max": "max 100000\n",
            "sys/fs/cgroup/job/step/memory.max": "max\n",
            "sys/fs/cgroup/job/cpu.max": "50000 100000\n",
            "sys/fs/cgroup/job/memory.max": "123456789\n",
        },
        {
            "proc/self/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n",
            "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "100000\n",
            "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "123456789\n",
        },
    ],
    ids=["version 2, limit on the parent", "version 1, inside a container"],
)
def test_a_containers_limits_are_found(files, tmp_path):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (machine.cores(tmp_path), machine.memory(tmp_path)) == (1, 123456789)


def test_a_system_without_cgroups_or_affinity_gets_the_whole_machine(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    assert machine.cores(tmp_path) == os.cpu_count()
    assert machine.memory(tmp_path) == psutil.virtual_memory().total


@pytest.mark.parametrize(
    ("size", "n_bytes"), [("4GB", 4e9), ("1.5 g", 1.5e9), ("512MiB", 2**29), (7000, 7000)]
)
def test_sizes(size, n_bytes):
    assert machine.parse_size(size) == n_bytes


@pytest.mark.parametrize("size", ["lots", "4", "", "0GB", "-1GB", "GB", -5])
def test_a_bad_size_is_refused(size):
    with pytest.raises(InputError, match=r"--memory.*4GB"), cluster.connect(memory=size):
        pass


def test_a_job_that_cannot_fit_is_refused_with_the_option():
    with cluster.connect(memory="550MB") as resources:
        assert resources.threads == 1
        cluster.require_memory(150_000_000, "This", "do less")
        with pytest.raises(InputError, match=r"700 MB.*550 MB.*Raise --memory, or do less"):
            cluster.require_memory(300_000_000, "This", "do less")


def test_large_tasks_run_fewer_at_once():
    with cluster.connect(memory="1GB") as resources:
        with cluster.threads_within(300_000_000, held=500_000_000):
            assert cluster.resources().threads == 1
        assert cluster.resources() == resources


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def inside(_):
    nested = sum(cluster.map_tasks(abs, [-1, -2]))
    return np.array([cluster.resources().threads, max(blas_threads(), default=1), nested])


@pytest.mark.parametrize("memory", [None, "100MB"], ids=["all threads", "one thread"])
def test_a_task_has_one_thread_and_the_caller_gets_its_own_back(memory):
    before = blas_threads(), cluster.resources()
    with cluster.connect(memory=memory):
        graph = da.zeros(6, chunks=3).map_blocks(inside, dtype=int, meta=np.empty(0))
        found = [*cluster.map_threads(inside, range(2)), *cluster.compute([graph], "")]
    assert np.concatenate(found).tolist() == [1, 1, 3] * 4
    assert (blas_threads(), cluster.resources()) == before


def test_few_tasks_run_ahead_and_a_failure_stops_the_rest():
    started = []

    def task(number):
        started.append(number)
        return 1 // (3 - number)

    with pytest.raises(ZeroDivisionError):
        list(cluster.map_threads(task, range(10_000)))
    assert len(started) <= 4 + 2 * cluster.resources().threads


def test_threads_import_no_dask():
    code = (
        "import sys; from bigexpr import cluster\n"
        "with cluster.connect(memory='2GB'): list(cluster.map_tasks(abs, [1]))\n"
        "assert 'dask' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("command", ["normalize", "open"])
def test_no_command_accepts_a_limit_that_its_process_alone_would_pass(command):
    with pytest.raises(InputError, match=r"needs about 400 MB, and --memory is 300 MB"):
        getattr(bigexpr, command)("never-read.tsv", memory="300MB")
