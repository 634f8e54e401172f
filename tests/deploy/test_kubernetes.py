"""The manifests in deploy/, on the Kubernetes that KUBECONFIG names. It needs the Dask operator.

Opt in with BIGEXPR_TEST_IMAGE, an image of this checkout that the cluster can run. Where no storage
class gives ReadWriteMany, as on most one-node clusters, set BIGEXPR_TEST_HOST_PATH to a folder on
the node that user 1000 may write to. Everything happens in a new namespace, deleted at the end.
"""

import json
import os
import secrets
import subprocess
import time
from pathlib import Path

import pytest
import yaml

IMAGE = os.environ.get("BIGEXPR_TEST_IMAGE", "")
HOST_PATH = os.environ.get("BIGEXPR_TEST_HOST_PATH")
NAMESPACE = f"bigexpr-test-{secrets.token_hex(3)}"
SCHEDULER = "tcp://bigexpr-scheduler:8786"
DATA = f"/data/{NAMESPACE}"
KUBECTL = ["kubectl", "--namespace", NAMESPACE]
IN_CLIENT = [*KUBECTL, "exec", "client", "--"]

pytestmark = pytest.mark.skipif(not IMAGE, reason="opt in by setting BIGEXPR_TEST_IMAGE")

# Freezes one worker inside a task, and prints the name of its pod, which is then sure to be deleted
# in the middle of the work. In `train` that task is one of the lasso's checks of every gene.
AWAIT_BUSY_WORKER = f"""
import functools, os, sys, time, distributed

def freeze_if_first():
    try:
        os.symlink(os.uname().nodename, "{DATA}/victim")
    except FileExistsError:
        return
    time.sleep(600)

class FreezeInSecondTask(distributed.WorkerPlugin):
    def setup(self, worker):
        self.finished = 0
    def transition(self, key, start, finish, **details):
        self.finished += finish == "memory"
        if finish == "executing" and self.finished:
            freeze_if_first()

class FreezeInFit(distributed.WorkerPlugin):
    def setup(self, worker):
        from bigexpr.learners.path import in_chunks
        products = in_chunks._products
        @functools.wraps(products)
        def freezing(*arguments, **keywords):
            if "into" in keywords:  # not the first look, which comes before any step
                freeze_if_first()
            return products(*arguments, **keywords)
        in_chunks._products = freezing

with distributed.Client("{SCHEDULER}", timeout=300) as client:
    while len(client.run(os.getpid, on_error="ignore")) != 2:
        time.sleep(1)
    if os.path.lexists("{DATA}/victim"):
        os.unlink("{DATA}/victim")
    plugin = FreezeInFit() if sys.argv[1] == "train" else FreezeInSecondTask()
    client.register_plugin(plugin, name="freeze")
print("ready", flush=True)
deadline = time.monotonic() + 600
while not os.path.lexists("{DATA}/victim") and time.monotonic() < deadline:
    time.sleep(0.1)
print(os.readlink("{DATA}/victim"))
"""
SAME_FILES = """
import filecmp, pathlib, sys
one, other = map(pathlib.Path, sys.argv[1:3])
files = [f for pattern in sys.argv[3:] for f in one.glob(pattern) if f.is_file()]
assert files
for file in files:
    assert filecmp.cmp(file, other / file.relative_to(one), shallow=False), file
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def manifest(name):
    text = (Path(__file__).parents[2] / "deploy" / f"{name}.yaml").read_text()
    return yaml.safe_load(text.replace("localhost/bigexpr:dev", IMAGE))


def apply(resource):
    run(*KUBECTL, "apply", "--filename=-", input=json.dumps(resource))


def eventually(condition):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert time.monotonic() < deadline, run(*KUBECTL, "describe", "pods")
        time.sleep(2)
    return found


def host_volume(claim):
    claim["spec"] |= {"storageClassName": "", "volumeName": NAMESPACE}
    spec = {"capacity": claim["spec"]["resources"]["requests"], "hostPath": {"path": HOST_PATH}}
    spec["accessModes"] = claim["spec"]["accessModes"]
    kind = {"apiVersion": "v1", "kind": "PersistentVolume"}
    return kind | {"metadata": {"name": NAMESPACE}, "spec": spec}


@pytest.fixture(scope="module")
def namespace():
    """With the volume, the policy, and a pod named `client` that is like the job's but waits."""
    run("kubectl", "create", "namespace", NAMESPACE)
    try:
        claim, job = manifest("volume"), manifest("daskjob")
        if HOST_PATH:
            apply(host_volume(claim))
        apply(claim)
        apply(manifest("networkpolicy"))
        pod = job["spec"]["job"]["spec"] | {"terminationGracePeriodSeconds": 0}
        pod["containers"][0] |= {"command": ["python", "-c", "import signal; signal.pause()"]}
        pod["containers"][0]["args"] = []
        metadata = job["metadata"] | {"name": "client"}
        eventually(lambda: run(*KUBECTL, "get", "serviceaccounts", "--output=name"))
        apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod})
        run(*KUBECTL, "wait", "pod/client", "--for=condition=Ready", "--timeout=600s")
        simulate = f"write_simulated_cohort('{DATA}', 2400, 20_000, signal=2)"
        run(*IN_CLIENT, "python", "-c", f"from bigexpr.datasets.simulated import *; {simulate}")
        yield
    finally:
        run("kubectl", "delete", "namespace", NAMESPACE, "--wait=false")
        run("kubectl", "delete", "pv", NAMESPACE, "--ignore-not-found", "--wait=false")


