"""What the shards of a search tell one another."""

import threading
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
import toys
from gridsearch_plugins.lib.matching.neighbours import STEPS, nearest_rows
from gridsearch_plugins.scorers.neighbour_votes import NeighbourVotes
from hypothesis import given
from hypothesis import strategies as st
from remote.test_faults import ids, url_of
from toys import with_words

from gridsearch_core import Index, PluginError, Progress, Shards
from gridsearch_core.plugin import Reranker, Shared
from gridsearch_core.search.peers import best_items, joined, pooled

QUERY = with_words(1, 2, 3, 4, 5)


class Podium(Reranker):
    """Only the two best hits of the whole collection match."""

    calls: ClassVar[list] = []

    def shard_statistics(self, query, collection):
        return {"pictures": np.array(len(collection))}

    def rerank(self, query, candidates, context):
        self.calls.append(self)
        collection = context.collection
        hits = context.search(query, unfiltered=True) if collection.is_filtered else candidates
        best = context.share({"best": Shared(np.array([hit.score for hit in hits]), 2)})["best"]
        notes = {"of": int(collection.statistics["pictures"]) if collection.is_shard else len(collection.allowed)}
        return [replace(hit, match=hit.score >= best.merit.min(), notes=notes) for hit in candidates]


class Slow(Reranker):
    is_slow = True

    def rerank(self, query, candidates, context):
        context.report(0, len(candidates))
        context.report(len(candidates), len(candidates))
        return [replace(hit, notes={"slow": True}) for hit in candidates]


class Uneven(Reranker):
    def rerank(self, query, candidates, context):
        width = context.collection.fields["words"].row_counts.max()
        context.share({"rows": Shared(np.ones(1), 9, {"row": np.zeros((1, width))})})
        return list(candidates)


PLUGINS = [*toys.PLUGINS, toys.plugin_of("reranker", podium=Podium, slow=Slow, uneven=Uneven)]


@pytest.fixture
def both(tmp_path, serve):
    whole = toys.make_index(tmp_path / "whole", plugins=PLUGINS[1:])
    whole.add_images((f"p{n}", with_words(*range(1, n + 1)), {"odd": n % 2}) for n in range(1, 6))
    whole.split(parts := [tmp_path / name for name in "abc"])
    urls = [url_of(serve(Index.open(part, plugins=PLUGINS))) for part in parts[1:]]
    return whole, Shards.open([parts[0], *urls], plugins=PLUGINS)


def using(*rerankers):
    return {"search": {"rerankers": list(rerankers)}}


@pytest.mark.parametrize(("where", "matched"), [(None, ["p5", "p4"]), ({"odd": 1}, ["p5"])])
def test_a_reranker_weighs_its_hits_against_those_of_all_shards(both, where, matched):
    near, far = (each.search(QUERY, config=using("podium", "podium"), where=where) for each in both)
    assert far == near and [hit.id for hit in far if hit.match] == matched and far[0].notes == {"of": 5}


def test_each_stage_runs_only_once_without_the_filter(both):
    Podium.calls.clear()
    both[0].search(QUERY, config=using("podium", "podium", "podium"), where={"odd": 1})
    assert len(Podium.calls) == 3 + 2


def test_top_cuts_the_matches_of_all_shards_together(both):
    one, two = (both[1].search(QUERY, config=using("podium"), top=top) for top in (1, 2))
    assert (ids(one), one.complete, ids(two), two.complete) == (["p5"], False, ["p5", "p4"], True)


def test_progress_adds_up_and_cancelling_frees_every_shard(both):
    heard, earlier = [], set(threading.enumerate())
    both[1].search(QUERY, config=using("slow"), progress=heard.append)
    assert heard[0].done == 0 and heard[-1] == Progress("Looking again", 5, 5)
    with pytest.raises(ZeroDivisionError):
        both[1].search(QUERY, config=using("slow"), progress=lambda _: 1 / 0)
    for thread in [thread for thread in set(threading.enumerate()) - earlier if thread.name == "gridsearch-shard"]:
        thread.join(20)
        assert not thread.is_alive()


def test_a_partial_result_is_never_a_quick_one(both, tmp_path):
    shards = Shards.open([*both[1]._name.split(", "), tmp_path / "gone"], plugins=PLUGINS, partial=True)
    hits = shards.search(QUERY, top=1, config=using("worst_first", "slow"), quick="if_cut")
    assert hits.missing and hits[0].notes == {"slow": True}


def test_a_reranker_whose_columns_differ_between_shards_is_named(both):
    with pytest.raises(PluginError, match=r"reranker 'uneven'.*same type and width in every shard"):
        both[1].search(QUERY, config=using("uneven"))


@given(st.lists(st.lists(st.integers(0, 3), max_size=5), min_size=2, max_size=4), st.integers(0, 8), st.integers(0, 99))
def test_each_shard_gets_the_best_items_of_all_with_their_rows(lengths, most, seed):
    random = np.random.default_rng(seed)
    merits = [random.random(len(own)) for own in lengths]
    tables = [
        Shared(m, most, {"row": m.repeat(own)}, np.array(own, int)) for m, own in zip(merits, lengths, strict=True)
    ]
    wanted, best = sorted(np.concatenate(merits), reverse=True)[:most], best_items(tables)
    for shard, table in enumerate(tables):
        got = pooled(table, joined(best[:shard] + best[shard + 1 :]))
        assert sorted(got.merit, reverse=True) == wanted
        assert got.merit[: len(got.own)].tolist() == [merit for merit in table.merit if merit in wanted]
        assert np.array_equal(got.columns["row"], got.merit.repeat(got.lengths))


def test_shards_agree_on_the_radius_that_one_index_finds(scenes, scenes_index, tmp_path):
    scorer, logo = NeighbourVotes(field="words", neighbours=12), scenes.logos["volpek"]
    with Index.open(scenes_index, plugins=toys.PLUGINS) as whole:
        whole.split(parts := [tmp_path / name for name in "abc"])
        context = toys.context_of(whole, logo)
    query, field = context._query, context.collection.fields["words"]
    own = [scorer.shard_statistics(query, Index.open(part)._latest().collection()) for part in parts]
    (example,), statistics = query.positives, scorer.joined_statistics(own)
    typical, radius = statistics[scorer._name_of(field, example)]
    exact = nearest_rows(field, example.rows["words"], len(typical), 12, 10_000)
    assert typical == pytest.approx(exact.typical, rel=1e-4)
    assert np.median(abs(radius - exact.radius) / exact.typical) < 1 / STEPS
