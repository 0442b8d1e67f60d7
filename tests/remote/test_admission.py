"""What a shard's server refuses to run, and requests that are not sound."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import toys
from hypothesis import given, settings
from hypothesis import strategies as st
from remote.test_faults import QUERY, ids, opened, pair, url_of  # noqa: F401

from gridsearch_core import ConfigError, Index, InputError, ShardError, Shards, StoreError
from gridsearch_core.api.shards import answerer_of
from gridsearch_core.plugin import Reranker
from gridsearch_core.remote.answerer import Answerer
from gridsearch_core.remote.messages import Asked, pack, unpack
from gridsearch_core.remote.sessions import Session
from gridsearch_core.server import Limits

# ruff: noqa: F811


class Loading(Reranker):
    model: str = "usual"
    tries: int = 50

    def rerank(self, query, candidates, context):
        return [replace(candidate, notes={"model": self.model}) for candidate in candidates]


LOADING = toys.plugin_of("reranker", loading=Loading)


def loading(**options):
    return {"search": {"rerankers": [{"use": "loading", **options}]}}


def test_a_shard_runs_only_its_own_components_and_loads_nothing_for_a_searcher(pair, serve, tmp_path):
    plugins = [*toys.PLUGINS, LOADING]
    bare = Shards.open([url := url_of(serve(pair[1]))], plugins=plugins, partial=True)
    with pytest.raises(ConfigError, match=f"The shard {url} cannot search: .*unknown reranker 'loading'"):
        bare.search(QUERY, config=loading())
    (preset := tmp_path / "own.yaml").write_text(json.dumps({"extends": toys.PIPELINE} | loading(model="large")))
    index = Index.open(pair[1].path, plugins=[*plugins, toys.plugin_of("preset", own=preset)])
    shards = Shards.open([url_of(serve(index))], plugins=plugins)
    for allowed in ({}, {"model": "large"}, {"tries": 800}):
        assert shards.search(QUERY, config=loading(**allowed))[0].notes["model"] == allowed.get("model", "usual")
    for refused, remedy in (({"model": str(preset)}, "start the shard"), ({"tries": 801}, "give at most 800, or")):
        with pytest.raises(ConfigError, match=f"does not take .* as the option '{next(iter(refused))}' .*: {remedy}"):
            shards.search(QUERY, config=loading(**refused))


def test_a_shard_keeps_to_its_limits(toy_index, serve):
    index = toy_index(dict.fromkeys("abc", QUERY))
    with pytest.raises(ConfigError, match="'worst_first' at most 3 times"):
        opened([url_of(serve(index))]).search(QUERY, config={"search": {"rerankers": ["worst_first"] * 4}})
    assert len(opened([url_of(serve(index, matches=3))]).search(QUERY, top=10**9)) == 3
    with pytest.raises(InputError, match="at most 2 hits"):
        opened([url_of(serve(index, matches=2))]).search(QUERY)
    with pytest.raises(InputError, match="the limit is 1,000 pixels"):
        opened([url_of(serve(index, pixels=1000))]).search(QUERY)


@pytest.fixture(scope="module")
def recorded(scenes, scenes_index, tmp_path_factory):
    """A shard, and the requests of one search to it."""
    folder, requests = tmp_path_factory.mktemp("recorded"), []
    Index.open(scenes_index).split(parts := [folder / "one", folder / "two"])
    answerer = answerer_of(index := Index.open(parts[1]), Limits())
    answered = type("Response", (), {"is_success": True})

    def post(_, message, bulk):
        requests.append(message)
        return answered, answerer.answer(message)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gridsearch_core.remote.client.Link._post", post)
        Shards.open([parts[0], "http://127.0.0.1:1"]).search(scenes.logos["volpek"], where={"added": {">": "2001"}})
    return index, requests[1:]


def test_searches_that_nobody_goes_on_with_are_few_and_end(recorded):
    index, (begin, resume, *_) = recorded
    answerer, (_, search, shards, _) = answerer_of(index, Limits(running=1, waiting=0)), unpack(begin)["arguments"]
    first, second = (pack(Asked("begin", [ticket, search, shards, 0.3])) for ticket in "12")
    answerer.answer(first)
    with pytest.raises(StoreError, match="busy with 1 searches"):
        answerer.answer(second)
    while not answerer._sessions["1"].is_over:
        time.sleep(0.01)
    with pytest.raises(StoreError, match="given up"):
        answerer.answer(pack(Asked("resume", ["1", unpack(resume)["arguments"][1]])))
    assert unpack(answerer.answer(second))["answer"]["survey"]


def test_a_shard_that_has_lost_a_search_is_named(pair, serve, monkeypatch):
    shards, begin = opened([pair[0].path, url := url_of(serve(pair[1]))]), Answerer.answer
    monkeypatch.setattr(Answerer, "answer", lambda own, ask: (own._sessions.clear(), begin(own, ask))[1])
    with pytest.raises(ShardError, match=f"{url} answered 503: The shard does not know this search"):
        shards.search(QUERY)


def test_a_search_that_has_timed_out_frees_its_place(pair, serve, monkeypatch):
    shards, begin, begun = opened([url_of(serve(pair[1]))], timeout=0.2), Session.begin, []
    monkeypatch.setattr(Session, "begin", lambda own: (begun.append(own), begin(own), time.sleep(0.4))[1])
    with pytest.raises(ShardError, match="did not answer"):
        shards.search(QUERY)
    begun[0]._thread.join(20)
    assert begun[0].is_over


def test_one_searcher_s_threads_do_not_overrun_a_shard(pair, serve):
    shards = opened([pair[0].path, url_of(serve(pair[1], running=2, waiting=16))], partial=True)
    with ThreadPoolExecutor(60) as pool:
        assert list(pool.map(lambda _: ids(shards.search(QUERY)), range(60))) == [["a", "b"]] * 60


def leaves(value):
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(part, dict | list):
            yield from leaves(part)


ARRAY_FAULTS = [
    lambda array: array[:-1],
    lambda array: array[:0],
    lambda array: array[..., :1],
    lambda array: array.reshape(-1),
    lambda array: array.astype(np.float16),
    lambda array: np.zeros_like(array),
    lambda array: np.full(array.shape, 2**31 - 1).astype(array.dtype),
    lambda array: np.full(array.shape, -1).astype(array.dtype),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=60)
@given(st.data())
def test_any_request_is_answered_or_refused(recorded, data):
    index, requests = recorded
    answerer, spoilt = answerer_of(index, Limits()), data.draw(st.integers(0, len(requests) - 1))
    request = unpack(requests[spoilt])
    places = list(leaves(request))
    arrays = [(holder, key) for holder, key in places if isinstance(holder[key], np.ndarray)]
    if data.draw(st.integers(0, 3)):
        holder, key = arrays[data.draw(st.integers(0, len(arrays) - 1))]
        holder[key] = data.draw(st.sampled_from(ARRAY_FAULTS))(holder[key])
    else:
        holder, key = places[data.draw(st.integers(0, len(places) - 1))]
        holder[key] = data.draw(st.sampled_from([None, -1, 0, 2**70, 1e300, "", "x", [], {}]))
    try:
        for message in (*requests[:spoilt], pack(request)):
            answer = unpack(answerer.answer(message))
        assert answer["error"] or any(answer["answer"].values())
    except (InputError, StoreError) as error:
        assert str(error).startswith(("This is not a valid request to a shard: ", "The shard does not know"))
    for session in answerer._sessions.values():
        session.abandon()


@pytest.mark.parametrize(
    "message", [b"", b"{}\n", b"[" * 9999 + b"\n", b'{"array":{"type":"O","shape":[1]}}\n', b"\xff\n"]
)
def test_bytes_that_are_no_request_are_refused(recorded, message):
    with pytest.raises(InputError, match="not a valid request"):
        answerer_of(recorded[0], Limits()).answer(message)
