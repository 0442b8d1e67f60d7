import math
from collections import Counter

import numpy as np
import pytest
from gridsearch_plugins.quantizers.vocabulary_tree import VocabularyTree
from toys import context_of, dotted, histogram, make_index, with_words

from gridsearch_core import Index
from gridsearch_core.demo import LOGO_NAMES, write_collection

PICTURES = {str(seed): dotted(seed, 20 + 9 * seed, words=60) for seed in range(7)} | {"unrelated": with_words(200)}


def test_a_feature_has_a_term_for_each_node_on_its_path():
    vectors = np.random.default_rng(0).integers(0, 256, (2000, 32), np.uint8)
    tree = VocabularyTree(words=64, max_branching=4, levels=9, beam=1)
    model = tree.train(vectors, len(vectors), map)
    codes = tree.encode(vectors[:50], model, False)
    assert codes.feature.tolist() == np.arange(50).repeat(3).tolist()
    for vector, terms in zip(vectors, codes.term.reshape(-1, 3), strict=False):
        node, path = -1, []
        for _ in range(3):
            children = (node + 1) * 4 + np.arange(4)
            path.append(node := children[np.square(model["centres"][children] - vector.astype(int)).sum(1).argmin()])
        # Centres are stored from the root down, and terms are numbered from the leaves up.
        assert terms.tolist() == [path[2] - 20, 64 + path[1] - 4, 80 + path[0]]


@pytest.mark.parametrize("cell", [None, 8])
@pytest.mark.parametrize("power", [1, 2])
def test_incremental_scores_equal_the_distance_between_whole_vectors(tmp_path, power, cell):
    scorers = [{"use": "tf_idf", "field": "words", "norm": f"l{power}"}]
    search = {"scorers": scorers, "localizer": "branch_and_bound"}
    index = make_index(
        tmp_path, {"gone": dotted(9), **PICTURES}, index={"fields": {"words": {"cell": cell}}}, search=search
    )
    queries = [dotted(20, words=90), dotted(21, words=90)]
    assert "gone" in [hit.id for hit in index.search(queries)]
    index.remove("gone")
    having = Counter(word for pixels in PICTURES.values() for word in histogram(pixels))

    def vector(counts):
        heights = np.array([counts[word] * math.log((len(PICTURES) + 1) / having[word]) for word in having])
        return heights / np.linalg.norm(heights, power)

    wanted = vector(histogram(queries[0]) + histogram(queries[1]))
    expected = {name: 1 - np.sum(abs(wanted - vector(histogram(each))) ** power) / 2 for name, each in PICTURES.items()}
    assert expected.pop("unrelated") == pytest.approx(0)
    hits = index.search(queries)
    assert {hit.id: hit.score for hit in hits} == pytest.approx(expected, rel=1e-5)
    assert {hit.box for hit in hits} == {(0, 0, 96, 64)}


def test_an_inner_node_scores_but_only_a_leaf_matches(toy_index):
    quantizer = {"use": "vocabulary_tree", "words": 4, "max_branching": 2}
    index = toy_index(index={"features": {"dots": {"quantizer": quantizer}}, "keep_descriptors": True})
    for red in (10, 30, 200, 220):
        index.add_image(str(red), with_words(red))
    index.retrain()
    context = context_of(index, with_words(11), [{"use": "tf_idf", "field": "words"}])
    assert [context.collection.id(picture) for picture in context.scores.candidates] == ["10", "30"]
    assert [context.collection.id(picture) for picture in context.scores.matches[0].picture] == ["10"]


def test_the_preset_finds_a_logo(tmp_path):
    scenes = write_collection(tmp_path / "scenes", count=5)
    with Index.create(tmp_path / "index", "vocabulary-tree", threads=1) as index:
        assert index.search(scenes.logos[LOGO_NAMES[0]]) == []
        index.add(scenes.photos)
        hit = index.search(scenes.logos[LOGO_NAMES[0]])[0]
    assert hit.match
    assert hit.id in scenes.truth[LOGO_NAMES[0]]
