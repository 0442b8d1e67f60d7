"""Shards that change, fail or do not fit."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import toys
from server.clients import TOKEN
from toys import with_words

from gridsearch_core import Index, InputError, ShardError, Shards, search_batch
from gridsearch_core.cli import main
from gridsearch_core.cli.indexes import open_for_reading
from gridsearch_core.demo import draw_scene, write_collection
from gridsearch_core.remote.answerer import Answerer
from gridsearch_core.remote.client import Link
from gridsearch_core.remote.messages import Asked, pack
from gridsearch_core.server import create_app

QUERY = with_words(1, 2, 3)


def opened(sources, **options):
    return Shards.open(sources, plugins=toys.PLUGINS, **options)


@pytest.fixture
def pair(toy_index, tmp_path):
    whole = toy_index({"a": with_words(1, 2, 3), "b": with_words(1, 2)})
    whole.split(parts := [tmp_path / "one", tmp_path / "two"])
    return sorted((Index.open(part, plugins=toys.PLUGINS) for part in parts), key=Index.ids)


@pytest.fixture
def silent():
    """The URL of a loopback port that is ours, and either refuses connections or never answers."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held, f"http://127.0.0.1:{held.getsockname()[1]}"


def url_of(client):
    return str(client.base_url).rstrip("/")


def ids(hits):
    return [hit.id for hit in hits]


def test_changes_to_a_shard_are_seen(pair, serve):
    shards = opened([pair[0].path, url_of(serve(pair[1]))])
    assert ids(shards.search(QUERY)) == ["a", "b"]
    pair[1].add_image("c", with_words(1))
    pair[1].remove("b")
    assert ids(shards.search(QUERY)) == shards.ids() == ["a", "c"]


def test_a_search_outlives_a_commit_that_replaces_its_segments(pair, serve, monkeypatch):
    shards, answer = opened([pair[0].path, url_of(serve(pair[1]))]), Answerer.answer

    def changing(own, ask):
        if b'"resume"' in ask:
            pair[1].add_image("c", with_words(1))
            pair[1].compact()
        return answer(own, ask)

    monkeypatch.setattr(Answerer, "answer", changing)
    assert ids(shards.search(QUERY)) == ["a", "b"] and "c" in shards


@pytest.mark.parametrize(("listens", "cause"), [(False, "cannot be reached"), (True, "did not answer within 0.2 sec")])
def test_a_shard_that_is_down_or_late_is_named(pair, silent, listens, cause):
    held, url = silent
    if listens:
        held.listen()
    with pytest.raises(ShardError, match=f"The shard {url} {cause}"):
        opened([pair[0].path, url], timeout=0.2)
    hits = opened([url, pair[0].path], timeout=0.2, partial=True).search(QUERY)
    assert (ids(hits), hits.to_json()["missing"]) == (["a"], [url])
    with pytest.raises(ShardError):
        opened([url], timeout=0.2, partial=True)


def test_a_shard_that_is_late_in_the_middle_of_a_search_is_named(pair, serve, monkeypatch):
    url, answer = url_of(serve(pair[1])), Answerer.answer
    strict, lenient = (opened([pair[0].path, url], timeout=1, partial=partial) for partial in (False, True))
    with monkeypatch.context() as patch:
        patch.setattr(Answerer, "answer", lambda own, ask: (b"resume" in ask and time.sleep(1.5), answer(own, ask))[1])
        with pytest.raises(ShardError, match=f"{url} did not answer"):
            strict.search(QUERY)
        hits = lenient.search(QUERY)
        assert (ids(hits), hits.missing) == (["a"], [url])
    assert ids(strict.search(QUERY)) == ids(lenient.search(QUERY)) == ["a", "b"]


