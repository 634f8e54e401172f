import http.client
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest

import bigexpr
from bigexpr import InputError, locations, outputs
from tests.remote.servers import serving

DENIED = b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"


def test_the_whole_job_runs_on_s3_as_on_disk_and_records_no_credentials(s3, cohort, run_bigexpr):
    s3.put(str(cohort.matrix.parent), "bucket/job/in", recursive=True)
    job = "s3://bucket/job"
    sheet = f"{job}/in/samples.tsv"
    done = run_bigexpr(
        "convert", f"{job}/in/matrix.tsv", f"{job}/store.zarr", "--samples", sheet, "--workers", 1
    )
    bigexpr.train(f"{job}/store.zarr", label="label", recipe="lasso", out=f"{job}/train")
    bigexpr.normalize(f"{job}/store.zarr", out=f"{job}/normalize", write_matrix=True)
    bigexpr.export(f"{job}/normalize/normalized.zarr", f"{job}/cpm.tsv")
    remote = bigexpr.predict(f"{job}/train/model.zip", f"{job}/store.zarr", out=f"{job}/predict")

    model = bigexpr.train(cohort.matrix, samples=cohort.sheet, label="label", recipe="lasso").model
    pd.testing.assert_frame_equal(remote.predictions, model.predict(cohort.matrix).predictions)
    assert s3.cat("bucket/job/cpm.tsv").startswith(b"gene\t")
    written = s3.cat(s3.find("bucket/job"))
    assert not any("unfinished" in key for key in written)
    for secret in (os.environ["AWS_SECRET_ACCESS_KEY"], os.environ["AWS_ACCESS_KEY_ID"]):
        assert secret not in done.stdout + done.stderr
        assert not any(secret.encode() in content for content in written.values())


def test_nothing_is_replaced(s3, cohort):
    s3.pipe_file("bucket/kept/notes.txt", b"mine")
    for target in ("s3://bucket/kept", "s3://bucket/kept/notes.txt"):
        with pytest.raises(InputError, match="already exists"):
            bigexpr.convert(cohort.matrix, target)
    with pytest.raises(InputError, match="--overwrite is refused"):
        bigexpr.convert(cohort.matrix, "s3://bucket/kept", overwrite=True)
    assert s3.find("bucket/kept") == ["bucket/kept/notes.txt"]
    outputs.check_free("s3://bucket/kep", overwrite=False)


def test_a_failed_run_leaves_nothing(s3):
    with suppress(ZeroDivisionError), outputs.staged_folder("s3://bucket/failed", False) as prefix:
        locations.write_bytes(f"{prefix}/deep/part", b"half")
        raise ZeroDivisionError
    assert s3.du("bucket/failed") == 0
    outputs.check_free("s3://bucket/failed", overwrite=False)


def test_a_run_killed_just_before_its_marker_does_not_open(s3, cohort):
    code = (
        "import os, sys, s3fs, bigexpr\n"
        "call = s3fs.S3FileSystem._call_s3\n"
        "def dying(self, method, *args, **kwargs):\n"
        "    if method == 'put_object' and kwargs['Key'] == 'killed.zarr/zarr.json':\n"
        "        os.kill(os.getpid(), 9)\n"
        "    return call(self, method, *args, **kwargs)\n"
        "s3fs.S3FileSystem._call_s3 = dying\n"
        "bigexpr.convert(sys.argv[1], 's3://bucket/killed.zarr')"
    )
    assert subprocess.run([sys.executable, "-c", code, cohort.matrix], check=False).returncode == -9
    assert any("/expression/c/" in key for key in s3.find("bucket/killed.zarr"))
    with pytest.raises(InputError):
        bigexpr.open("s3://bucket/killed.zarr")
    with pytest.raises(InputError, match="was killed there"):
        bigexpr.convert(cohort.matrix, "s3://bucket/killed.zarr")


def test_runs_aimed_at_one_prefix_never_mix(s3, monkeypatch):
    monkeypatch.setattr(outputs, "check_free", lambda *arguments: None)  # All started at once.

    def run(name):
        with outputs.staged_folder("s3://bucket/race", False) as prefix:
            locations.write_bytes(f"{prefix}/{name}", b"x")
        return f"bucket/race/{name}"

    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(run, name) for name in "abc"]
    assert s3.find("bucket/race") == [run.result() for run in runs if not run.exception()]
    assert sum(isinstance(run.exception(), InputError) for run in runs) == 2


