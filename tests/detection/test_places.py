"""Names and boxes by the default pipeline."""

import numpy as np
import pytest
from detection.collages import collage, logo, names, overlap
from films import write_video
from PIL import Image, ImageDraw, ImageOps

from gridsearch_core import Detector
from gridsearch_core.demo import LOGO_NAMES


@pytest.fixture(scope="module")
def detector():
    return Detector({name: logo(name) for name in LOGO_NAMES})


def assert_found(found, wanted_names, boxes):
    assert sorted(names(found)) == sorted(wanted_names)
    for name, box in zip(wanted_names, boxes, strict=True):
        assert max(overlap(one.box, box) for one in found if one.name == name) > 0.7


def test_every_instance_is_named_and_boxed_in_the_picture(detector):
    fox, moon = logo("volpek", 150), logo("marelune", 170)
    picture, boxes = collage((fox, 20, 20), (fox, 300, 190), (moon, 250, 10))
    assert_found(detector.detect(picture), ["volpek", "volpek", "marelune"], boxes)
    assert detector.detect([collage()[0], np.zeros((1, 1, 3), np.uint8)]) == []


def test_a_box_is_in_the_upright_pixels_of_a_phones_photograph(detector, tmp_path):
    picture, boxes = collage((logo("volpek", 700), 2000, 2900), size=(3000, 4000))
    (exif := Image.Exif())[0x0112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "phone.jpg", exif=exif)
    found = detector.detect(tmp_path / "phone.jpg")
    assert_found(found, ["volpek"], boxes)
    assert found[0].size == (3000, 4000)


def test_a_page_of_a_document_is_named(detector, tmp_path):
    pages = [collage(size=(240, 180))[0], collage((logo("volpek", 150), 30, 10), size=(240, 180))[0]]
    pages[0].save(tmp_path / "two.pdf", save_all=True, append_images=pages[1:])
    assert [(one.name, one.page) for one in detector.detect(tmp_path / "two.pdf")] == [("volpek", 2)]


def test_two_instances_in_a_video_are_on_screen_once(detector, tmp_path):
    picture, boxes = collage((logo("volpek", 150), 20, 20), (logo("volpek", 150), 300, 190))
    frames = [np.asarray(collage()[0])] * 5 + [np.asarray(picture)] * 10
    found = detector.detect(write_video(tmp_path / "film.mkv", frames))
    assert_found(found, ["volpek", "volpek"], boxes)
    assert {(one.start, one.end) for one in found} == {(0.5, 1.5)}
    assert found.by_object().queries["volpek"].seconds == 1


@pytest.mark.parametrize("shown", ["plain", "variant"])
def test_of_two_objects_that_look_alike_the_right_one_gets_the_place(shown):
    variant = logo("volpek").copy()
    variant.paste(logo("marelune", 90), (variant.width - 90, 0))
    objects = {"plain": logo("volpek"), "variant": variant}
    picture, boxes = collage((objects[shown].resize((200, round(variant.height * 200 / 240))), 100, 60))
    assert_found(Detector(objects).detect(picture), [shown], boxes)


def test_a_logo_is_found_inside_a_known_product():
    packet, _ = collage((logo("volpek", 130), 15, 15), (logo("marelune", 150), 140, 150), size=(300, 320))
    ImageDraw.Draw(packet).text((15, 250), "Oat flakes\n500 g", font_size=26)
    picture, (box,) = collage((packet, 100, 20))
    found = Detector({"packet": packet, "volpek": logo("volpek")}).detect(picture)
    assert_found(found, ["packet", "volpek"], [box, (115, 35, 245, 35 + logo("volpek", 130).height)])


def test_a_mirror_image_is_found_on_request(detector):
    picture, boxes = collage((ImageOps.mirror(logo("marelune", 200)), 60, 40))
    assert detector.detect(picture) == []
    assert_found(Detector({"marelune": logo("marelune")}, mirror=True).detect(picture), ["marelune"], boxes)


def test_a_pipeline_with_binary_features_detects():
    picture, boxes = collage((logo("volpek", 200), 60, 40))
    assert_found(Detector({"volpek": logo("volpek")}, "orb").detect(picture), ["volpek"], boxes)
