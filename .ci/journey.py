"""One user's journey, through real processes on any system: `journey.py begin FOLDER`, then `journey.py arrive COPY`.

The first runs the demo and labels a picture. The second relocates a copy that came from another system. Both end with
a search over HTTP.
"""

import re
import subprocess
import sys
from pathlib import Path

import httpx

from gridsearch_core import Index

COMMAND = [sys.executable, "-m", "gridsearch_core.cli"]
LABELS = {"shop": "Zoë's 店"}


def gridsearch(*arguments):
    print(output := subprocess.check_output([*COMMAND, *arguments], encoding="utf-8"), flush=True)
    return output


def begin(folder):
    assert "\nFound in" in gridsearch("demo", "--out", folder)
    with Index.open(folder / "photos.idx") as index:
        index.set_metadata({folder / "photos" / "scene-01.jpg": LABELS})
    (folder / "origin.txt").write_text(str(folder / "photos"), "utf-8")


def arrive(folder):
    path, photos = folder / "photos.idx", folder / "photos"
    gridsearch("relocate", (folder / "origin.txt").read_text("utf-8"), photos, "--index", path)
    with Index.open(path) as index:
        report = index.add(photos, prune=True)
        assert report.unchanged == index.ids() == sorted(map(str, photos.glob("*.jpg"))), report
        assert index.metadata(photos / "scene-01.jpg") == LABELS
    # The page that the other system wrote is recognised as a page, and replaced.
    gridsearch("search", folder / "logos" / "volpek.png", "--index", path, "--html", folder / "results.html")
    gridsearch("verify", "--index", path)


def search_over_http(folder):
    command = [*COMMAND, "serve", "--index", folder / "photos.idx", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
                assert client.get("/").headers["content-type"].startswith("text/html")
                assert client.get("/static/app.js").headers["content-type"].startswith("text/javascript")
                logo = (folder / "logos" / "volpek.png").read_bytes()
                hits = client.post("/api/search", files={"image": logo}).raise_for_status().json()["hits"]
        finally:
            server.kill()
    matches = [hit["id"] for hit in hits if hit["match"]]
    assert str(folder / "photos" / "scene-01.jpg") in matches, matches
    print(f"The server at {url} found {len(matches)} matches.")


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    step, place = sys.argv[1], Path(sys.argv[2]).resolve()
    {"begin": begin, "arrive": arrive}[step](place)
    search_over_http(place)
