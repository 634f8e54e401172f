import gzip
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import bigexpr
from bigexpr import InputError

TOKEN = "token=not-to-be-seen"


@pytest.fixture(params=["with ranges", "without ranges"])
def site(request, cohort):
    files = {
        "/matrix.tsv": cohort.matrix.read_bytes(),
        "/matrix.tsv.gz": gzip.compress(cohort.matrix.read_bytes()),
        "/samples.tsv": cohort.sheet.read_bytes(),
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            status = 403 if query != TOKEN else 200 if path in files else 404
            body = files[path] if status == 200 else b""
            span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
            if status == 200 and span and request.param == "with ranges":
                status, body = 206, body[int(span[1]) : int(span[2]) + 1]
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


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
