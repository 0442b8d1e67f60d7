import numpy as np
import pytest
from PIL import Image
from toys import Red, context_of, dotted, keeps_descriptors, plugin_of, ranking

from gridsearch_core.indexing import intake, vocabulary


class Counting(Red):
    """Learns only what it was trained on."""

    def sample_size(self, total):
        return total

    def train(self, sample, total, parallel):
        return {"sample": sample}


COUNTING = {
    "plugins": [plugin_of("quantizer", counting=Counting)],
    "index": {"features": {"dots": {"quantizer": "counting"}}},
}


def sample_of(index):
    return context_of(index, dotted(0)).collection.fields["words"].model["sample"]


def write_pictures(folder, count):
    folder.mkdir()
    for seed in range(count):
        Image.fromarray(dotted(seed)).save(folder / f"{seed}.png")
    return sorted(folder.iterdir())


def test_the_vocabulary_keeps_up_with_the_collection(toy_index):
    index = toy_index(**COUNTING)
    for seed in range(12):
        index.add_image(str(seed), dotted(seed))
        assert len(sample_of(index)) > index.info().features / 1.5
    assert index.info().provisional


def test_the_order_of_adding_does_not_matter(toy_index, tmp_path):
    files = write_pictures(tmp_path / "photos", 6)
    at_once, in_turn = toy_index(**COUNTING), toy_index(**COUNTING)
    at_once.add(files)
    in_turn.add(files[4:])
    in_turn.add(files[:4])
    np.testing.assert_array_equal(sample_of(at_once), sample_of(in_turn))
    assert ranking(at_once.search(dotted(0))) == ranking(in_turn.search(dotted(0)))


@pytest.mark.parametrize("unreadable", range(4))
def test_a_run_ends_with_a_fresh_vocabulary_whichever_file_is_unreadable(toy_index, tmp_path, monkeypatch, unreadable):
    monkeypatch.setattr(intake, "BATCH_PICTURES", 1)
    files = write_pictures(tmp_path / "photos", 4)
    files[unreadable].write_text("not a picture")
    index = toy_index(**COUNTING)
    index.add(files)
    assert len(sample_of(index)) == index.info().features == 120


@pytest.mark.parametrize("keep", [False, True])
def test_a_settled_vocabulary_stays_and_descriptors_go_unless_kept(toy_index, tmp_path, monkeypatch, keep):
    monkeypatch.setattr(vocabulary, "SETTLED_FEATURES", 100)
    files = write_pictures(tmp_path / "photos", 9)
    index = toy_index(plugins=COUNTING["plugins"], index={**COUNTING["index"], "keep_descriptors": keep})
    index.add(files[:3])
    index.add(files[3:])
    info = index.info()
    assert (info.provisional, info.features, len(sample_of(index))) == (False, 360, 120)
    assert keeps_descriptors(index) == keep
    assert index.search(files[8])[0].score == 40
