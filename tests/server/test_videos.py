import os
import shutil
import zipfile
from pathlib import Path

import httpx
import pytest
from films import slides, write_video
from PIL import Image
from server.clients import BEARER, TOKEN, png, refusal, search, with_id
from toys import PLUGINS, with_words

from gridsearch_core import Shards


@pytest.fixture
def film(index, tmp_path):
    film = write_video(tmp_path / "films" / "a #1 é.mkv", slides(50, 100, 150))
    index.add(film)
    return film


def test_a_hits_video_is_served_whole_and_in_ranges(client, film):
    (video,) = {hit.get("video") for hit in search(client, png(with_words(100))).json()["hits"]} - {None}
    url, content = with_id("video", video), Path(film).read_bytes()
    whole, size = client.get(url), len(content)
    assert (whole.status_code, whole.content, whole.headers["Accept-Ranges"]) == (200, content, "bytes")
    assert whole.headers["Content-Type"] == "video/x-matroska"
    parts = {"0-0": (0, 1), "10-19": (10, 20), "10-": (10, size), "-7": (size - 7, size), f"5-{10**20}": (5, size)}
    for asked, (start, stop) in (parts | {f"-{size + 1}": (0, size)}).items():
        part = client.get(url, headers={"Range": f"bytes={asked}"})
        assert (part.status_code, part.content) == (206, content[start:stop])
        assert part.headers["Content-Range"] == f"bytes {start}-{stop - 1}/{size}"
    for asked in (f"{size}-", "-0", f"{10**25}-"):
        refusal(outside := client.get(url, headers={"Range": f"bytes={asked}"}), 416)
        assert outside.headers["Content-Range"] == f"bytes */{size}"
    for ignored in ("bytes=0-1,5-6", "bytes=9-2", "bytes=-", "lines=1-2"):
        assert client.get(url, headers={"Range": ignored}).content == content
    for tag, status in ((whole.headers["ETag"], 206), ('"another"', 200)):
        assert client.get(url, headers={"Range": "bytes=0-1", "If-Range": tag}).status_code == status
    head = client.head(url)
    assert (head.status_code, head.content, head.headers["Content-Length"]) == (200, b"", str(size))


def test_a_video_needs_the_token(serve, index, film):
    client, url = serve(index, token=TOKEN), with_id("video", film)
    assert [client.get(url).status_code, client.head(url).status_code] == [401, 401]
    assert client.get(url, headers=BEARER).status_code == 200


def test_nothing_but_indexed_videos_is_served(client, index, film, tmp_path):
    Image.fromarray(with_words(4)).save(still := tmp_path / "still.png")
    with zipfile.ZipFile(archive := tmp_path / "films.zip", "w") as packed:
        packed.write(film, "inner.mkv")
    index.add([still, archive])
    (inner,) = {picture.video for picture in index.pictures().pictures if picture.member}
    other = shutil.copy(film, tmp_path / "other.mkv")
    for name in (still.resolve(), archive.resolve(), inner, other, "a", f"{film}#t=0.000", f"{film}/", "\0", tmp_path):
        refusal(client.get(with_id("video", str(name))), 404)
    for video in (film, inner):
        frames = client.get("/api/pictures", params={"video": video}).json()["pictures"]
        assert [(frame["video"], frame["time"], frame["until"]) for frame in frames] == [
            (video, start, start + 0.5) for start in (0, 0.5, 1)
        ]
    index.remove(film)
    refusal(client.get(with_id("video", film)), 404)


def test_a_file_is_served_only_while_it_is_what_was_indexed(client, film, tmp_path):
    path, url = Path(film), with_id("video", film)
    content = path.read_bytes()
    os.utime(path, (1, 1))
    assert client.get(url).content == content
    for other in (bytes(len(content)), content + b"more"):
        path.write_bytes(other)
        assert "has changed" in refusal(client.get(url), 404)
    path.unlink()
    assert "has gone" in refusal(client.get(url), 404)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
@pytest.mark.parametrize("linked", [Path, lambda film: Path(film).parent], ids=["file", "folder"])
def test_no_link_is_followed(client, film, tmp_path, linked):
    linked(film).symlink_to(linked(film).rename(tmp_path / "elsewhere"))
    refusal(client.get(with_id("video", film)), 404)


def test_a_video_is_never_served_as_a_page(client, index, film, tmp_path):
    index.add(disguised := shutil.copy(film, tmp_path.resolve() / "page.html"))
    headers = client.get(with_id("video", str(disguised))).headers
    assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == ("application/octet-stream", "nosniff")


def test_shards_serve_only_this_machines_videos(serve, index, film):
    for source, status in ((index.path, 200), (str(serve(index).base_url), 404)):
        with Shards.open([source], plugins=PLUGINS) as shards:
            client = serve(shards)
            assert client.get(with_id("video", film)).status_code == status
            assert client.get("/api/pictures", params={"video": film}).json()["total"] == 3


def test_streams_that_nobody_reads_hold_up_nothing(serve, index, tmp_path):
    film = write_video(tmp_path / "long.avi", slides(5))
    with Path(film).open("ab") as file:
        file.truncate(30_000_000)
    index.add(film)
    client = serve(index, running=1, waiting=0)
    streams = [client.send(client.build_request("GET", with_id("video", film)), stream=True) for _ in range(6)]
    try:
        assert [stream.status_code for stream in streams] == [200] * 6
        assert search(client, png(with_words(1))).status_code == client.get("/api/preview?id=a").status_code == 200
        assert len(streams[0].read()) == 30_000_000
    finally:
        list(map(httpx.Response.close, streams))
