"""Drawings, documents and URLs as clients send them to the server."""

import gzip
import json

import pytest
from fastapi.testclient import TestClient
from PIL import Image
from server.clients import BEARER, TOKEN, found, refusal, search, with_id
from source_files import encoded, pdf, served, svg, zipped

from gridsearch_core.server import create_app

LOGO = svg('<rect width="100" height="100" fill="red"/>')


@pytest.fixture
def client(toy_index):
    index = toy_index({"red": Image.new("RGB", (96, 8), "red"), "other": encoded(1)})
    with TestClient(create_app(index, token=TOKEN, writable=True), "http://127.0.0.1", headers=BEARER) as client:
        yield client


@pytest.mark.parametrize(
    "logo",
    [LOGO, gzip.compress(LOGO), pdf(("/MediaBox[0 0 200 100]", "1 0 0 rg 0 0 100 100 re f"))],
    ids=["svg", "svgz", "pdf"],
)
def test_a_logo_is_a_query(client, logo):
    assert found(search(client, logo, box="0,0,100,100")) == ["red"]
    assert client.post("/api/upright", files={"image": logo}).headers["X-Picture-Width"] == "800"


def test_what_is_no_query_is_refused_with_its_cause(client):
    assert "damaged" in refusal(search(client, b"%PDF-1.7\n"))
    assert "damaged" in refusal(search(client, LOGO[:-9]))
    assert "not a picture" in refusal(search(client, zipped({"a.png": encoded(1)})))


def test_no_url_that_a_client_names_is_followed(client, tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(1))
    with served(tmp_path) as (address, asked):
        for url in (f"{address}/a.png", (tmp_path / "a.png").as_uri()):
            refused = [
                search(client, url.encode()),
                search(client, image=url),
                search(client, stored=json.dumps({"id": url})),
                search(client, encoded(1), config=url),
                client.get(with_id("preview", url)),
            ]
            assert all(response.is_client_error for response in refused)
            client.put(with_id("picture", url), files={"image": svg("", 'width="9" height="1"')}).raise_for_status()
            assert client.get(with_id("picture", url)).json()["size"] == [800, 89]
            assert client.get(with_id("preview", url)).is_success
    assert asked == []
