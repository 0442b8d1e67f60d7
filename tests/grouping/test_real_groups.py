from PIL import Image, ImageDraw, ImageFont

from gridsearch_core import Index


def barred(picture):
    frame = Image.new("RGB", (800, 450))
    frame.paste(picture.resize((254, 450)), (273, 0))
    return frame


def marked(picture):
    ImageDraw.Draw(picture, "RGBA").text((320, 240), "stockpix", (255, 255, 255, 130), ImageFont.load_default(90), "mm")
    return picture


def sign(word):
    picture = Image.new("RGB", (420, 110), "white")
    ImageDraw.Draw(picture).text((210, 55), word, "black", ImageFont.load_default(64), "mm", stroke_width=1)
    return picture


def test_views_group_and_bars_a_watermark_or_a_typeface_do_not(data, tmp_path):
    photos = [Image.open(path).convert("RGB") for path in sorted((data / "objects/images").iterdir())[:48]]
    pictures = {f"view-{n}": photos[n] for n in range(8)}
    pictures |= {f"barred-{n}": barred(photos[n]) for n in range(8, 28, 4)}
    pictures |= {f"marked-{n}": marked(photos[n]) for n in range(28, 48, 4)}
    pictures |= {word: sign(word) for word in ("Harbour", "Station", "Market", "Theatre", "Bakery", "Parking")}
    with Index.create(tmp_path / "index") as index:
        index.add_images(pictures.items())
        found = [[member.id for member in group.members] for group in index.groups()]
    assert found == [[f"view-{n}" for n in range(first, first + 4)] for first in (0, 4)]
