import zlib

import pytest
from deep_files import chunk, error, png, scene
from films import slides
from PIL import Image, PngImagePlugin
from source_files import add_file, saved

pytestmark = pytest.mark.filterwarnings("error")

PACKED = zlib.compress(b" " * 3_000_000)
LARGE = {
    "xmp": chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + PACKED),
    "text": chunk(b"zTXt", b"Raw profile type xmp\0\0" + PACKED),
    "profile": chunk(b"iCCP", b"printer\0\0" + PACKED),
}


@pytest.mark.parametrize("where", ["before", "after"])
@pytest.mark.parametrize("kind", LARGE)
def test_large_metadata_is_passed_over(kind, where):
    assert error(png(scene(), **{where: LARGE[kind]}), scene()) == 0


def test_a_bomb_is_not_unpacked(monkeypatch):
    unpackers, make = [], zlib.decompressobj
    monkeypatch.setattr(PngImagePlugin.zlib, "decompressobj", lambda: unpackers.append(1) or make())
    assert error(png(scene(), LARGE["xmp"] * 500), scene()) == 0
    assert len(unpackers) == 8


def test_an_animation_with_large_metadata_keeps_its_frames(toy_index):
    content = saved([*map(Image.fromarray, slides(100, 200, seconds=0.1))], "PNG")
    add_file(index := toy_index(), "a.png", content[:33] + LARGE["xmp"] + content[33:])
    assert len(index) == 2
