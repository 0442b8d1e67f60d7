"""Shards with replicas, and the pictures of a shard that is missing."""

import json
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest
import toys
from remote.test_faults import QUERY, ids, opened, pair, silent, url_of  # noqa: F401
from toys import with_words

from gridsearch_core import Index, InputError, ShardError, Shards, Stored, search_batch
from gridsearch_core.cli.indexes import open_for_reading
from gridsearch_core.cli.tables import print_hits
from gridsearch_core.demo import write_collection
from gridsearch_core.remote.client import Link

# ruff: noqa: F811


@pytest.fixture
def twin(pair, tmp_path):
    """The picture of the second shard, under another number and in another file."""
    index = Index.create(tmp_path / "twin", like=pair[1].path, plugins=toys.PLUGINS)
    index.add_images([("gone", with_words(1, 2, 3)), ("b", with_words(1, 2))])
    index.remove("gone")
    return index


@pytest.fixture
def broken(monkeypatch):
    """Maps the URL of a server to the only requests that it still answers."""
    answered, ask = {}, Link.ask

    def failing(link, question, arguments):
        if link.name in answered and question.__name__ not in answered[link.name]:
            raise ShardError(link.name, f"broke at {question.__name__}")
        return ask(link, question, arguments)

    monkeypatch.setattr(Link, "ask", failing)
    return answered


@pytest.mark.parametrize("answered", [(), ("begin", "first_named", "listed")])
@pytest.mark.parametrize(
    "read",
    [
        lambda shards: shards.search(QUERY),
        lambda shards: shards.search(QUERY, ids=["b"]),
        lambda shards: shards.search(Stored("b")),
        lambda shards: shards.preview("b").pixels.tolist(),
        lambda shards: [picture.id for picture in shards.pictures().pictures],
    ],
)
def test_a_call_starts_again_on_another_replica(pair, twin, serve, broken, read, answered):
    urls = url_of(serve(pair[1])), url_of(serve(twin))
    shards, expected = opened([pair[0].path, urls]), read(opened([pair[0].path, twin.path]))
    broken[urls[0]] = answered
    assert read(shards) == expected


def test_a_shard_is_missing_only_without_any_replica(pair, twin, serve, broken):
    first, second = urls = [url_of(serve(pair[1])), url_of(serve(twin))]
    strict, lenient = (opened([pair[0].path, urls], partial=partial) for partial in (False, True))
    broken[first] = ()
    assert ids(hits := lenient.search(QUERY)) == ids(strict.search(QUERY)) == ["a", "b"] and not hits.missing
    broken[second] = ("begin",)
    with pytest.raises(ShardError, match=f"answers: {first} broke at begin; {second} broke at resume"):
        strict.search(QUERY)
    assert (ids(hits := lenient.search(QUERY)), hits.missing) == (["a"], [f"{first} | {second}"])
    del broken[first]
    assert ids(lenient.search(QUERY)) == ids(strict.search(QUERY)) == ["a", "b"]


def test_a_replica_that_hangs_is_waited_for_once(pair, silent, monkeypatch):
    (held, url), asked, ask = silent, [], Link.ask
    held.listen()
    monkeypatch.setattr(Link, "ask", lambda link, *what: (asked.append(link.name), ask(link, *what))[1])
    shards = opened([pair[0].path, [url, pair[1].path]], timeout=0.2)
    assert [ids(shards.search(QUERY)) for _ in range(3)] == [["a", "b"]] * 3
    assert asked == [url]


def test_a_replica_that_does_not_fit_is_named(pair, toy_index, tmp_path):
    other = toy_index({"b": QUERY}, index={"size": 64}).path
    with pytest.raises(ShardError, match=f"{other} does not fit"):
        opened([[pair[1].path, other]], partial=True)
    shards = opened([[pair[1].path, late := tmp_path / "late"]], partial=True)
    shutil.copytree(other, late)
    shutil.rmtree(pair[1].path)
    with pytest.raises(ShardError, match=f"{late} now has another"):
        shards.search(QUERY)


def test_a_list_of_replicas_is_checked(pair):
    with pytest.raises(InputError, match="is empty"):
        opened([pair[0].path, []])
    with pytest.raises(InputError, match="given twice"):
        opened([pair[0].path, [pair[1].path, pair[0].path]])
    with pytest.raises(InputError, match="is not a path"):
        opened([[[pair[0].path]]])


