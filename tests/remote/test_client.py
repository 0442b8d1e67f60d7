"""What stands between a searcher and a shard: proxies, certificates and connections."""

import os
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
import toys

from gridsearch_core import InputError, ShardError, Shards


@pytest.fixture
def proxy():
    """Gives the URL of a loopback server that has one answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status, body = server.answer
            self.send_response(status)
            self.send_header("Location", f"https://127.0.0.1{self.path}")
            self.end_headers()
            self.wfile.write(body)

    def answering(*answer):
        server.answer = answer
        return f"http://127.0.0.1:{server.server_port}"

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield answering
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (502, b"<h1>Bad Gateway</h1>", "answered 502 Bad Gateway, which comes from a proxy"),
        (503, b"", "answered 503 Service Unavailable, which"),
        (504, b'{"message": "Endpoint request timed out"}', "answered 504 Gateway Timeout, which"),
        (413, b"\xff\xfe\xfd", "answered 413 .* Too Large, which"),
        (429, b'{"error": {"code": 429}}', "answered 429 Too Many Requests, which"),
        (401, b"[]", "answered 401 Unauthorized, which"),
        (524, b"error code: 524", "answered 524, which"),
        (308, b"", r"answered 308 Permanent Redirect: give the URL that it has moved to, https://127\.0\.0\.1/\.$"),
        (200, b"<html>Sign in</html>", "is not a gridsearch server"),
        (405, b"", "is not a gridsearch server"),
    ],
)
def test_a_foreign_status_is_reported_as_itself(proxy, status, body, cause):
    with pytest.raises(ShardError, match=f"The shard http://[0-9.:]+ {cause}"):
        Shards.open([proxy(status, body)])


@pytest.mark.parametrize(
    ("variable", "name", "cause"),
    [
        ("SSL_CERT_FILE", "gone", "No such file"),
        ("SSL_CERT_FILE", "notes.pem", "it holds no certificate"),
        ("SSL_CERT_DIR", "gone", "there is no such folder"),
    ],
)
def test_stale_certificates_are_named_and_matter_only_to_https(
    toy_index, serve, tmp_path, monkeypatch, variable, name, cause
):
    url = str(serve(toy_index({"a": toys.with_words(1)})).base_url)
    (tmp_path / "notes.pem").write_text("no certificate")
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv(variable, str(tmp_path / name))
    assert Shards.open([url], plugins=toys.PLUGINS).ids() == ["a"]
    with pytest.raises(InputError, match=re.escape(f"{variable}={tmp_path / name} ({cause}")):
        Shards.open([url, url.replace("http", "https")], plugins=toys.PLUGINS, partial=True)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system does not fork.")
def test_a_forked_child_does_not_share_its_parents_connections(toy_index, serve):
    from faults.harness import in_child

    url = serve(toy_index({"a": toys.with_words(1)})).base_url
    shards = Shards.open([str(url)], plugins=toys.PLUGINS)

    def search():
        found = [hit.id for hit in shards.search(toys.with_words(1))]
        return found, {link.laddr for link in psutil.Process().net_connections() if url.port in link.raddr[1:]}

    (before, parents), (found, childs), (after, _) = search(), in_child(search), search()
    assert before == found == after == ["a"]
    assert childs - parents
