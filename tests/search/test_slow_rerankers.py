import json
from contextlib import nullcontext
from dataclasses import replace

import pytest
from slow_plugin import slow_plugin
from toys import plugin_of, with_words, write_files

from gridsearch_core import Detector, Index, InputError, PluginError, Progress, QueryError, search_batch
from gridsearch_core.api.batches import search_all
from gridsearch_core.plugin import Reranker

QUERY = with_words(1, 2, 3)
PICTURES = {"a": QUERY, "b": with_words(1, 2), "c": with_words(1)}


class Accepting(Reranker):
    def rerank(self, query, candidates, context):
        return [replace(one, match=True) for one in candidates]


class Dependent(Accepting):
    def needs(self):
        return {"second thoughts"}


class Repeating(Reranker):
    def rerank(self, query, candidates, context):
        context.search(query)
        return list(candidates)


class Miscounting(Reranker):
    def rerank(self, query, candidates, context):
        context.report(3, 2)


@pytest.fixture
def slow(tmp_path):
    return slow_plugin(tmp_path)


@pytest.fixture
def index_with(toy_index, slow):
    others = plugin_of(
        "reranker", accepting=Accepting, dependent=Dependent, repeating=Repeating, miscounting=Miscounting
    )
    return lambda *names, pictures=PICTURES: toy_index(
        pictures, plugins=[*slow.plugins, others], search={"rerankers": list(names)}
    )


def ids(hits):
    return "".join(hit.id for hit in hits)


def test_a_quick_search_leaves_it_out_and_a_whole_one_reports(index_with, slow):
    index, steps = index_with("slow"), []
    assert ids(index.search(QUERY, quick=True, progress=steps.append)) == "abc"
    assert (steps, slow.runs) == ([], [])
    assert ids(index.search(QUERY, progress=steps.append)) == "cba"
    assert steps == [Progress("Looking again", 1, 2), Progress("Looking again", 2, 2)]


def test_given_pictures_are_searched_likewise(index_with):
    index, steps = index_with("slow"), []
    assert ids(index.search(QUERY, ids=["a", "b"], quick=True)) == "ab"
    assert ids(index.search(QUERY, ids=["a", "b"], progress=steps.append)) == "ba"
    assert len(steps) == 2


def test_a_quick_search_keeps_the_later_rerankers_that_do_not_need_it(index_with):
    hits = index_with("slow", "dependent", "accepting").search(QUERY, quick=True)
    assert ("accepting" in hits.timings, "dependent" in hits.timings) == (True, False)


@pytest.mark.parametrize("error", [ValueError("stop"), QueryError("stop"), KeyboardInterrupt()])
def test_an_exception_of_the_callback_comes_out_as_it_is(index_with, error):
    def cancel(_):
        raise error

    with pytest.raises(type(error)) as raised:
        index_with("slow").search(QUERY, progress=cancel)
    assert raised.value is error


def test_a_wrong_report_is_the_rerankers_fault(index_with):
    with pytest.raises(PluginError, match=r"'miscounting' failed.*3 of 2"):
        index_with("miscounting").search(QUERY)


@pytest.mark.parametrize("option", [{"quick": "no"}, {"progress": True}])
def test_wrong_options_are_named(index_with, option):
    with pytest.raises(InputError, match=next(iter(option))):
        index_with("slow").search(QUERY, **option)


def test_it_runs_once_however_often_the_list_is_widened_or_the_stages_are_repeated(index_with, slow):
    pictures = {str(number): QUERY for number in range(10)}
    index_with("accepting", "slow", "repeating", pictures=pictures).search(QUERY, top=2)
    assert slow.runs == [8]


def test_a_search_for_every_match_runs_it_once(index_with, slow, monkeypatch):
    monkeypatch.setattr("gridsearch_core.api.batches._FIRST_TOP", 1)
    index = index_with("accepting", "slow")
    assert (ids(search_all(index, [QUERY])), slow.runs) == ("cba", [3])
    assert ids(search_all(index, [QUERY], limit=1)) == "c"


def test_matches_beyond_a_shortlist_that_it_accepted_whole_are_not_lost(index_with, monkeypatch):
    monkeypatch.setattr("gridsearch_core.api.batches._FIRST_TOP", 2)
    index = index_with("slow")
    assert not index.search(QUERY, top=2).complete
    assert index.search(QUERY, top=3).complete
    assert ids(search_batch(index, {"it": QUERY}).hits["it"]) == "cba"


def test_a_cancelled_batch_stops_the_search_that_is_running(index_with, slow):
    def cancel(_):
        assert slow.entered.wait(30)
        raise TimeoutError

    slow.go.clear()
    with pytest.raises(TimeoutError):
        search_batch(index_with("slow"), {"it": QUERY}, progress=cancel)
    assert slow.left.is_set()


def test_groups_leave_it_out_and_detection_gives_it_only_the_picture(scenes, scenes_index, slow):
    with Index.open(scenes_index, plugins=slow.plugins) as index:
        config = {"extends": "default", "search": {"rerankers": [*index.info().config["search"]["rerankers"], "slow"]}}
        index.groups(config=config)
        picture = index.search(scenes.logos["volpek"])[0].id
    assert slow.runs == []
    Detector({"volpek": scenes.logos["volpek"]}, config, plugins=slow.plugins).detect(picture)
    assert len(slow.runs) == 1


def test_the_command_draws_a_bar_only_on_a_terminal(gridsearch, index_with, slow, tmp_path, monkeypatch):
    index = index_with("slow")
    monkeypatch.setattr("gridsearch_core.cli.search.open_for_reading", lambda *_: nullcontext(index))
    (query,) = write_files(tmp_path, {"query.png": QUERY})
    piped = gridsearch("search", query, "--index", index.path, "--json")
    assert ([hit["id"] for hit in json.loads(piped.out)["hits"]], piped.err) == (["c", "b", "a"], "")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    shown = gridsearch("search", query, "--index", index.path, "--json")
    assert shown.out == piped.out
    assert "Looking again" in shown.err
    assert "2/2" in shown.err
