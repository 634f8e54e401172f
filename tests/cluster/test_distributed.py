"""Real schedulers and worker processes, on loopback."""

import logging
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import dask
import distributed
import pandas as pd
import psutil
import pytest

import bigexpr
from bigexpr import InputError, cluster, journal
from bigexpr.datasets.simulated import simulate_matrix, write_simulated_cohort

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    files = write_simulated_cohort(tmp_path_factory.mktemp("cohort"), 400, 12_000, signal=3)
    bigexpr.convert(files.matrix, files.matrix.with_name("store.zarr"), samples=files.sheet)
    return files


@pytest.fixture(scope="module")
def scheduler():
    options = {"n_workers": 2, "threads_per_worker": 1, "silence_logs": logging.CRITICAL}
    with distributed.LocalCluster(**options, **LOOPBACK) as local:
        yield local.scheduler_address


def describe_task(number):
    return number, os.getpid(), cluster.resources().threads, cluster.resources().client


def test_a_local_cluster_listens_on_loopback_only_and_leaves_nothing_running():
    me = psutil.Process()

    def listening():
        sockets = [s for process in (me, *me.children(True)) for s in process.net_connections()]
        return {s.laddr for s in sockets if s.status == psutil.CONN_LISTEN}

    before, environment = listening(), set(os.environ)
    with cluster.connect(workers=1):
        found = list(cluster.map_tasks(describe_task, range(9)))
        assert {address.ip for address in listening() - before} == {"127.0.0.1"}
    worker = found[0][1]
    assert found == [(number, worker, 1, None) for number in range(9)]
    assert not psutil.pid_exists(worker)
    assert listening() == before
    assert "OPENBLAS_NUM_THREADS" not in set(os.environ) - environment


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 4, "memory": "1GB"}, "lower --workers"),
        ({"workers": 1, "scheduler": "tcp://127.0.0.1:1"}, "only one"),
        ({"scheduler": "nonsense://"}, "tcp://host:8786"),
    ],
)
def test_impossible_clusters_are_refused(options, message):
    with pytest.raises(InputError, match=message), cluster.connect(**options):
        pass


