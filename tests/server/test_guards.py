import socket
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from detection.collages import toy_detector
from fastapi import FastAPI
from server.clients import BEARER, TOKEN, found, png, refusal, search
from source_files import pdf, svg
from toys import with_words

from gridsearch_core import InputError
from gridsearch_core.server import Limits, create_app

QUERY = png(with_words(1, 2, 3))
FORM = {"Content-Type": "multipart/form-data; boundary=x"}
PART = b'--x\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'


def routes(client):
    paths = client.get("/openapi.json").json()["paths"]
    return [(method, path) for path, methods in paths.items() for method in methods]


def unfinished_post(client, *headers):
    """A connection that has sent the head of a search, and no body."""
    connection = socket.create_connection((client.base_url.host, client.base_url.port), timeout=30)
    lines = ["POST /api/search HTTP/1.1", "Host: localhost", f"Content-Type: {FORM['Content-Type']}", *headers, "", ""]
    connection.sendall("\r\n".join(lines).encode())
    return connection


def status_on(connection):
    with connection:
        return int(connection.recv(100).split()[1])


def test_every_route_refuses_a_foreign_host_or_origin(writer):
    for method, path in [*routes(writer), ("get", "/"), ("get", "/static/app.js"), ("get", "/openapi.json")]:
        assert "Host" in refusal(writer.request(method, path, headers={"Host": "foreign.test"}), 403)
        assert "Origin" in refusal(writer.request(method, path, headers={"Origin": "http://foreign.test"}), 403)


def test_which_names_are_its_own(serve, index):
    client = serve(index, hosts=["Search.test", "proxy.test:8443"])
    own = client.base_url.netloc.decode()
    for status, header, values in (
        (200, "Host", ["localhost", "LOCALHOST:1", "[::1]:80", "search.test", "proxy.test"]),
        (403, "Host", ["", "localhost.foreign.test", "localhost@foreign.test", "localhost:x", "192.0.2.1", "[::1"]),
        (200, "Origin", [f"http://{own}", "https://search.test", "https://proxy.test:8443"]),
        (403, "Origin", ["null", "", "http://127.0.0.1:1", "https://search.test:1", f"ftp://{own}"]),
    ):
        for value in values:
            assert client.get("/api/health", headers={header: value}).status_code == status, value


def test_every_other_route_needs_the_token(serve, index):
    client = serve(index, token=TOKEN, writable=True)
    assert client.get("/api/health").json() == {"status": "ok"}
    for method, path in [*routes(client), ("get", "/later/route")]:
        if path not in ("/api/health", "/api/session"):
            assert "token" in refusal(client.request(method, path), 401)
    for wrong in (f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "Bearer", b"Bearer \xe9"):
        refusal(client.get("/api/info", headers={"Authorization": wrong}), 401)
    assert client.get("/api/info", headers=BEARER).json()["writable"]


def test_a_session_cookie_stands_for_the_token_without_holding_it(serve, index):
    client = serve(index, token=TOKEN)
    refusal(client.post("/api/session", json={"token": "wrong"}), 401)
    refusal(client.post("/api/session", json={"token": "x" * 9000}), 413)
    cookie = client.post("/api/session", json={"token": TOKEN}).headers["Set-Cookie"]
    assert TOKEN not in cookie and "HttpOnly" in cookie and "SameSite=strict" in cookie
    assert client.get("/api/preview?id=a").status_code == 200
    (name,) = client.cookies
    refusal(client.get("/api/info", headers={"Cookie": f"{name}=guess"}), 401)


def test_the_guards_hold_when_it_is_mounted_in_another_application(serve, index):
    (outer := FastAPI()).mount("/visual", create_app(index, token=TOKEN))
    client = serve(app=outer)
    assert client.get("/visual/api/health").status_code == 200
    refusal(client.get("/visual/api/info"), 401)
    assert client.get("/visual/api/info", headers=BEARER).json()["pictures"] == 3


def test_it_is_read_only_and_loads_nothing_foreign_by_default(client, index):
    assert "read-only" in refusal(client.put("/api/picture?id=new", files={"image": QUERY}), 403)
    assert "read-only" in refusal(client.delete("/api/picture?id=a"), 403)
    assert index.ids() == ["a", "b", "c"]
    assert client.get("/api/info").headers["Content-Security-Policy"].startswith("default-src 'self';")


@pytest.mark.parametrize(
    "options",
    [{"writable": True}, {"token": ""}, {"token": "short"}, {"token": "é" * 20}, {"hosts": ["https://a.test"]}],
)
def test_unsafe_settings_are_refused(index, options):
    with pytest.raises(InputError, match=r"token|host"):
        create_app(index, **options)


