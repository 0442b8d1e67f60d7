"""Signs of one design that differ only in their word are different objects."""

import random
from functools import cache

import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from plugins.presets.test_whole_object import unrelated

from gridsearch_core import Index, compare

FAMILIES = {"plate": ("HARBOUR", "STATION", "MUSEUM"), "badge": ("Belmont", "Beldoni", "Kalmont")}
INK, GROUND = (20, 50, 110), (235, 230, 200)


def sign(layout, word):
    picture = Image.new("RGBA", (480, 320) if layout == "plate" else (400, 400))
    draw, (width, height) = ImageDraw.Draw(picture), picture.size
    draw.rounded_rectangle((4, 4, width - 4, height - 4), 40 if layout == "plate" else 196, GROUND, INK, 12)
    for radius, corners, colour in ((80, 5, INK), (45, 3, GROUND), (16, 4, INK)):
        draw.regular_polygon((width / 2, 115, radius), corners, 20, colour)
    draw.text((width / 2, 250), word, INK, ImageFont.load_default(76), "mm", stroke_width=1)
    return picture


def shown(picture, seed):
    chance, scene = random.Random(seed), unrelated(seed).resize((480, 360))
    zoom = chance.uniform(0.4, 0.6)
    size = round(picture.width * zoom * chance.uniform(0.8, 1)), round(picture.height * zoom)
    small = picture.resize(size, Image.LANCZOS).rotate(chance.uniform(-10, 10), Image.BICUBIC, True)
    scene.paste(small, chance.choices(range(80), k=2), small)
    return scene.filter(ImageFilter.GaussianBlur(0.7))


@pytest.fixture(scope="module")
def index_of(tmp_path_factory):
    @cache
    def build(layout):
        index, words = Index.create(tmp_path_factory.mktemp(layout)), FAMILIES[layout] * 4
        index.add_images((f"{word} {seed}", shown(sign(layout, word), seed)) for seed, word in enumerate(words))
        return index

    return build


@pytest.mark.parametrize("preset", ["default", "fast"])
@pytest.mark.parametrize("layout", FAMILIES)
def test_only_the_signs_with_the_same_word_match(index_of, layout, preset):
    for word in FAMILIES[layout]:
        hits = index_of(layout).search(sign(layout, word), config=preset)
        assert [hit.id.split()[0] for hit in hits if hit.match] == [word] * 4


def test_a_second_example_brings_its_own_word(index_of):
    hits = index_of("plate").search([sign("plate", "HARBOUR"), sign("plate", "MUSEUM")])
    assert sorted(hit.id.split()[0] for hit in hits if hit.match) == ["HARBOUR"] * 4 + ["MUSEUM"] * 4


def hidden(picture):
    picture.paste(unrelated(9).crop((0, 0, 130, 120)), (100, 190))
    return picture


def inverted(picture):
    return Image.merge("RGBA", (*ImageOps.invert(picture.convert("RGB")).split(), picture.getchannel("A")))


CHANGES = {
    "blurred": lambda picture: picture.filter(ImageFilter.GaussianBlur(4)),
    "partly hidden": hidden,
    "inverted": inverted,
    "turned": lambda picture: picture.rotate(90, expand=True),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_view_is_told_from_a_change_of_word(change):
    pictures = (shown(CHANGES[change](sign("plate", word)), 1) for word in ("HARBOUR", "STATION"))
    assert [compare(sign("plate", "HARBOUR"), picture).match for picture in pictures] == [True, False]