def test_a_scheduler_that_does_not_answer_gives_one_message(cohort, run_bigexpr, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        env = os.environ | {"DASK_SCHEDULER_ADDRESS": address}
        env["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "1s"
        done = run_bigexpr("convert", cohort.matrix, tmp_path / "s.zarr", status=2, env=env)
    assert done.stderr.startswith(f"Error: No Dask scheduler answers at {address}")
    assert len(done.stderr.splitlines()) == 1


def test_the_users_client_is_used_and_left_open(scheduler):
    with distributed.Client(scheduler) as client:
        with cluster.connect():
            assert next(cluster.map_tasks(describe_task, [0]))[1] in client.run(os.getpid).values()
        assert client.submit(abs, -1).result() == 1


def test_progress_is_shown_while_a_cluster_computes(scheduler):
    class Releasing(journal.Listener):
        @contextmanager
        def progress(self, description, total):
            yield lambda amount: gates[-1].set()

    def wait_at(name, after=None):
        return distributed.Event(name).wait(timeout=60 if name == "shown" else 1.2)

    with cluster.connect(scheduler) as where, journal.listening(Releasing()):
        gates = [distributed.Event("shown", where.client)]
        last = dask.delayed(wait_at)("shown", dask.delayed(wait_at)("never"))
        assert cluster.compute([last], "Waiting") == [True]


@contextmanager
def odd_worker(scheduler, setup):
    """A third worker, which runs `setup` first."""
    code = (
        f"import asyncio, sys, distributed\n{setup}\n"
        "async def serve():\n"
        f"    async with distributed.Worker(sys.argv[1], **{LOOPBACK}):\n"
        "        print(flush=True)\n"
        "        await asyncio.to_thread(sys.stdin.read)\n"
        "asyncio.run(serve())"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, scheduler], **pipes) as worker:
        worker.stdout.readline()
        yield


def test_a_worker_with_another_version_is_named(scheduler, tmp_path):
    (tmp_path / "bigexpr-0.0.1.dist-info").mkdir()
    (tmp_path / "bigexpr-0.0.1.dist-info/METADATA").write_text("Name: bigexpr\nVersion: 0.0.1\n")
    with (
        odd_worker(scheduler, f"sys.path.insert(0, {str(tmp_path)!r})"),
        pytest.raises(InputError, match=r"worker at tcp://\S+ has bigexpr 0\.0\.1"),
        cluster.connect(scheduler),
    ):
        pass


def test_a_path_that_a_worker_cannot_see_is_named(scheduler, cohort, tmp_path):
    # As if the folder were not mounted there: the worker finds every path under another root.
    setup = "from bigexpr import locations; locations.absolute = lambda path: f'/elsewhere{path}'"
    store = cohort.matrix.with_name("store.zarr")
    with odd_worker(scheduler, setup):
        with pytest.raises(InputError, match=f"cannot see {store}"):
            bigexpr.normalize(store, scheduler=scheduler)
        with pytest.raises(InputError, match="cannot see"):
            bigexpr.convert(cohort.matrix, tmp_path / "s.zarr", scheduler=scheduler)
    assert not list(tmp_path.iterdir())


class DieOnce(distributed.WorkerPlugin):
    """Kills the first worker to finish a task named like `task`, before it hands the result on."""

    def __init__(self, task, marker):
        self.task, self.marker = task, marker

    def transition(self, key, start, finish, **details):
        if start == "executing" and self.task in str(key):
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@contextmanager
def losing_a_worker(scheduler, task, folder):
    # A LocalCluster gives up on a worker that takes 15 s to restart, as on a busy machine.
    patience = dask.config.set({"distributed.deploy.lost-worker-timeout": "120s"})
    with patience, distributed.Client(scheduler) as client:
        client.wait_for_workers(2, timeout=120)
        client.register_plugin(DieOnce(task, folder / "killed"), name="die")
        yield
        client.wait_for_workers(2, timeout=120)
        client.unregister_worker_plugin("die")
    assert (folder / "killed").exists()


def test_a_worker_killed_during_convert_changes_nothing(scheduler, cohort, tmp_path):
    with losing_a_worker(scheduler, "write_rows", tmp_path):
        bigexpr.convert(cohort.matrix, tmp_path / "s.zarr", samples=cohort.sheet)
    assert bigexpr.open(tmp_path / "s.zarr").equals(
        bigexpr.open(cohort.matrix.with_name("store.zarr"))
    )


@pytest.mark.parametrize("task", ["fold", "on_block"], ids=["in the filter", "in TMM"])
def test_a_worker_killed_during_normalize_changes_nothing(task, scheduler, cohort, tmp_path):
    store = cohort.matrix.with_name("store.zarr")
    with losing_a_worker(scheduler, task, tmp_path):
        found = bigexpr.normalize(store)
    expected = bigexpr.normalize(store)
    pd.testing.assert_frame_equal(found.factors, expected.factors, check_exact=True)
    pd.testing.assert_frame_equal(found.genes, expected.genes)


def test_a_worker_killed_during_compare_changes_nothing(scheduler, tmp_path):
    data = simulate_matrix(40, 600, signal=3)
    grid = ["anova+knn-k3-standardised", "anova+forest30+svm-cost100-gamma0.01"]
    with losing_a_worker(scheduler, "try_split", tmp_path):
        found = bigexpr.compare(data, "label", grid=grid, reps=6)
    expected = bigexpr.compare(data, "label", grid=grid, reps=6)
    pd.testing.assert_frame_equal(found.scores, expected.scores, check_exact=True)


def test_a_task_that_kills_every_worker_gives_one_message():
    with (
        pytest.raises(InputError, match="kept dying"),
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        cluster.connect(workers=1),
    ):
        list(cluster.map_tasks(os._exit, [1]))


@pytest.mark.parametrize("how", ["tasks", "graph"])
def test_losing_the_last_worker_ends_the_run_with_one_message(how, monkeypatch):
    monkeypatch.setattr("bigexpr.cluster.clients._SECONDS_FOR_WORKERS", 1)
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "2s")
    options = {"n_workers": 1, "processes": False, "protocol": "tcp://"}

    def run(local):
        with cluster.connect(local.scheduler_address):
            local.scale(0)
            local.sync(local._correct_state)
            if how == "tasks":
                list(cluster.map_tasks(abs, range(9)))
            cluster.compute([dask.delayed(abs)(1)], "")

    with (
        distributed.LocalCluster(**options, **LOOPBACK, silence_logs=logging.CRITICAL) as local,
        pytest.raises(InputError, match="no workers for 2 s"),
    ):
        run(local)
