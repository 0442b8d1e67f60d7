import io
import struct

import numpy as np
import pytest
from PIL import Image
from PIL.TiffImagePlugin import AppendingTiffWriter
from source_files import add_file, saved, showing, words_by_place

from gridsearch_core.plugin import Reading

THUMBNAIL = showing(9).resize((12, 8)), {"tiffinfo": {254: 1}}


def tiff(*frames):
    """Each is a picture and its own options."""
    with AppendingTiffWriter(buffer := io.BytesIO()) as writer:
        for image, options in frames:
            image.save(writer, "TIFF", **options)
            writer.newFrame()
    return buffer.getvalue()


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}, {"big_tiff": True}])
def test_every_page_is_found(toy_index, options):
    file, skipped = add_file(index := toy_index(), "scan", saved([*map(showing, (1, 2, 3))], "TIFF", **options))
    assert (words_by_place(index, file), skipped) == ({"#page=1": 1, "#page=2": 2, "#page=3": 3}, {})


@pytest.mark.parametrize(
    ("frames", "expected"),
    [((1, 0, 2, 0), {"#page=1": 1, "#page=2": 2}), ((1, 0), {"": 1}), ((0, 1), {"#page=1": 1}), ((1,), {"": 1})],
)
def test_a_thumbnail_is_no_page(toy_index, frames, expected):
    content = tiff(*((showing(word), {}) if word else THUMBNAIL for word in frames))
    file, _ = add_file(index := toy_index(), "a.tif", content)
    assert (words_by_place(index, file), len(index)) == (expected, len(expected))


def test_each_page_has_its_own_size_mode_and_turn(toy_index):
    half = Image.new("L", (90, 60))
    half.paste(255, (0, 0, 45, 60))
    turned = half.transpose(Image.Transpose.ROTATE_90), {"tiffinfo": {274: 6}}
    deep = Image.fromarray(np.asarray(half).astype(np.uint16) * 257), {}
    fax = half.convert("1"), {"compression": "group4"}
    frames = [(half.convert("P"), {}), turned, turned, fax, deep, (half.convert("CMYK"), {}), turned, (half, {})]
    file, skipped = add_file(index := toy_index(), "a.tif", tiff(*frames))
    assert skipped == {}
    for page in range(1, len(frames) + 1):
        picture = index.preview(f"{file}#page={page}", 90)
        assert picture.size == (90, 60)
        assert np.abs(picture.pixels[..., 0] - np.asarray(half, int)).mean() < 8


def test_a_cut_off_file_keeps_its_whole_pages(toy_index):
    content = tiff(*((showing(word), {}) for word in (1, 2, 3)))
    file, skipped = add_file(index := toy_index(), "a.tif", content[: len(content) // 2])
    assert words_by_place(index, file) == {"#page=1": 1}
    assert "cut off" in skipped["#page=2"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [((259, 3, 1, 1), (259, 3, 1, 999), "damaged"), ((256, 4, 1, 96), (256, 4, 1, 10**8), "too large")],
)
def test_a_bad_page_is_skipped_and_the_next_is_read(toy_index, old, new, cause):
    first, second, *rest = tiff(*((showing(word), {}) for word in (1, 2, 3))).split(tag := struct.pack("<HHII", *old))
    content = first + tag + second + struct.pack("<HHII", *new) + tag.join(rest)
    file, skipped = add_file(index := toy_index(), "a.tif", content)
    assert words_by_place(index, file) == {"#page=1": 1, "#page=3": 3}
    assert cause in skipped["#page=2"]


def test_too_many_pages_are_refused(toy_index, monkeypatch):
    monkeypatch.setattr(Reading, "MAX_PAGES", 2)
    _, skipped = add_file(toy_index(), "a.tif", saved([showing(1)] * 3, "TIFF"))
    assert skipped == {"": "it has too many pages or frames; the limit is 2"}
