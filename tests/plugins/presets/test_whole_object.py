"""`match` means that the object is there as a whole: not some parts, and not what unrelated pictures share."""

import random
from functools import cache

import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from plugins.presets.test_presets import overlap

from gridsearch_core import Index, compare
from gridsearch_core.demo import draw_logo, draw_scene

LOGO = draw_logo("volpek")
WORDS = ["Harbour", "Station", "Market", "Parking", "Garden", "Bakery"]
WATERMARK = (180, 240, 620, 370)


@cache
def scene(seed):
    return draw_scene(seed).image


def unrelated(seed):
    """The demo's scenes will not do, since many of them show the same harbour or shelves."""
    chance, picture = random.Random(seed), Image.new("RGB", (800, 600), "grey")
    for _ in range(150):
        x, y, colour = chance.uniform(0, 800), chance.uniform(0, 600), tuple(chance.choices(range(20, 180), k=3))
        corners = [(chance.gauss(x, 60), chance.gauss(y, 60)) for _ in range(4)]
        ImageDraw.Draw(picture).polygon(corners, colour)
    return picture.filter(ImageFilter.GaussianBlur(1))


def sign(word):
    picture = Image.new("RGB", (420, 110), "white")
    ImageDraw.Draw(picture).text((210, 55), word, "black", ImageFont.load_default(64), "mm", stroke_width=1)
    return picture


def signposted(number):
    picture = scene(number).copy()
    picture.paste(ImageOps.scale(sign(WORDS[number]), 0.6 + 0.1 * number), (40 * number, 400 - 60 * number))
    return picture


def barred(seed):
    return ImageOps.expand(unrelated(seed).resize((254, 450), box=(230, 0, 569, 600)), (273, 0))


def watermarked(seed):
    picture, font = unrelated(seed), ImageFont.load_default(110)
    ImageDraw.Draw(picture, "RGBA").text((400, 300), "stockpix", (255, 255, 255, 130), font, "mm")
    return picture


def page(seed):
    letters, picture, font = random.Random(seed), Image.new("RGB", (620, 800), "white"), ImageFont.load_default(15)
    for y in range(60, 740, 22):
        words = ("".join(letters.choices("etaoinshrdlucmfwypgb", k=letters.randint(2, 9))) for _ in range(10))
        ImageDraw.Draw(picture).text((50, y), " ".join(words), "black", font)
    return picture


# How to draw each picture of a kind, and the query for it.
KINDS = {
    "words": (signposted, lambda number: sign(WORDS[number])),
    "side bars": (barred, barred),
    "watermark": (watermarked, watermarked),
    "pages": (page, page),
}


@pytest.fixture(scope="module")
def index_of(tmp_path_factory):
    """Of the first four pictures of a kind. They are added from memory, so no query is known as one of them."""

    @cache
    def build(kind):
        index = Index.create(tmp_path_factory.mktemp("kind"))
        for number in range(4):
            index.add_image(str(number), KINDS[kind][0](number))
        return index

    return build


@pytest.mark.parametrize("preset", ["default", "fast"])
@pytest.mark.parametrize("kind", KINDS)
def test_what_pictures_of_a_kind_share_makes_no_match(index_of, kind, preset):
    results = {number: index_of(kind).search(KINDS[kind][1](number), config=preset) for number in (0, 3, 4, 5)}
    assert not any(hit.is_query for hits in results.values() for hit in hits)
    found = {number: [hit.id for hit in hits if hit.match] for number, hits in results.items()}
    assert found == {0: ["0"], 3: ["3"], 4: [], 5: []}


@pytest.mark.parametrize("kind", KINDS)
def test_nor_does_it_in_a_comparison(kind):
    picture, query = KINDS[kind]
    assert [compare(query(number), picture(3)).match for number in (2, 3)] == [False, True]


def test_a_boxed_watermark_is_found_everywhere(index_of):
    hits = index_of("watermark").search(watermarked(4), WATERMARK)
    assert {hit.id: hit.match and overlap(hit.box, WATERMARK) > 0.8 for hit in hits} == dict.fromkeys("0123", True)


def plate(number):
    """All have one frame and one typeface, and an emblem over a word."""
    chance, picture = random.Random(number), Image.new("RGBA", (480, 300))
    draw, ink, ground = ImageDraw.Draw(picture), *((*chance.choices(own, k=3),) for own in (range(90), range(190, 256)))
    draw.rounded_rectangle((5, 5, 475, 295), 40, ground, ink, 6)
    draw.regular_polygon((240, 100, 75), 3 + number % 6, chance.uniform(0, 360), ink)
    draw.regular_polygon((chance.gauss(240, 15), chance.gauss(100, 15), 30), 3 + number // 3, 0, ground)
    word = "".join(chance.choice("AEIOU" if place % 2 else "BDFGKLMNPRSTVZ") for place in range(5))
    draw.text((240, 235), word, ink, ImageFont.load_default(90), "mm", stroke_width=1)
    return picture


def test_a_collection_that_is_full_of_one_layout_does_not_all_match(tmp_path):
    chance, shots = random.Random(0), {}
    for seed in range(72):
        picture, width = unrelated(seed).resize((400, 300)), chance.randint(130, 220)
        small = plate(seed % 12).resize((round(width * chance.uniform(0.75, 1)), width * 5 // 8), Image.LANCZOS)
        small, x, y = small.rotate(chance.uniform(-15, 15), Image.BICUBIC, True), *chance.choices(range(110), k=2)
        picture.paste(small, (x, y), small)
        shots[f"{seed % 12} {seed}"] = (
            picture.filter(ImageFilter.GaussianBlur(0.7)),
            (x, y, x + small.width, y + small.height),
        )
    with Index.create(tmp_path) as index:
        index.add_images((name, picture) for name, (picture, _) in shots.items())
        matches = [
            hit.id.split()[0] == name.split()[0]
            for name in list(shots)[:12]
            for hit in index.search(*shots[name], top=72)
            if hit.match
        ]
    assert matches.count(True) == 12 * 6
    assert matches.count(False) <= 0.05 * 12 * 66  # some plates have the same frame and nearly the same emblem


def with_logo(seed, x, y, hidden=None):
    """The logo is 210 pixels wide. Part of another scene covers the box `hidden` of it."""
    picture, logo = scene(seed).copy(), LOGO.resize((210, 210))
    if hidden:
        logo.paste(scene(5).crop((300, 300, 510, 510)).crop(hidden), hidden)
    picture.paste(logo, (x, y))
    return picture, (max(x, 0), max(y, 0), min(x + 210, 800), min(y + 210, 600))


@pytest.mark.parametrize(
    "place",
    [(0, 200, 150, (0, 0, 70, 210)), (1, 300, 200, (0, 140, 210, 210)), (2, 695, 150), (3, 200, -105)],
    ids=["left third hidden", "lower third hidden", "right half cut off", "upper half cut off"],
)
def test_an_object_that_is_partly_there_is_a_match(place):
    picture, box = with_logo(*place)
    found = compare(LOGO, picture)
    assert found.match and overlap(found.box, box) > 0.8