def without_a_worker(*arguments):
    """Run a command on the cluster, and delete a worker's pod while it holds one of the tasks."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    watch = [*IN_CLIENT, "python", "-c", AWAIT_BUSY_WORKER, arguments[0]]
    with subprocess.Popen(watch, **pipes) as watcher:
        assert "ready\n" in watcher.stdout
        line = [*IN_CLIENT, "bigexpr", *arguments, "--scheduler", SCHEDULER]
        with subprocess.Popen(line, **pipes) as command:
            victim = watcher.stdout.read().strip()
            assert command.poll() is None, command.stdout.read() + victim
            run(*KUBECTL, "delete", "pod", victim, "--grace-period=1")
            said, _ = command.communicate(timeout=900)
    assert command.returncode == 0, said
    assert "Running on 2 workers" in said


@pytest.fixture
def dask_cluster(namespace):
    apply(manifest("daskcluster"))
    yield
    run(*KUBECTL, "delete", "daskcluster", "bigexpr", "--cascade=foreground")


def test_losing_a_worker_pod_changes_no_result(dask_cluster):
    store, labelled = f"{DATA}/local-convert", ["--label", "label", "--out"]
    files = [f"{DATA}/matrix.tsv", "--samples", f"{DATA}/samples.tsv"]
    # With so little memory, the lasso is fitted from the store's chunks.
    lasso = ["--recipe", "lasso", "--memory", "500MB"]
    subset = ["--where", "sample=????-[0-2]*", "--reps", "6"]
    commands = {
        "convert": (files, ["*/**/*"]),
        "train": ([store, *lasso, *labelled], ["*.tsv", "model.zip"]),
        "predict": ([f"{DATA}/cluster-train/model.zip", store, *labelled], ["*.tsv"]),
        "compare": ([store, *subset, *labelled], ["*.tsv"]),
    }
    for name, (arguments, compared) in commands.items():
        local, remote = f"{DATA}/local-{name}", f"{DATA}/cluster-{name}"
        run(*IN_CLIENT, "bigexpr", name, *arguments, local)
        without_a_worker(name, *arguments, remote)
        run(*IN_CLIENT, "python", "-c", SAME_FILES, local, remote, *compared)


@pytest.mark.parametrize(
    ("arguments", "outcome", "said"),
    [
        (None, "Successful", "Running on"),
        (["normalize", "/data/absent.tsv", "--out", "/data/absent"], "Failed", "absent.tsv"),
    ],
)
def test_a_job_leaves_no_pod_running(namespace, arguments, outcome, said):
    job = manifest("daskjob")
    container = job["spec"]["job"]["spec"]["containers"][0]
    container["args"] = arguments or [a.replace("/data", DATA) for a in container["args"]]
    apply(job)
    status = [*KUBECTL, "get", "daskjob", "bigexpr-job", "--output=jsonpath={.status.jobStatus}"]
    eventually(lambda: run(*status) in ("Successful", "Failed"))
    log = run(*KUBECTL, "logs", "bigexpr-job-runner")
    assert run(*status) == outcome, log
    assert said in log
    pods = [*KUBECTL, "get", "pods", "--selector=dask.org/cluster-name=bigexpr-job"]
    phases = [*pods, "--output=jsonpath={.items[*].status.phase}"]
    eventually(lambda: run(*phases) in ("Succeeded", "Failed"))
    run(*KUBECTL, "delete", "daskjob", "bigexpr-job", "--cascade=foreground")
