import os
import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest
import toys
from server.clients import BEARER, RED, TOKEN, found, png, refusal, search

from gridsearch_core import Stored
from gridsearch_core.cli import main
from gridsearch_core.server.serve import warm_up


@pytest.fixture
def failure(index, capsys, monkeypatch):
    """Runs the command, which must fail, and returns its one line."""
    monkeypatch.delenv("GRIDSEARCH_TOKEN", raising=False)
    monkeypatch.setattr("gridsearch_core.server.serve.run", lambda *_: pytest.fail("It started."))

    def run(*options):
        with pytest.raises(SystemExit) as stop:
            main(["serve", "--index", str(index.path), "--plugin", toys.__file__, "--port", "0", *map(str, options)])
        (line,) = capsys.readouterr().err.splitlines()
        assert stop.value.code == 1
        return line

    return run


def test_it_serves_what_another_process_adds_and_stops_quietly(index, tmp_path):
    (token := tmp_path / "token").write_text(f"{TOKEN}\n")
    command = [sys.executable, "-m", "gridsearch_core.cli", "serve", "--index", index.path, "--port", "0"]
    command += ["--plugin", toys.__file__, "--token-file", token, "--allow-host", "search.test"]
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=buffered) as server:
        try:
            line = server.stdout.readline()
            url = re.search(r"3 pictures at (http://127\.0\.0\.1:\d+/) \(read-only, with a token\)", line)[1]
            with httpx.Client(base_url=url, headers={"Host": "search.test"}, timeout=60, trust_env=False) as client:
                refusal(client.get("/api/info"), 401)
                client.headers.update(BEARER)
                assert found(search(client, png(toys.with_words(7)))) == []
                index.add_image("later", toys.with_words(7))
                assert found(search(client, png(toys.with_words(7)))) == ["later"]
            server.send_signal(signal.SIGINT)
            assert (server.communicate(timeout=60)[0], server.returncode) == ("", 130)
        finally:
            server.kill()


def test_what_stops_it_from_starting_is_one_sentence(failure, monkeypatch, tmp_path):
    assert "absent.idx" in failure("--index", tmp_path / "absent.idx")
    assert "absent.txt" in failure("--token-file", tmp_path / "absent.txt")
    assert "GRIDSEARCH_TOKEN" in failure("--writable")
    assert "GRIDSEARCH_TOKEN" in failure("--host", "0.0.0.0")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert f"port {taken.getsockname()[1]}: address already in use" in failure("--port", taken.getsockname()[1])
    monkeypatch.setenv("GRIDSEARCH_TOKEN", "hunter2")
    assert "16" in (line := failure()) and "hunter2" not in line
    monkeypatch.setitem(sys.modules, "python_multipart", None)
    assert failure().endswith("pip install 'gridsearch-visual[server]'")


def test_warming_up_passes_over_a_picture_with_no_features(index, tmp_path, monkeypatch):
    (plain,) = toys.write_files(tmp_path, {"plain.png": toys.with_words()})
    index.add(plain)
    index.add_image("a", RED)
    searched, real = [], index.search
    monkeypatch.setattr(index, "search", lambda query, **options: searched.extend(query) or real(query, **options))
    warm_up(index)
    assert searched == [Stored(plain), Stored("a")]