def test_the_page_s_server_marks_partial_results_and_exports_none(pair, silent, serve, tmp_path):
    (query,) = toys.write_files(tmp_path, {"query.png": QUERY})
    client = serve(opened([pair[0].path, silent[1]], partial=True))
    with open(query, "rb") as file:  # noqa: PTH123
        files = {"image": file.read()}
    answer = client.post("/api/search", files=files, data={"details": "true"}).json()
    assert answer["missing"] == [silent[1]] and client.get(answer["hits"][0]["preview"]).status_code == 200
    assert client.post("/api/search", files=files, data={"format": "csv"}).status_code == 503
    assert client.post("/api/shard/v2", content=pack(Asked("picture_count", []))).status_code == 400
    with pytest.raises(InputError, match="Shards cannot be changed"):
        create_app(opened([pair[0].path]), token=TOKEN, writable=True)


def test_the_token_and_the_limits_hold(pair, serve):
    url = url_of(serve(pair[1], token=TOKEN, upload_bytes=200))
    with pytest.raises(ShardError, match="answered 401: The token is missing or wrong"):
        opened([url], token="another-token-of-some-length")
    with pytest.raises(ShardError, match="answered 413"):
        opened([url], token=TOKEN).search(with_words(*range(1, 60)))
    with pytest.raises(ShardError, match="not a gridsearch server that has api/shard/v2"):
        opened([f"{url}/elsewhere"], token=TOKEN)


def test_shards_that_do_not_fit_are_refused(pair, toy_index, tmp_path):
    with pytest.raises(ShardError, match="does not fit"):
        opened([pair[0].path, toy_index({"c": QUERY}, index={"size": 64}).path], partial=True)
    with pytest.raises(InputError, match="given twice"):
        opened([pair[0].path, f"{pair[0].path}/"])
    with pytest.raises(ShardError, match="absent cannot be read"):
        opened([pair[0].path, tmp_path / "absent"])


@pytest.mark.parametrize(
    "typo", ["localhost:8000", "127.0.0.1:8000/", "[::1]:8000", "htp://localhost", "http:/localhost"]
)
def test_a_mistyped_url_is_refused_and_not_left_out(pair, typo):
    with pytest.raises(InputError, match="starts with http://"):
        opened([pair[0].path, typo], partial=True)


def test_space_around_a_token_is_ignored(pair, serve):
    """httpx refuses such a header with an error that quotes it."""
    assert opened([url_of(serve(pair[1], token=TOKEN))], token=f"{TOKEN} ").ids() == ["b"]


def test_a_server_that_echoes_is_named(pair, serve, monkeypatch):
    url = url_of(serve(pair[1]))
    monkeypatch.setattr(Answerer, "answer", lambda _, ask: ask)
    with pytest.raises(ShardError, match=f"{url} is not a gridsearch server"):
        opened([url])


def test_a_batch_is_not_made_from_partial_results(pair, silent, tmp_path):
    queries = {"query": toys.write_files(tmp_path, {"query.png": QUERY})}
    with pytest.raises(ShardError, match=f"{silent[1]} did not answer"):
        search_batch(opened([pair[0].path, silent[1]], partial=True), queries)


def test_a_search_outlives_close(pair, serve, monkeypatch):
    shards, answer = opened([url_of(serve(pair[1]))]), Answerer.answer
    monkeypatch.setattr(Answerer, "answer", lambda own, ask: (shards.close(), answer(own, ask))[1])
    assert ids(shards.search(QUERY)) == ["b"]


@pytest.mark.parametrize("is_served", [False, True])
def test_the_shard_that_was_retrained_is_the_one_named(real, tmp_path, serve, is_served):
    real[0].split(parts := [tmp_path / "one", tmp_path / "two"])
    name = url_of(serve(Index.open(parts[0]))) if is_served else str(parts[0])
    shards = Shards.open([name, parts[1]], partial=True)
    with Index.open(parts[0]) as first:
        first.retrain()
    with pytest.raises(ShardError, match="now has another vocabulary") as caught:
        len(shards)
    assert caught.value.shard == name


def test_an_empty_shard_changes_nothing(pair, serve, tmp_path):
    empty = Index.create(tmp_path / "empty", like=pair[0].path, plugins=toys.PLUGINS)
    assert ids(opened([url_of(serve(empty)), pair[0].path]).search(QUERY)) == ["a"]
    assert ids(opened([empty.path]).search(QUERY)) == []


