"""Real servers on loopback: SeaweedFS for S3, and a web server."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest

from bigexpr.datasets.simulated import write_simulated_cohort

KEY, SECRET = "dummy-key", "dummy-secret-not-to-be-seen"
SERVICES = ("master", "volume", "filer", "s3")


@pytest.fixture(scope="package")
def cohort(tmp_path_factory):
    return write_simulated_cohort(tmp_path_factory.mktemp("cohort"), 60, 400, signal=4)


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


@pytest.fixture(scope="package")
def s3_endpoint(tmp_path_factory):
    s3fs = pytest.importorskip("s3fs")
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is absent; install conda-forge's seaweedfs and put `weed` on PATH")
    folder = tmp_path_factory.mktemp("s3")
    user = {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user | {"actions": ["Admin"]}]}))
    names = [f"{service}.port{kind}" for service in SERVICES for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = ["weed", "-logdir=.", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-s3", "-s3.config=s3.json", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-master.peers=none"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=200", "-volume.max=50"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, **silent) as server:
        try:
            await_port(ports["s3.port"], server)
            with pytest.MonkeyPatch.context() as patch:
                use_only(endpoint, patch)
                s3fs.S3FileSystem().mkdir("bucket")
            yield endpoint
        finally:
            server.kill()
            s3fs.S3FileSystem.clear_instance_cache()


def await_port(port, server):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    pytest.fail("SeaweedFS did not start")


def use_only(endpoint, patch):
    """Leave the S3 client no real credentials to find, and nowhere else to go."""
    for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
        patch.delenv(name, raising=False)
    settings = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": "/dev/null",
        "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
        "no_proxy": "127.0.0.1",
    }
    for name, value in settings.items():
        patch.setenv(name, value)


@pytest.fixture
def s3(s3_endpoint, monkeypatch):
    """A client of the server, which has one `bucket`. bigexpr finds it by the environment."""
    import s3fs

    use_only(s3_endpoint, monkeypatch)
    return s3fs.S3FileSystem(use_listings_cache=False)
