import gzip
import itertools
import os
import re

import fsspec.asyn
import pandas as pd
import pytest

import bigexpr
from bigexpr import InputError, locations
from bigexpr.locations import web
from tests.remote.servers import serving

TOKEN = "token=not-to-be-seen"


def ranged(request, body, headers=None):
    span = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))
    part = body[int(span[1]) : int(span[2]) + 1] if span else body
    return 206 if span else 200, part, headers or {}


@pytest.fixture(autouse=True)
def quick_and_direct(monkeypatch):
    monkeypatch.setattr(locations, "_READ_AHEAD_BYTES", 20_000)
    monkeypatch.setattr(web, "_SECONDS_BEFORE_RETRIES", (0, 0, 0))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(params=["with ranges", "without ranges"])
def site(request, cohort):
    files = {
        "/matrix.tsv": cohort.matrix.read_bytes(),
        "/matrix.tsv.gz": gzip.compress(cohort.matrix.read_bytes()),
        "/samples.tsv": cohort.sheet.read_bytes(),
    }

    def answer(asked):
        path, _, query = asked.path.partition("?")
        if query != TOKEN or path not in files:
            return 403 if query != TOKEN else 404, b"", {}
        with_ranges = request.param == "with ranges"
        return ranged(asked, files[path]) if with_ranges else (200, files[path], {})

    with serving(answer) as address:
        yield address


@pytest.mark.parametrize("name", ["matrix.tsv", "matrix.tsv.gz"])
def test_a_signed_url_is_read_and_its_token_is_not_recorded(site, name, cohort, tmp_path):
    sheet = f"{site}/samples.tsv?{TOKEN}"
    result = bigexpr.normalize(f"{site}/{name}?{TOKEN}", samples=sheet, out=tmp_path / "out")
    pd.testing.assert_frame_equal(result.factors, bigexpr.normalize(cohort.matrix).factors)
    assert f"{site}/{name}" in (tmp_path / "out" / "run.json").read_text()
    assert not any(TOKEN in file.read_text() for file in (tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("path", "message"),
    [(f"absent.tsv?{TOKEN}", "does not exist"), ("matrix.tsv?token=wrong", "403")],
)
def test_a_refusal_is_explained_without_the_token(site, path, message):
    with pytest.raises(InputError, match=message) as refusal:
        bigexpr.normalize(f"{site}/{path}")
    assert "token" not in str(refusal.value)


def test_the_web_is_no_place_for_output(cohort):
    with pytest.raises(InputError, match="Cannot write"):
        bigexpr.normalize(cohort.matrix, out="https://127.0.0.1/out")


def assert_read(url, cohort):
    assert bigexpr.open(url).equals(bigexpr.open(cohort.matrix))


@pytest.mark.parametrize("page", [None, b"<html>Not found</html>", b'{"error": "not found"}'])
def test_a_server_that_answers_under_any_path_holds_no_store(page, cohort):
    content = cohort.matrix.read_bytes()

    def answer(asked):
        return ranged(asked, content if asked.path == "/m.tsv" else page or content)

    with serving(answer) as site:
        assert_read(f"{site}/m.tsv", cohort)


def test_a_store_is_read_from_the_web(cohort, tmp_path):
    bigexpr.convert(cohort.matrix, tmp_path / "s.zarr")

    def answer(asked):
        file = tmp_path / asked.path.lstrip("/")
        return ranged(asked, file.read_bytes()) if file.is_file() else (404, b"", {})

    with serving(answer) as site:
        assert_read(f"{site}/s.zarr", cohort)


def test_a_proxy_is_used(cohort, monkeypatch):
    def as_proxy(asked):
        assert asked.path.startswith(origin)
        return ranged(asked, cohort.matrix.read_bytes())

    with serving(lambda asked: (403, b"", {})) as origin, serving(as_proxy) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        assert_read(f"{origin}/m.tsv", cohort)


def test_a_server_that_compresses_ranges_is_read(cohort):
    def answer(asked):
        if "gzip" in asked.headers.get("Accept-Encoding", ""):
            packed = gzip.compress(cohort.matrix.read_bytes())
            return ranged(asked, packed, {"Content-Encoding": "gzip"})
        return ranged(asked, cohort.matrix.read_bytes())

    with serving(answer) as site:
        assert_read(f"{site}/m.tsv", cohort)


@pytest.mark.parametrize("fault", ["busy", "broken off"])
def test_a_passing_fault_is_outlasted(fault, cohort):
    requests = itertools.count()

    def answer(asked):
        status, body, _ = ranged(asked, cohort.matrix.read_bytes())
        if next(requests) % 2 or (fault == "broken off" and status != 206):
            return status, body, {}
        short = status, body[: len(body) // 2], {"Content-Length": len(body)}
        return (503, b"", {}) if fault == "busy" else short

    with serving(answer) as site:
        assert_read(f"{site}/m.tsv", cohort)


def test_a_lasting_fault_is_the_servers():
    with serving(lambda asked: (503, b"", {})) as site, pytest.raises(InputError) as refusal:
        bigexpr.open(f"{site}/m.tsv")
    assert "status 503. The server is failing" in str(refusal.value)


def test_a_download_may_take_any_time_but_may_not_stall():
    system, _ = locations.filesystem("http://127.0.0.1/m.tsv")
    limits = fsspec.asyn.sync(system.loop, system.set_session).timeout
    assert limits.total is None
    assert limits.sock_read
