import io
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
from slow_plugin import slow_plugin
from toys import with_words


@pytest.fixture
def slow(tmp_path):
    slow = slow_plugin(tmp_path)
    yield slow
    slow.go.set()


@pytest.fixture
def client(serve, toy_index, slow):
    return serve(toy_index({"a": with_words(1, 2), "b": with_words(1)}, plugins=slow.plugins), running=1)


def request(client, **fields):
    file = io.BytesIO()
    Image.fromarray(with_words(1, 2)).save(file, "PNG")
    return client.build_request("POST", "api/search", data=fields, files={"image": ("q.png", file.getvalue())})


def search(client, **fields):
    answer = client.send(request(client, **fields)).json()
    return [hit["id"] for hit in answer["hits"]], answer.get("quick")


def test_an_answer_is_marked_as_quick_only_if_something_was_left_out(client):
    assert "patient" in client.get("api/info").json()["presets"]
    assert search(client, config="patient", quick=True) == (["a", "b"], True)
    assert search(client, config="patient") == (["b", "a"], None)
    assert search(client, quick=True) == (["a", "b"], None)


def test_a_slow_search_shows_its_progress_and_holds_up_no_quick_one(client, slow):
    def progress():
        return client.get("api/progress", params={"ticket": "mine"}).json()

    slow.go.clear()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(search, client, config="patient", ticket="mine")
        try:
            assert slow.entered.wait(30)
            assert progress() == {"done": 1, "total": 2}
            assert search(client, config="patient", quick=True) == (["a", "b"], True)
        finally:
            slow.go.set()
        assert running.result() == (["b", "a"], None)
    assert progress() == {"done": 0, "total": 0}


def test_a_slow_search_stops_when_its_client_leaves(client, slow):
    slow.go.clear()
    asked = request(client, config="patient")
    head = "".join(f"{name}: {value}\r\n" for name, value in asked.headers.items())
    with socket.create_connection((asked.url.host, asked.url.port)) as connection:
        connection.sendall(f"POST /api/search HTTP/1.1\r\n{head}\r\n".encode() + asked.read())
        assert slow.entered.wait(30)
    assert slow.left.wait(30)
