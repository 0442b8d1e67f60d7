"""Each case spoils a sound component in one way. The neighbours are as plain as can be, so that the cases are quick."""

from dataclasses import replace
from itertools import count

import numpy as np
import pydantic
import pytest
from toys import Blues, Votes, WholePicture, dotted, plugin_of

from gridsearch_core import ConfigError, Index, PluginError, testing
from gridsearch_core.plugin import (
    Codes,
    Extractor,
    Features,
    Points,
    Quantizer,
    RegionalFeature,
    Reranker,
    Rows,
    ranges,
)


class Lattice(Extractor):
    query_shift: int = 0

    def lacks(self):
        return {"scale", "angle"}

    def extract(self, pixels, mask, is_query):
        y, x = np.mgrid[: len(pixels) : 20, : pixels.shape[1] : 20].reshape(2, -1)
        return Features(Points(np.column_stack([x, y])), pixels[y, x])


class Coarse(Quantizer):
    query_shift: int = 0

    def provides(self):
        return {"distances", "decoding"}

    def train(self, sample, total, parallel):
        return {"mean": sample.mean(axis=0)}

    def encode(self, vectors, model, is_query):
        return Codes(vectors[:, 0].astype(int) // 8, payload=vectors)

    def distances(self, payload, lists, model):
        asked = np.repeat(payload, lists.stops - lists.starts, axis=0).astype(np.float32)
        return ((asked - lists.payload[ranges(lists.starts, lists.stops)]) ** 2).sum(axis=1)

    def decode(self, codes, model):
        return codes.payload

    def compact_bytes(self):
        return 3

    def compress(self, vectors, model):
        return vectors

    def expand(self, compact, model):
        return self.encode(compact, model, True)


class Greens(Blues):
    def bundle(self, pixels, points, codes, grid):
        return Rows(pixels[0, :1, 1].astype(int), cell=np.zeros(1, int))


class Unchanged(Reranker):
    def rerank(self, query, candidates, context):
        return list(candidates)


SOUND = {
    "extractor": Lattice,
    "quantizer": Coarse,
    "regional_feature": Greens,
    "scorer": Votes,
    "localizer": WholePicture,
    "reranker": Unchanged,
}
SETTING = {
    "plugins": [plugin_of(kind, sound=component) for kind, component in SOUND.items()],
    "config": {
        "index": {
            "features": {"f": {"extractor": "sound", "quantizer": "sound"}},
            "fields": {"words": {"use": "visual_words", "features": "f"}},
        },
        "search": {"scorers": [{"use": "sound", "field": "words"}], "localizer": "sound"},
    },
}
TICKS = count()


def check(kind, component, options=None):
    getattr(testing, f"check_{kind}")(component, options, **SETTING)


def spoiled(kind, method, spoil):
    """`spoil` gets the sound result, then the component and the method's arguments."""

    class Faulty(SOUND[kind]):
        pass

    setattr(Faulty, method, lambda *arguments: spoil(getattr(SOUND[kind], method)(*arguments), *arguments))
    return Faulty


def moved(found, xy):
    return replace(found, points=replace(found.points, xy=xy))


def wiped(result, array):
    array[:] = 0
    return result


CASES = {
    "extractor": [
        ("extract", lambda r, *_: r.vectors, "must return Features"),
        ("extract", lambda r, *_: moved(r, r.points.xy + next(TICKS) % 2), "the same from 'extract' each time"),
        ("extract", lambda r, _, pixels, *__: wiped(r, pixels), "must not change the arguments of 'extract'"),
        ("extract", lambda r, *_: moved(r, r.points.xy[:, ::-1]), "points inside the picture"),
        ("extract", lambda r, *a: replace(r, vectors=r.vectors[:, a[-1] :]), "one length and type.*2 uint8 and 3"),
        ("extract", lambda r, *_: r[:0], "something to search for"),
        ("extract", lambda r, _, pixels, *__: r[: pixels[0, 1].size], "failed: IndexError.*can_fail.py, line"),
        ("extract", lambda r, own, *_: r[own.query_shift :], "whatever its 'query_' options"),
        ("lacks", lambda *_: {"scale"}, "the same angle.*'lacks' that returns {'angle'}"),
        ("lacks", lambda *_: {"angle"}, "the same scale.*'lacks' that returns {'scale'}"),
        ("lacks", lambda *_: {"scales"}, "can lack only 'scale' and 'angle'"),
        ("identity", lambda *_: 3, "a string or None from 'identity'"),
        ("identity", lambda *_: str(next(TICKS)), "the same from 'identity' each time"),
        ("provides", lambda *_: {"outlines"}, "at most one vector"),
        ("provides", lambda *_: {"binary vectors", "euclidean vectors"}, "can have only one"),
        ("provides", lambda *_: {"distances"}, "only another kind of component can"),
    ],
    "quantizer": [
        ("sample_size", lambda *_: 0.5, "a count from 'sample_size'"),
        ("train", lambda r, *_: {"mean": list(r["mean"])}, "'mean' as an array"),
        ("train", lambda r, *_: {"mean": r["mean"] + next(TICKS)}, "the same from 'train' each time"),
        ("train", lambda r, _, sample, *__: {"second": sample[1]}, "failed: IndexError"),
        ("train", lambda r, own, *_: {"mean": r["mean"] + own.query_shift}, "whatever its 'query_' options"),
        ("encode", lambda r, *a: replace(r, term=r.term + 99 * a[-1]), "a term in common"),
        ("encode", lambda r, own, *_: replace(r, term=r.term + own.query_shift), "whatever its 'query_' options"),
        ("distances", lambda r, *_: r[1:], "'distances' as an array"),
        ("distances", lambda r, *_: -r, "distances of zero or more"),
        ("distances", lambda r, *_: 0 * r + 1, "smaller distances to a vector's stored self"),
        ("decode", lambda r, *_: 0 * r, "nearer to the row's own"),
        ("worth_sending", lambda r, *_: r + 1, "the features worth sending"),
        ("compress", lambda r, *_: r.astype(int), "up to 255 uint8"),
        ("decode", lambda r, *_: r[:, :2], "'decode' as an array"),
        ("compress", lambda r, *_: r[:, :2], "'compress' as an array"),
        ("expand", lambda r, *_: Codes(r.term[1:]), "'term' as an array"),
    ],
    "regional_feature": [
        ("bundle", lambda r, *_: replace(r, cell=r.cell + 20), "'cell' from 0"),
        ("bundle", lambda r, *_: Rows(r.term[:0], cell=r.cell[:0]), "something to search for"),
        ("bundle", lambda r, *_: replace(r, term=r.term + next(TICKS)), "the same from 'bundle' each time"),
        ("provides", lambda *_: {"points"}, "rows that belong to points"),
        ("provides", lambda *_: {"histograms by cell"}, "rows with a 'weight'"),
    ],
    "scorer": [
        ("score", lambda r, *_: replace(r, picture=r.picture[:0], cell=r.cell[:0], value=r.value[:0]), "query itself"),
        ("provides", lambda *_: {"matches"}, "matches, as it provides them"),
        ("score", lambda r, _, query, *__: wiped(r, query.positives[0].rows["words"].term), "must not change"),
        ("score", lambda r, _, query, c, __: replace(r, value=r.value * (1 / len(c))), "failed: ZeroDivisionError"),
    ],
    "localizer": [
        ("locate", lambda *_: [], "a box for a stored picture"),
        ("locate", lambda r, own, scores, _: WholePicture().locate(scores, 9), "at most the 1 boxes"),
        ("locate", lambda r, *_: r[:1] * len(r), "one box to a picture"),
        ("locate", lambda r, *_: r[::-1], "the best first"),
        ("locate", lambda r, *_: [replace(c, box=(0, 0, 900, 9)) for c in r], "inside its picture"),
        ("provides", lambda *_: {"transforms"}, "a transform for a stored picture"),
    ],
    "reranker": [
        ("shortlist", lambda *_: None, "a count from 'shortlist'"),
        ("rerank", lambda r, *_: [r[0]], "failed: IndexError"),
        ("rerank", lambda r, *_: r[::-1], "the best first"),
        ("rerank", lambda r, _, __, given, ___: given.clear() or r, "must not change the arguments of 'rerank'"),
        ("provides", lambda *_: {"transforms"}, "a transform for a stored picture"),
        ("rerank", lambda r, _, query, *__: r[: query.positives[0].pixels.size], "failed: AttributeError"),
        (
            "rerank",
            lambda r, *a: [c for c in r if a[3].collection.crops([c.picture], [c.box], 8)[0].box],
            "failed: Attr",
        ),
    ],
}


@pytest.mark.parametrize("kind", SOUND)
def test_a_sound_component_passes_and_one_of_another_kind_does_not(kind):
    check(kind, SOUND[kind])
    with pytest.raises(PluginError, match="is not a subclass of"):
        check(kind, Unchanged if kind == "extractor" else Lattice)


@pytest.mark.parametrize(("kind", "method", "spoil", "cause"), [(k, *case) for k in CASES for case in CASES[k]])
def test_a_fault_is_found_and_named(kind, method, spoil, cause):
    options = {"query_shift": 1} if "query_" in cause else None
    with pytest.raises(PluginError, match=f"The {kind.replace('_', ' ')} 'Faulty' .*{cause}"):
        check(kind, spoiled(kind, method, spoil), options)


def promising(kind, words, method, spoil, **flags):
    faulty = spoiled(kind, method, spoil)
    faulty.provides = lambda self: words
    for name, value in flags.items():
        setattr(faulty, name, value)
    return faulty


def with_vectors(change):
    return "extract", lambda r, *_: replace(r, vectors=change(r.vectors))


class Words(RegionalFeature):
    features: str

    def bundle(self, pixels, points, codes, grid):
        return Rows(codes.term, codes.feature, codes.payload)


@pytest.mark.parametrize(
    ("kind", "words", "fault", "flags", "cause"),
    [
        ("extractor", {"binary vectors"}, with_vectors(lambda v: v > 99), {}, "packed into uint8.*returned bool"),
        ("extractor", {"binary vectors"}, with_vectors(np.float32), {}, "packed into uint8.*returned float32"),
        ("extractor", {"binary vectors"}, with_vectors(lambda v: v & 1), {}, "eight bits to a byte"),
        ("extractor", {"euclidean vectors"}, with_vectors(lambda v: v > 99), {}, "numbers, since it provides"),
        ("extractor", {"patch grid"}, ("extract", lambda r, *_: r[::-1]), {}, "a whole regular grid"),
        ("extractor", {"patch grid"}, ("extract", lambda r, *_: r[1:]), {}, "a whole regular grid"),
        ("extractor", set(), with_vectors(lambda v: v + 1e3 * len(v)), {"tiles": True}, "since it sets 'tiles'"),
        ("extractor", set(), with_vectors(np.copy), {"version": "2"}, "a whole number as its 'version'"),
        ("quantizer", set(), ("train", lambda r, *_: r), {"learns_from_pairs": True}, "implement 'train_on_pairs'"),
        ("quantizer", set(), ("train", lambda r, *_: r), {"train_on_pairs": print}, "set 'learns_from_pairs'"),
        (
            "quantizer",
            set(),
            ("find_pairs", lambda *_: ()),
            {"learns_from_pairs": True, "train_on_pairs": print},
            "must return Pairs",
        ),
        (
            "reranker",
            {"transforms"},
            ("rerank", lambda r, *_: [replace(c, transform=np.ones((3, 3))) for c in r]),
            {},
            "affine transforms",
        ),
    ],
)
def test_a_broken_promise_is_found_and_named(kind, words, fault, flags, cause):
    with pytest.raises(PluginError, match=f"The {kind} 'Faulty' .*{cause}"):
        check(kind, promising(kind, words, *fault, **flags))


def test_the_same_promises_can_be_kept():
    check("extractor", promising("extractor", {"patch grid", "binary vectors"}, *with_vectors(np.copy), tiles=True))


@pytest.mark.parametrize(
    ("word", "spoil", "cause"),
    [
        ("points", lambda r: replace(r, term=r.term + 1), "the quantizer's terms and payloads"),
        ("points", lambda r: replace(r, payload=None), "the quantizer's payloads"),
        ("payloads", lambda r: r, "all rows under one term"),
    ],
)
def test_rows_must_keep_the_codes_that_they_promise(word, spoil, cause):
    class Faulty(Words):
        def needs(self):
            return {"distances"}

        def provides(self):
            return {word}

        def bundle(self, *arguments):
            return spoil(super().bundle(*arguments))

    with pytest.raises(PluginError, match=f"The regional feature 'Faulty' .*{cause}"):
        check("regional_feature", Faulty)


def test_indexing_blames_the_extractor_for_its_promise(tmp_path):
    faulty = promising("extractor", {"binary vectors"}, *with_vectors(lambda v: v > 99))
    config = {"extends": "orb", "index": {"features": {"orb": {"extractor": "booleans"}}}}
    with (
        Index.create(tmp_path / "index", config, plugins=[plugin_of("extractor", booleans=faulty)]) as index,
        pytest.raises(PluginError, match="The extractor 'booleans' must return bits packed into uint8"),
    ):
        index.add_image("one", dotted(0))


def test_a_reranker_is_given_pixels_and_mirrored_examples():
    crops, queries = [], []

    class Looking(Unchanged):
        def rerank(self, query, candidates, context):
            queries.append(query)
            crops.extend(context.collection.crops([c.picture for c in candidates], [c.box for c in candidates], 32))
            return list(candidates)

    check("reranker", Looking)
    assert any(crop and crop.pixels.std() > 10 for crop in crops)
    assert [example.number for example in max(queries, key=lambda query: len(query.positives)).positives] == [0, 1, 2]
    query = next(query for query in queries if query.positives[-1].mirrored)
    for side in (query.positives, query.negatives):
        assert [(example.number, example.mirrored) for example in side] == [(0, False), (0, True)]
    plain, flipped = query.positives
    np.testing.assert_array_equal(flipped.pixels, plain.pixels[:, ::-1])


def test_options_must_survive_being_stored():
    class Forgetful(Unchanged):
        top: int = pydantic.Field(1, exclude=True)

    class Drifting(Unchanged):
        top: int = 1

        @pydantic.field_serializer("top")
        def _grown(self, top):
            return top + 1

    for component in (Forgetful, Drifting):
        with pytest.raises(PluginError, match="the same after being stored as JSON"):
            check("reranker", component, {"top": 5})


def test_options_are_checked():
    with pytest.raises(ConfigError, match="unknown key 'shift'"):
        check("extractor", Lattice, {"shift": 1})


def test_neighbours_are_chosen_for_the_needs():
    seen = []

    class Tagged(Greens):
        def provides(self):
            return {"greens"}

    class Choosy(Votes):
        def needs(self):
            return {"greens"}

        def score(self, query, collection, so_far):
            seen.append(collection.fields[self.field].features)
            return super().score(query, collection, so_far)

    with pytest.raises(PluginError, match="'Choosy' needs greens, which no chain of known components provides"):
        testing.check_scorer(Choosy)
    testing.check_scorer(Choosy, plugins=[plugin_of("regional_feature", tagged=Tagged)])
    assert set(seen) == {""}


def test_earlier_rerankers_are_added_for_the_needs():
    fitted = []

    class Second(Unchanged):
        def needs(self):
            return {"transforms"}

        def rerank(self, query, candidates, context):
            fitted.extend(candidate for candidate in candidates if candidate.transform is not None)
            return list(candidates)

    testing.check_reranker(Second)
    assert fitted
