import io
import threading

import numpy as np
import pytest
from PIL import Image
from toys import PLUGINS, Red, dotted, keeps_descriptors, plugin_of, ranking, with_words

from gridsearch_core import Index, IndexLockedError, InputError, PictureError
from gridsearch_core.indexing import memory_records, stream, vocabulary, workers
from gridsearch_core.store.lock import locked


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(stream, "BATCH_PICTURES", 4)


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def holders(index, word):
    return [hit.id for hit in index.search(with_words(word))]


def test_a_stream_gives_the_index_that_single_calls_give(toy_index):
    pictures = {f"p{n}": dotted(n) for n in range(10)}
    index, steps = toy_index(), []
    report = index.add_images(((name, pixels, {"n": name}) for name, pixels in pictures.items()), progress=steps.append)
    assert (report.added, report.replaced, report.skipped) == (list(pictures), [], [])
    assert ranking(index.search(dotted(3))) == ranking(toy_index(pictures).search(dotted(3)))
    assert index.metadata("p7") == {"n": "p7"}
    assert [step.done for step in steps if step.stage == "indexing"] == list(range(1, 11))


def test_bad_items_are_reported_and_the_rest_go_on(toy_index, tmp_path):
    good = dotted(0)
    bad = [
        ("junk", b"junk"),
        ("gone", tmp_path / "no.png"),
        ("folder", tmp_path),
        ("none", None),
        (7, good),
        ("", good),
    ]
    bad += [("labels", good, ["x"]), ("short",), ("long", good, {}, 1), good, "ab", None, ("flat", np.zeros(5))]
    index = toy_index()
    report = index.add_images([("a", good), *bad, ["b", good, None]])
    assert report.added == index.ids() == ["a", "b"]
    reasons = {skipped.path: skipped.reason for skipped in report.skipped}
    assert len(reasons) == len(bad)
    assert reasons["gone"] == "the file does not exist"
    assert reasons["item 6"] == "an id must be a string that is not empty, not 7"
    assert reasons["labels"].startswith("metadata must be a mapping")
    assert reasons["short"].startswith("an item must be (id, picture)")
    with pytest.raises(PictureError, match="Cannot read junk"):
        index.add_image("junk", b"junk")


@pytest.mark.parametrize("items", ["photos", {"a": dotted(0)}, None, 3])
def test_what_is_no_stream_of_items_is_refused(toy_index, items):
    with pytest.raises(InputError, match="one by one"):
        toy_index().add_images(items)


@pytest.mark.parametrize("between", [0, 6])
def test_the_last_good_picture_under_an_id_stays(toy_index, between):
    index, others = toy_index({"old": with_words(9)}), [(f"o{n}", with_words(20)) for n in range(between)]
    items = [("a", with_words(1)), *others, ("a", with_words(2)), ("a", b"junk"), ("old", with_words(3))]
    report = index.add_images(items)
    assert (report.added[0], report.replaced, len(index)) == ("a", ["a", "old"], 2 + between)
    assert [holders(index, word) for word in (1, 2, 3, 9)] == [[], ["a"], ["old"], []]


@pytest.mark.parametrize("largest_copy", [0, 1 << 30])
@pytest.mark.parametrize("kind", ["array", "bytearray", "image", "opened", "file"])
def test_the_caller_may_reuse_or_close_what_it_has_given(toy_index, tmp_path, monkeypatch, kind, largest_copy):
    monkeypatch.setattr(memory_records, "_LARGEST_COPY", largest_copy)
    array, buffer, image, file, labels = dotted(0), bytearray(), Image.fromarray(dotted(0)), tmp_path / "a.png", {}

    def items():
        for word in range(1, 7):
            array[:], buffer[:], labels["word"] = with_words(word), png(with_words(word)), word
            image.paste(Image.fromarray(array))
            file.write_bytes(buffer)
            with Image.open(file) as opened:
                given = {"array": array, "bytearray": buffer, "image": image, "opened": opened, "file": file}
                yield str(word), given[kind], labels
            file.unlink()

    index = toy_index()
    assert not index.add_images(items()).skipped
    for word in range(1, 7):
        assert (holders(index, word), index.metadata(str(word))) == ([str(word)], {"word": word})


def test_an_opened_jpeg_keeps_its_orientation(toy_index):
    (exif := Image.Exif())[274] = 6
    Image.fromarray(dotted(0)).save(file := io.BytesIO(), "JPEG", exif=exif)
    (index := toy_index()).add_images([("a", Image.open(file))])
    assert index.picture("a").size == (64, 96)


@pytest.mark.parametrize("error", [OSError("gone"), InputError("mine"), KeyboardInterrupt()])
def test_a_stream_that_raises_loses_nothing_that_it_gave(toy_index, error):
    def items():
        yield from ((str(n), dotted(n)) for n in range(6))
        raise error

    index = toy_index()
    with pytest.raises(type(error)) as raised:
        index.add_images(items())
    assert raised.value is error
    assert len(index) == 6


def test_a_stream_may_search_and_change_the_index(toy_index, monkeypatch):
    monkeypatch.setattr(workers, "_AHEAD_PER_THREAD", 1)
    index, seen = toy_index({"old": with_words(1)}), []

    def items():
        for n in range(6):
            yield str(n), with_words(1)
        seen.append(len(holders(index, 1)))
        index.remove("old")

    index.add_images(items())
    assert (seen, len(index)) == ([5], 6)


def test_few_heavy_items_are_taken_ahead(toy_index, monkeypatch):
    monkeypatch.setattr(workers, "_BYTES_AHEAD_PER_THREAD", 2 * dotted(0).nbytes)
    taken, ahead = [], []
    items = (taken.append(n) or (str(n), dotted(n)) for n in range(12))
    toy_index().add_images(
        items, progress=lambda step: step.stage == "indexing" and ahead.append(len(taken) - step.done)
    )
    assert max(ahead) == 2


def test_a_busy_index_refuses_before_it_takes_an_item_and_waits_after(toy_index):
    with Index.open(toy_index().path, plugins=PLUGINS, lock_timeout=0) as index:
        items = iter([("a", dotted(0))])
        with locked(index.path, 0), pytest.raises(IndexLockedError):
            index.add_images(items)
        held = threading.Event()

        def hold():
            with locked(index.path, 0):
                held.set()
                threading.Event().wait(0.3)

        def contested():
            yield from items
            threading.Thread(target=hold).start()
            held.wait(10)

        assert index.add_images(contested()).added == ["a"]


@pytest.mark.parametrize(("longest_wait", "words", "total"), [(10, 20, 200), (2, 8, 240)])
def test_a_sorted_stream_settles_on_all_of_it_unless_it_is_very_long(
    toy_index, monkeypatch, longest_wait, words, total
):
    lessons = []

    class Learner(Red):
        def sample_size(self, total):
            return total if total <= 200 else 80

        def train(self, sample, total, parallel):
            lessons.append((len(set(sample[:, 0])), total))
            return {}

    monkeypatch.setattr(vocabulary, "SETTLED_FEATURES", 40)
    monkeypatch.setattr(vocabulary, "_LONGEST_WAIT", longest_wait)
    features = {"features": {"dots": {"quantizer": "learner"}}}
    index = toy_index(plugins=[plugin_of("quantizer", learner=Learner)], index=features)
    index.add_images((str(word), with_words(*[word] * 10)) for word in range(1, 21))
    assert lessons == [(4, 40), (words, total)]
    assert not index.info().provisional
    assert not keeps_descriptors(index)
