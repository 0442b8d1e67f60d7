"""Uses each dependency through the installed command, in the current folder: smoke.py demo formats server ...

The steps after `demo` use its files.
"""

import base64
import io
import json
import re
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import cv2
import numpy as np
import typer.main
from PIL import Image

from gridsearch_core.cli import app, main

LOGO, INDEX = Path("gridsearch-demo/logos/volpek.png"), "gridsearch-demo/photos.idx"


def gridsearch(*arguments):
    """What the command prints. It runs in this process, which loads the kernels once."""
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)) as output:
        try:
            main(list(map(str, arguments)))
        except SystemExit as end:
            assert not end.code, f"gridsearch {arguments} ended with {end.code}"
    return output.buffer.getvalue().decode()


def matches(query, index):
    hits = json.loads(gridsearch("search", query, "--index", index, "--json"))["hits"]
    return [hit["id"] for hit in hits if hit["match"]]


def commands():
    for name in typer.main.get_command(app).commands:
        assert name in gridsearch("--help") and "Usage" in gridsearch(name, "--help")
    assert "broken" not in gridsearch("plugins")
    mistake = subprocess.run([Path(sys.executable).with_name("gridsearch"), "search"], capture_output=True, text=True)
    assert mistake.returncode == 2 and "Missing" in mistake.stderr and "Traceback" not in mistake.stderr, mistake


def demo():
    assert re.search("^Found in", gridsearch("demo"), re.M)
    gridsearch("verify", "--index", INDEX)


def formats():
    photo = Image.open(matches(LOGO, INDEX)[0]).convert("RGB")
    (folder := Path("formats")).mkdir()
    for suffix in ("pdf", "tif", "webp", "avif"):
        photo.save(folder / f"photo.{suffix}")
    film = cv2.VideoWriter(str(folder / "film.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 10, photo.size)
    for _ in range(10):
        film.write(np.asarray(photo)[..., ::-1].copy())
    film.release()
    gridsearch("backup", "--index", INDEX, "formats.idx")
    assert gridsearch("index", folder, "--index", "formats.idx").startswith("5 added")

    size = 'width="{}" height="{}"'.format(*Image.open(LOGO).size)
    picture = f'<image {size} href="data:image/png;base64,{base64.b64encode(LOGO.read_bytes()).decode()}"/>'
    Path("logo.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{picture}</svg>')
    found = matches("logo.svg", "formats.idx")
    assert all(any(file.name in hit for hit in found) for file in folder.iterdir()), found
    gridsearch("search", LOGO, "--index", "formats.idx", "--html", "report.html")


def server():
    import httpx

    command = [Path(sys.executable).with_name("gridsearch"), "serve", "--index", INDEX, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://[\d.:]+", process.stdout.readline())[0]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                for route in ("/", "/openapi.json", "/api/info", "/api/pictures"):
                    client.get(route).raise_for_status()
                answer = client.post("/api/search", files={"image": LOGO.read_bytes()}).raise_for_status().json()
            assert [hit["id"] for hit in answer["hits"] if hit["match"]] == matches(LOGO, url) == matches(LOGO, INDEX)
        finally:
            process.kill()


def cluster():
    gridsearch("backup", "--index", INDEX, "cluster.idx")
    assert gridsearch("index", "formats", "--index", "cluster.idx", "--cluster", "local").startswith("5 added")


def cloud():
    import fsspec

    assert fsspec.get_filesystem_class("s3")
    fsspec.filesystem("memory").pipe("/bucket/logo.png", LOGO.read_bytes())
    assert gridsearch("index", "memory://bucket", "--index", "formats.idx").startswith("1 added")


if __name__ == "__main__":
    for step in sys.argv[1:]:
        print(f"Smoke test: {step}", flush=True)
        globals()[step]()
