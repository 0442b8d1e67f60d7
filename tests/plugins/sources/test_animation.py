import pytest
from films import slides
from PIL import Image
from source_files import add_file, saved

from gridsearch_core.plugin import Reading

# A colour profile can push all that follows it far into the file.
FORMATS = {"GIF": {}, "WEBP": {"lossless": True, "icc_profile": bytes(9000)}, "PNG": {}}


def animation(format, words, duration=200):
    frames = [Image.fromarray(frame) for frame in slides(*words, seconds=0.1)]
    return saved(frames, format, duration=duration, **FORMATS[format])


def spans(index):
    return sorted((picture.time, picture.until) for picture in map(index.picture, index.ids()))


@pytest.mark.parametrize("format", FORMATS)
def test_frames_that_show_something_new_are_found(toy_index, format):
    file, _ = add_file(index := toy_index(), f"a.{format}", animation(format, [100, 101, 200, 201, 50]))
    assert spans(index) == [(0, 0.4), (0.4, 0.8), (0.8, 1)]
    (hit,) = index.search(slides(200)[0])
    assert (hit.id, hit.start, hit.end) == (f"{file}#t=0.400", 0.4, 0.8)


@pytest.mark.parametrize("format", FORMATS)
def test_frames_without_a_duration_each_get_a_time(toy_index, format):
    add_file(index := toy_index(), f"a.{format}", animation(format, [100, 200], duration=0))
    assert spans(index) == [(0, 0.1), (0.1, 0.2)]


@pytest.mark.parametrize("format", FORMATS)
def test_one_frame_is_a_plain_picture(toy_index, format):
    file, _ = add_file(index := toy_index(), f"a.{format}", animation(format, [100]))
    assert index.ids() == [file]


@pytest.mark.parametrize("format", FORMATS)
def test_a_cut_off_animation_is_refused(toy_index, format):
    _, skipped = add_file(index := toy_index(), f"a.{format}", animation(format, [50, 100, 150])[:-25])
    assert "cut off" in skipped[""]
    assert len(index) == 0


def test_too_many_frames_are_refused(toy_index, monkeypatch):
    monkeypatch.setattr(Reading, "MAX_PAGES", 2)
    _, skipped = add_file(toy_index(), "a.gif", animation("GIF", [50, 100, 150]))
    assert skipped == {"": "it has too many pages or frames; the limit is 2"}