def test_a_body_is_refused_before_it_has_all_arrived(serve, index):
    client, bearer = serve(index, token=TOKEN, upload_bytes=5000), f"Authorization: Bearer {TOKEN}"
    assert status_on(unfinished_post(client, "Content-Length: 5001")) == 401
    assert status_on(unfinished_post(client, "Content-Length: 5001", bearer)) == 413
    connection = unfinished_post(client, "Transfer-Encoding: chunked", bearer)
    for chunk in (PART, bytes(3000), bytes(3000)):
        connection.sendall(b"%x\r\n%s\r\n" % (len(chunk), chunk))
    assert status_on(connection) == 413
    chunks = iter([PART, QUERY, b"\r\n--x--\r\n"])
    assert found(client.post("/api/search", content=chunks, headers=FORM | BEARER)) == ["a", "b"]


def test_a_stalled_upload_loses_its_place(serve, index):
    client = serve(index, upload_seconds=0.05, running=1, waiting=0)
    assert status_on(unfinished_post(client, "Content-Length: 100")) == 408
    assert "needs a picture" in refusal(client.post("/api/search"))


def test_parts_and_pixels_are_limited(serve, index):
    client = serve(index, files=3, fields=2, field_bytes=2048, pixels=2 * 96 * 64)
    assert "files is 3" in refusal(search(client, *[QUERY] * 4))
    assert "fields is 2" in refusal(search(client, QUERY, box=[""] * 3))
    assert "2KB" in refusal(search(client, QUERY, where=" " * 3000))
    assert found(search(client, QUERY, QUERY))
    assert "18,432 pixels" in refusal(
        client.post("/api/search", files=[("image", QUERY), *[("negative", QUERY)] * 2]), 413
    )
    # Only its header is that of a large picture, so decoding it would give another error.
    header = b"IHDR" + struct.pack(">II", 12_000, 12_000) + QUERY[24:29]
    large = QUERY[:12] + header + struct.pack(">I", zlib.crc32(header)) + QUERY[33:]
    for route, files in (
        ("search", {"image": large}),
        ("upright", {"image": large}),
        ("compare", {"a": QUERY, "b": large}),
    ):
        assert "144,0" in refusal(client.post(f"/api/{route}", files=files), 413)


def test_a_full_queue_refuses_searches_but_not_thumbnails(serve, index, monkeypatch):
    release, real = threading.Event(), index.search
    monkeypatch.setattr(index, "search", lambda *given, **options: release.wait(60) and real(*given, **options))
    client = serve(index, running=1, waiting=2)
    with ThreadPoolExecutor(104) as pool:
        searches = [pool.submit(search, client, QUERY) for _ in range(4)]
        try:
            refused = next(as_completed(searches)).result()
            assert "busy" in refusal(refused, 503) and refused.headers["Retry-After"]
            answers = pool.map(client.get, ["/api/health", "/api/info", *["/api/preview?id=a"] * 100])
            assert {answer.status_code for answer in answers} == {200}
        finally:
            release.set()
    assert sorted(each.result().status_code for each in searches) == [200, 200, 200, 503]
    assert found(search(client, QUERY))


def test_a_drawing_counts_with_the_pixels_at_which_it_is_drawn(serve, index):
    drawing = svg('<rect width="50" height="50" fill="red"/>')  # 800 by 400
    client = serve(index, pixels=500_000)
    assert client.post("/api/upright", files={"image": drawing}).status_code == 200
    assert "at least 640,000 pixels" in refusal(search(client, *[drawing] * 5), 413)
    assert "pixels" in refusal(
        search(serve(index, pixels=10_000), pdf(("/MediaBox[0 0 99 99]", "9 9 20 20 re f"))), 413
    )


@pytest.mark.parametrize(
    ("route", "names", "data"),
    [
        ("batch", ["image", "image"], {}),
        ("overlay", ["a", "b"], {}),
        ("overlay", ["a"], {"stored_b": '{"id": "b"}'}),
        ("detect", ["image"], {}),
    ],
)
def test_every_route_that_takes_pictures_has_the_limits_of_a_search(serve, index, route, names, data):
    pixels, detector = 96 * 64 * (len(names) + len(data)), toy_detector({"fox": with_words(1)})
    for limits, status, cause in (
        (Limits(pixels=pixels - 1), 413, f"{pixels:,} pixels"),
        (Limits(upload_bytes=len(QUERY)), 413, "bytes"),
        (Limits(files=len(names) - 1), 400, "files"),
    ):
        client = serve(app=create_app(index, detector=detector, limits=limits))
        answer = client.post(f"/api/{route}", files=[(name, QUERY) for name in names], data=data)
        assert cause in refusal(answer, status)