def test_the_command_divides_at_a_bar_that_is_in_no_folder_s_name(pair, twin, silent, tmp_path):
    for name in ("a,b", "a|b", "a | b"):
        with open_for_reading([str(shutil.copytree(twin.path, tmp_path / name))], toys.PLUGINS) as index:
            assert isinstance(index, Index)
    for source in (f"{silent[1]} | {tmp_path}/a|b", f"{twin.path}|{silent[1]}", f"{tmp_path}/absent | {twin.path}"):
        assert open_for_reading([source], toys.PLUGINS).ids() == ["b"]
        assert open_for_reading([str(pair[0].path), source], toys.PLUGINS).ids() == ["a", "b"]
    with pytest.raises(InputError, match="lacks a replica"):
        open_for_reading([f"{twin.path} | "], toys.PLUGINS)


def test_killing_a_replica_during_searches_fails_none(tmp_path, serve):
    sample = write_collection(tmp_path, 4)
    index, query = Index.create(tmp_path / "whole"), sample.logos["volpek"]
    index.add(sample.photos)
    index.split(parts := [tmp_path / "one", tmp_path / "two"])
    spare = url_of(serve(Index.create_merged(tmp_path / "spare", parts[1:])))
    expected, found, stop = ids(index.search(query)), [], Event()
    start = [sys.executable, "-m", "gridsearch_core.cli", "serve", "--index", parts[1], "--port", "0"]
    with subprocess.Popen(start, stdout=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(3) as pool:

        def keep_searching():
            while not stop.is_set():
                found.append(ids(shards.search(query)))

        def wait_for(count):
            while len(found) < count and not any(run.done() for run in runs):
                time.sleep(0.01)

        try:
            shards = Shards.open([parts[0], [re.search(r"http://[\d.:]+", server.stdout.readline())[0], spare]])
            runs = [pool.submit(keep_searching) for _ in range(3)]
            wait_for(2)
            server.kill()
            wait_for(len(found) + 6)
        finally:
            stop.set()
            server.kill()
    assert [run.result() for run in runs] == [None] * 3
    assert len(found) >= 8 and all(sorted(one) == sorted(expected) and one[0] == expected[0] for one in found)

    # Groups need the pictures at hand.
    with pytest.raises(InputError, match="give the shards as folders"):
        Shards.open([parts[0], spare]).groups()


def test_the_vocabulary_is_fetched_only_when_needed_and_from_any_replica(tmp_path, serve, broken, scenes):
    index = Index.create(tmp_path / "bits", {"extends": "hash-bits", "index": {"size": 300}})
    index.add(sorted(scenes.photos.iterdir())[:2])
    first, second = (url_of(serve(index)) for _ in range(2))
    broken[first] = ("picture_count", "begin", "resume")
    shards, logo = Shards.open([[first, second]]), scenes.logos["volpek"]
    assert shards.search(logo) and shards._models is None
    packet = shards.query_encoder().encode(logo)
    assert shards.search(packet) == index.search(packet) != []


def test_a_picture_of_a_missing_shard_is_unavailable(pair, serve, broken, capsys):
    shards = opened([pair[0].path, url := url_of(serve(pair[1]))], partial=True)
    with pytest.raises(InputError, match="There is no picture 'c'"):
        shards.picture("c")
    assert "unavailable" not in shards.search(QUERY, ids=["a", "b"]).to_json()
    broken[url] = ("begin",)
    reads = [shards.picture, shards.preview, lambda name: shards.search(Stored(name))]
    reads += [lambda name: search_batch(shards, {"query": [Stored(name)]})]
    for read in reads:
        with pytest.raises(ShardError, match=f"{url} did not answer, so the picture 'b' is unavailable"):
            read("b")
    hits = shards.search(QUERY, ids=["a", "b", Stored("b")])
    assert (ids(hits), hits.unavailable, hits[:1].to_json()["unavailable"]) == (["a"], ["b"], ["b"])
    assert shards.search(QUERY, ids="b").unavailable == ["b"]
    print_hits(hits)
    assert "so the picture 'b' is unavailable." in " ".join(capsys.readouterr().out.split())


def test_over_http_an_unavailable_picture_is_not_a_404(pair, silent, serve, tmp_path):
    client = serve(opened([pair[0].path, silent[1]], partial=True))
    for route in ("picture", "preview"):
        assert client.get(f"/api/{route}", params={"id": "a"}).status_code == 200
        answer = client.get(f"/api/{route}", params={"id": "b"})
        assert answer.status_code == 503 and "'b' is unavailable" in answer.json()["error"]
    assert client.get("/api/video", params={"id": "b.mp4"}).status_code == 503
    files = {"image": Path(*toys.write_files(tmp_path, {"query.png": QUERY})).read_bytes()}
    answer = client.post("/api/search", files=files, data={"ids": json.dumps(["a", "b"])}).json()
    assert ([hit["id"] for hit in answer["hits"]], answer["unavailable"]) == (["a"], ["b"])