@pytest.mark.parametrize("is_served", [False, True])
def test_an_id_in_two_shards_counts_once_only_if_it_is_the_same_file(pair, tmp_path, serve, is_served):
    shards = opened([pair[0].path, url_of(serve(pair[1])) if is_served else pair[1].path])
    (path,) = toys.write_files(tmp_path, {"c.png": with_words(3)})
    for index in pair:
        index.add(path)
    assert ids(shards.search(QUERY)) == ["a", "b", path]
    assert [picture.id for picture in shards.pictures().pictures] == shards.ids() == [path, "a", "b"]
    pair[1].add_image("a", with_words(1))
    with pytest.raises(ShardError, match="both have a picture 'a'"):
        shards.search(QUERY)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    sample = write_collection(tmp_path_factory.mktemp("real"), 4)
    index = Index.create(sample.photos.with_name("whole"))
    index.add(sample.photos)
    return index, sample


def test_the_command_searches_running_servers_until_one_is_killed(real, tmp_path):
    index, sample = real
    index.split(parts := [tmp_path / "one", tmp_path / "two"])
    command, env = [sys.executable, "-m", "gridsearch_core.cli"], os.environ | {"GRIDSEARCH_TOKEN": TOKEN}
    with ExitStack() as stack:
        servers = []
        for part in parts:
            start = [*command, "serve", "--index", part, "--port", "0"]
            servers.append(stack.enter_context(subprocess.Popen(start, env=env, stdout=subprocess.PIPE, text=True)))
            stack.callback(servers[-1].kill)
        urls = [re.search(r"http://[\d.:]+", server.stdout.readline())[0] for server in servers]

        def search(*options):
            arguments = ["search", sample.logos["volpek"], "--index", urls[0], "--index", urls[1], *options]
            return subprocess.run([*command, *arguments], env=env, capture_output=True, text=True)

        found = [hit["id"] for hit in json.loads(search("--json").stdout)["hits"] if hit["match"]]
        assert found == [hit.id for hit in index.search(sample.logos["volpek"]) if hit.match] != []
        servers[1].kill()
        servers[1].wait()
        failed = search()
        assert failed.returncode == 1 and f"The shard {urls[1]} cannot be reached" in failed.stderr
        assert f"partial: {urls[1]} did not answer" in search("--partial").stdout


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("http://127.0.0.1:{wrapped}", "a port is a number from 1 to 65535"),
        ("http://127.0.0.1:0", "a port is a number"),
        ("http://", "it names no host"),
        ("{url},{url}", "is not one URL"),
        ("{url}|spare.idx", "is not one URL"),
        ("{url} | {url}", "its replicas as a list"),
    ],
)
def test_an_address_that_is_no_url_is_refused_before_it_is_used(pair, silent, typed, cause):
    typed = typed.format(url=silent[1], wrapped=silent[0].getsockname()[1] + 65536)
    with pytest.raises(InputError, match=cause):
        opened([pair[0].path, typed], partial=True)


@pytest.mark.parametrize("password", ["hush", "hush|x", "hush/x", "hush#x", "hush?x", "hush@x", "hush x\n", "[hush"])
@pytest.mark.parametrize(
    "form",
    [
        "http://me:{password}@{place}",
        "http://:{password}@{place}/below",
        "http://me:{password}@{place}x",
        "http://me:{password}@{place},http://{place}",
        "http://me:{password}@{place} | ",
        "http:/me:{password}@{place}",
        "htp://me:{password}@{place}",
    ],
)
def test_a_password_in_a_refused_address_is_not_repeated(silent, form, password):
    typed = form.format(password=password, place=silent[1].removeprefix("http://"))
    for use in (Index.open, lambda one: opened([one]), lambda one: open_for_reading([one], None)):
        with pytest.raises(InputError) as caught:
            use(typed)
        assert "hush" not in str(caught.value)


def test_a_password_before_a_bare_host_is_not_repeated(silent):
    with pytest.raises(InputError, match=r"^The URL of an index cannot hold a password"):
        opened([silent[1].replace("http://", "me:hush@")])


@pytest.mark.parametrize("url", ["https://hub/user/me@lab/proxy/8000", "http://hub:80/@me", "http://[::1]:80/@me"])
def test_an_at_sign_in_a_path_is_no_password(url):
    assert Link(url, None, 1).name == url


