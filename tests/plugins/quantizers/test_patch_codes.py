import numpy as np
import pytest
import toys
from gridsearch_plugins.lib.clustering import whitened_codes
from gridsearch_plugins.lib.geometry.confidence import chance_evidence, confidence_of, evidence_behind
from gridsearch_plugins.lib.matching.patch_verdict import patch_strength, reconciled
from gridsearch_plugins.lib.vision.patch_features import grid_features
from gridsearch_plugins.quantizers import patch_codes

from gridsearch_core import Index, PluginError
from gridsearch_core.plugin import Candidate, Extractor


@pytest.fixture(scope="module", params=[128, 256])
def trained(request):
    random = np.random.default_rng(0)
    sample = (random.standard_normal((20_000, 300)) * np.geomspace(8, 1, 300) + 3).astype(np.float32)
    quantizer = patch_codes.PatchCodes(dimensions=request.param)
    return quantizer, quantizer.train(sample, len(sample), map), sample[:500]


def test_codes_read_back_as_the_whitened_vectors(trained):
    quantizer, model, vectors = trained
    white, codes = (quantizer.encode(vectors, model, is_query).payload for is_query in (True, False))
    assert codes.shape == (500, quantizer.dimensions // 4)
    assert abs(white.mean(axis=0)).max() < 0.02
    # Two bits keep 94% of a normal value's direction.
    assert (white * whitened_codes.unit(whitened_codes.decoded(codes))).sum(axis=1).mean() == pytest.approx(
        0.94, abs=0.01
    )


@pytest.mark.parametrize("least", [-1.0, 0.05])
def test_the_kernels_give_plain_products(trained, least):
    quantizer, model, vectors = trained
    white, codes = quantizer.encode(vectors[:7], model, True).payload, quantizer.encode(vectors, model, False).payload
    starts = np.array([0, 1, 130, 500])
    first, best = whitened_codes.code_similarities(white, codes, starts, least)
    plain = whitened_codes.decoded(codes) @ white.T
    assert first == pytest.approx(plain[:, 0], abs=0.005)
    counted = plain[:, 1:] * (first >= least - 1e-4)[:, None]
    assert best == pytest.approx(np.maximum.reduceat(counted, starts[:-1]).clip(0), abs=0.005)
    words = whitened_codes.word_similarities(white[0], model)
    centres = (model["centres"][-len(words) :] - 128.0) / (24 * quantizer.dimensions**0.5)
    assert words == pytest.approx(centres @ white[0], abs=0.005)


def test_patches_lie_at_the_centres_of_a_grid_row_by_row():
    features = grid_features(np.arange(1.0, 13).reshape(2, 3, 2), np.array([90, 40]))
    assert features.points.xy.tolist() == [[15, 10], [45, 10], [75, 10], [15, 30], [45, 30], [75, 30]]
    assert features.vectors[:2].tolist() == [[64, 127], [95, 127]]


def test_evidence_is_read_back_from_a_confidence():
    evidence = np.array([0.5, 7.0, 40.0])
    assert evidence_behind(confidence_of(evidence, 500)) * chance_evidence(500) == pytest.approx(evidence)


def test_a_similarity_counts_only_above_the_crowd_the_look_alikes_and_the_negatives():
    def strength(matched=False, middle=0.2, against=0.0):
        return patch_strength(np.array([0.9, 0.6]), np.array([matched, False]), middle, np.array([0, against]), 100)[1]

    assert strength() == pytest.approx(7.5 * (0.6 - 0.33))
    assert strength(matched=True) == strength(middle=0.5) == strength(against=0.6) == 0


def test_evidence_adds_up_only_for_one_place():
    near, far = (Candidate(0, 0, box, transform=np.eye(3)) for box in ((10, 0, 110, 100), (300, 0, 400, 100)))
    boxes, sizes = np.tile([0.0, 0, 100, 100], (4, 1)), np.full((4, 2), 800)
    boxes, total, stays = reconciled([near, far, far, None], np.array([1, 1, 2, 0]), boxes, np.full(4, 0.5), sizes)
    assert boxes[:, 0] == pytest.approx([6, 0, 300, 0], abs=0.1)
    assert (total.tolist(), stays.tolist()) == ([1.5, 0.5, 2, 0.5], [True, False, True, False])


@pytest.mark.parametrize("regional", ["payloads", "visual_words"])
def test_a_field_gives_the_payloads_of_whole_pictures(toy_index, regional):
    pictures = {str(n): toys.dotted(n, count=n * 3) for n in range(7)}
    index = toy_index(pictures, index={"fields": {"codes": {"use": regional, "features": "dots"}}})
    collection = toys.context_of(index, pictures["6"]).collection
    asked = np.array([5, 0, 6, 2])
    greens = [pixels[..., 1][pixels[..., 0] > 0] for pixels in (pictures[collection.id(n)] for n in asked)]
    assert collection.fields["codes"].payloads(asked).ravel().tolist() == np.concatenate(greens).tolist()


def test_an_index_refuses_an_extractor_that_has_loaded_something_else(tmp_path):
    loaded = ["the red table"]

    class Loading(toys.Dots, Extractor):
        def identity(self):
            return loaded[0]

    plugins = [*toys.PLUGINS, toys.plugin_of("extractor", loading=Loading)]
    second = {"features": {"more": {"extractor": "loading", "quantizer": "red"}}}
    second["fields"] = {"others": {"use": "visual_words", "features": "more", "cell": 8}}
    index = Index.create(tmp_path / "index", {"extends": toys.PIPELINE, "index": second}, plugins=plugins)
    index.add_image("a", toys.dotted(0))
    loaded[0] = "the blue table"
    using = {"search": {"scorers": [{"use": "votes", "field": "others"}]}}
    for call in (
        lambda: index.add_image("b", toys.dotted(1)),
        lambda: index.add(tmp_path),
        index.retrain,
        lambda: index.search(toys.dotted(0), config=using),
    ):
        with pytest.raises(PluginError, match=r"built with the red table, but .* now has the blue table"):
            call()
    # A search that reads none of its features does not load it.
    assert [hit.id for hit in index.search(toys.dotted(0))] == ["a"]