def test_what_is_missing_is_named(s3, cohort):
    with pytest.raises(InputError, match=r"s3://bucket/absent\.tsv"):
        bigexpr.normalize("s3://bucket/absent.tsv")
    with pytest.raises(InputError, match="bucket 'absent'"):
        bigexpr.convert(cohort.matrix, "s3://absent/store.zarr")


@pytest.mark.parametrize("secret", ["wrong-secret", ""])
def test_bad_credentials_give_one_message(s3, cohort, run_bigexpr, tmp_path, secret):
    s3.put_file(str(cohort.matrix), "bucket/private.tsv")
    key = os.environ["AWS_ACCESS_KEY_ID"] if secret else ""
    env = os.environ | {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret}
    done = run_bigexpr("convert", "s3://bucket/private.tsv", tmp_path / "s.zarr", status=2, env=env)
    assert "credentials" in done.stderr
    assert "wrong-secret" not in done.stderr
    assert len(done.stderr.splitlines()) == 1


@contextmanager
def policy(monkeypatch, listing=None, writing=False):
    """Stand between bigexpr and the server, and refuse as Amazon does under a narrow policy.

    Objects may be read. Only the prefix `listing` may be listed, and nothing may be deleted.
    """
    server, forbidden = urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc, (403, DENIED, {})

    def answer(asked):
        url = urlsplit(asked.path)
        content = asked.rfile.read(int(asked.headers.get("Content-Length", 0)))
        is_object = "/" in url.path.strip("/")
        if is_object:
            allowed = asked.command in ("GET", "HEAD") or (writing and asked.command == "PUT")
        else:
            allowed = listing and parse_qs(url.query).get("prefix", [""])[0].startswith(listing)
        if not allowed:
            return forbidden
        with closing(http.client.HTTPConnection(server)) as connection:
            connection.request(asked.command, asked.path, content, dict(asked.headers))
            reply = connection.getresponse()
            missing = is_object and reply.status == 404
            headers = {name: text for name, text in reply.getheaders() if text != "chunked"}
            return forbidden if missing else (reply.status, reply.read(), headers)

    import s3fs

    with serving(answer) as address:
        monkeypatch.setenv("AWS_ENDPOINT_URL", address)
        s3fs.S3FileSystem.clear_instance_cache()
        try:
            yield
        finally:
            s3fs.S3FileSystem.clear_instance_cache()


def test_leave_to_get_objects_is_enough_to_read(s3, cohort, monkeypatch):
    s3.put_file(str(cohort.matrix), "bucket/public/m.tsv")
    bigexpr.convert(cohort.matrix, "s3://bucket/public/s.zarr")
    with policy(monkeypatch):
        for name in ("m.tsv", "s.zarr"):
            assert bigexpr.open(f"s3://bucket/public/{name}").equals(bigexpr.open(cohort.matrix))
        assert "400" in bigexpr.info("s3://bucket/public/s.zarr").summary()
        with pytest.raises(InputError, match="Cannot reach s3://bucket/public/absent"):
            bigexpr.open("s3://bucket/public/absent")


def test_leave_to_list_one_prefix_and_none_to_delete_is_enough_to_write(s3, cohort, monkeypatch):
    monkeypatch.setattr("bigexpr.inputs.ingestion.IN_MEMORY_BYTES", 0)
    chosen = bigexpr.open(cohort.matrix).isel(sample=slice(20))
    with policy(monkeypatch, listing="team/", writing=True):
        bigexpr.convert(cohort.matrix, "s3://bucket/team/s.zarr", keep=list(chosen.sample.values))
        bigexpr.normalize("s3://bucket/team/s.zarr", out="s3://bucket/team/out", write_matrix=True)
        bigexpr.export("s3://bucket/team/out/normalized.zarr", "s3://bucket/team/cpm.tsv")
        assert bigexpr.open("s3://bucket/team/s.zarr").equals(chosen)
        with pytest.raises(InputError, match="already exists"):
            bigexpr.normalize(cohort.matrix, out="s3://bucket/team/out")
        with pytest.raises(InputError, match="Cannot reach"):
            bigexpr.normalize(cohort.matrix, out="s3://bucket/others/out")
        assert bigexpr.open("s3://bucket/team/cpm.tsv", unit="log2-cpm").sizes["sample"] == 20