@pytest.mark.parametrize("other_name", ["folder", "server", "copy"])
def test_an_index_under_two_names_counts_once(real, serve, tmp_path, other_name):
    index, sample = real
    index.split(parts := [tmp_path / "one", tmp_path / "two"])
    urls = [url_of(serve(Index.open(part))) for part in parts]
    if other_name == "server":
        again = url_of(serve(Index.open(parts[0])))
    else:
        again = parts[0] if other_name == "folder" else shutil.copytree(parts[0], tmp_path / "copy")
    once, twice = Shards.open(urls), Shards.open([*urls, again])
    assert (len(twice), twice.ids()) == (len(index), once.ids())
    found = [[(hit.id, hit.confidence) for hit in each.search(sample.logos["volpek"])] for each in (once, twice)]
    assert found[0] == found[1] != []


def test_a_copy_that_has_changed_is_a_shard_of_its_own(pair, serve, tmp_path):
    copy = Index.open(shutil.copytree(pair[0].path, tmp_path / "copy"), plugins=toys.PLUGINS)
    shards = opened([url_of(serve(pair[0])), url_of(serve(copy))])
    assert shards.ids() == ["a"]
    copy.add_image("c", with_words(1, 2))
    copy.remove("a")
    assert ids(shards.search(QUERY)) == shards.ids() == ["a", "c"]


def test_space_around_a_url_is_ignored(pair, serve):
    assert opened([pair[0].path, f" {url_of(serve(pair[1]))}/ "], partial=True).ids() == ["a", "b"]


@pytest.mark.parametrize("url", ["http://127.0.0.1:1", "s3://bucket/photos.idx", " HTTPS://localhost/"])
def test_a_url_never_becomes_a_folder(pair, tmp_path, monkeypatch, capsys, url):
    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    for make in (
        Index.create,
        Index.open,
        Index.open_or_create,
        pair[0].backup,
        pair[0].merge,
        lambda path: pair[0].split([path]),
        lambda path: Index.create("new", like=path),
        lambda path: Index.create_merged(path, [pair[0].path], plugins=toys.PLUGINS),
    ):
        for given in (url, Path(url)):
            with pytest.raises(InputError, match="is a URL, but this needs an index's folder"):
                make(given)
    with pytest.raises(SystemExit, match="1"):
        main(["index", *toys.write_files(tmp_path, {"new.png": QUERY}), "--index", url])
    assert "is a URL" in capsys.readouterr().err
    assert not list(empty.iterdir())


def test_a_failure_that_is_hidden_is_logged_with_its_cause_and_not_for_each_search(pair, serve, tmp_path, caplog):
    locked, typo = url_of(serve(pair[1], token=TOKEN)), tmp_path / "typo"
    shards = opened([[pair[0].path, typo], locked], partial=True)
    assert [ids(shards.search(QUERY)) for _ in range(3)] == [["a"]] * 3
    spare, left_out = (record.getMessage() for record in caplog.records if record.name == "gridsearch")
    assert re.fullmatch(r"The shard .*typo cannot be read\. There is no index .* Its replica .* is used\.", spare)
    assert re.fullmatch(rf"The shard {locked} answered 401: .* GRIDSEARCH_TOKEN.*\. It is left out\.", left_out)


def test_the_command_gives_the_cause_and_denies_no_value_that_a_missing_shard_may_have(real, silent, tmp_path, capsys):
    index = Index.create_merged(tmp_path / "labelled", real[0].path)
    index.set_metadata({index.ids()[0]: {"brand": "here"}})
    draw_scene(0).image.save(query := tmp_path / "query.png")
    command = ["search", str(query), "--index", str(index.path), "--where", "brand=there", "--partial"]
    with pytest.raises(SystemExit, match="0"):
        main([*command, "--index", silent[1]])
    printed = capsys.readouterr()
    assert "These results are partial" in printed.out and f"{silent[1]} cannot be reached" in printed.err
    with pytest.raises(SystemExit, match="1"):
        main(command)
    assert "No picture has the value 'there'" in capsys.readouterr().err
