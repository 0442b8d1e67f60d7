"""A part of an upload, at the upload's own pixels."""

import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from source_files import pdf, svg


def upright(client, file, **fields):
    return client.post("/api/upright", files={"image": file}, data=fields)


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_box_shows_the_pixels_of_the_upright_picture(client, orientation, kind):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    noise = np.random.default_rng(0).integers(0, 256, (200, 1800, 3), np.uint8)
    Image.fromarray(noise).save(file := io.BytesIO(), kind, exif=exif)
    whole = ImageOps.exif_transpose(Image.open(file))
    response = upright(client, file.getvalue(), box="31,50,131,110", size=400)
    expected = np.asarray(whole.crop((31, 50, 131, 110)), float)
    # Noise that is one pixel off would differ by 85.
    assert np.abs(np.asarray(Image.open(response)) - expected).mean() < 10
    assert int(response.headers["X-Picture-Width"]) == whole.width
    assert Image.open(upright(client, file.getvalue(), box="31,50,131,110", size=50)).size == (50, 30)


@pytest.mark.parametrize(
    "drawing",
    [
        svg('<rect width="200" height="100" fill="white"/><rect width="100" height="100"/>'),
        pdf(("/MediaBox[0 0 200 100]", "0 0 100 100 re f")),
    ],
    ids=["svg", "pdf"],
)
def test_a_box_of_a_drawing_is_in_the_pixels_that_its_size_counts(client, drawing):
    middle = int(upright(client, drawing).headers["X-Picture-Width"]) // 2
    part = Image.open(upright(client, drawing, box=f"{middle - 10},10,{middle + 30},20")).convert("L")
    assert part.size == (40, 10)
    assert (np.asarray(part)[5] < 128).sum() == pytest.approx(10, abs=1)


def test_a_bad_box_or_size_is_refused(client):
    Image.new("RGB", (50, 50)).save(file := io.BytesIO(), "PNG")
    for fields, cause in ({"box": "0,0,90,9"}, "outside"), ({"box": "a"}, "four numbers"), ({"size": 5000}, "4,096"):
        response = upright(client, file.getvalue(), **fields)
        assert response.status_code == 400
        assert cause in response.json()["error"]
