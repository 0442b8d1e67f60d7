import shutil
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from gridsearch_core import ConfigError, Index, InputError, Shards
from gridsearch_core.demo import draw_logo, draw_scene, write_collection
from gridsearch_core.grouping.links import overlaps
from gridsearch_core.grouping.probes import Prober

SIZE, CROP = (320, 240), (150, 100, 300, 220)


def texture(seed):
    """Shares nothing with that of another seed."""
    cells = np.random.default_rng(seed).integers(0, 256, (18, 24, 3), np.uint8)
    return Image.fromarray(cells).resize(SIZE, Image.Resampling.BICUBIC)


def marked(picture):
    ImageDraw.Draw(picture, "RGBA").text((160, 120), "stockpix", (255, 255, 255, 170), ImageFont.load_default(56), "mm")
    return picture


def with_logo(picture, x, y):
    logo = draw_logo("volpek")
    logo.thumbnail((110, 110))
    picture.paste(logo, (x, y), logo.convert("RGBA"))
    return picture


def ids(groups):
    return [[member.id for member in group.members] for group in groups]


def make(path, pictures, config=None):
    index = Index.create(path, config)
    index.add_images((name, picture, {"first": name[0]}) for name, picture in pictures.items())
    return index


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    collage = Image.fromarray(np.hstack([texture(2), texture(3)]))
    pictures = {"a": texture(1), "a-same": texture(1), "a-small": texture(1).resize((240, 180))}
    pictures |= {"a-crop": texture(1).crop(CROP), "b": texture(2), "b-turned": texture(2).rotate(20), "c": texture(3)}
    pictures |= {"collage": collage, "alone": texture(4), "white": Image.new("RGB", SIZE, "white")}
    pictures |= {"white-same": pictures["white"], "red": Image.new("RGB", SIZE, "red")}
    pictures |= {f"marked-{n}": marked(texture(10 + n)) for n in range(2)}
    pictures |= {f"logo-{n}": with_logo(texture(20 + n), 20 + 80 * n, 110 - 40 * n) for n in range(3)}
    with make(tmp_path_factory.mktemp("groups") / "index", pictures) as index:
        yield index


@pytest.fixture(scope="module")
def groups(index):
    return index.groups()


def test_copies_crops_and_views_group_and_nothing_else_does(groups):
    assert ids(groups) == [
        ["a", "a-crop", "a-same", "a-small"],
        ["b", "b-turned", "collage"],
        ["c", "collage"],
        ["white", "white-same"],
    ]


def test_each_box_is_of_what_is_shared_in_the_pictures_own_pixels(groups):
    wanted = [CROP, (0, 0, 150, 120), CROP, np.multiply(CROP, 0.75)]
    assert np.allclose([member.box for member in groups[0].members], wanted, atol=4)
    assert np.allclose([group.members[-1].box for group in groups[1:3]], [(0, 0, 320, 240), (320, 0, 640, 240)], atol=6)


def test_a_logo_in_different_pictures_is_a_motif(index):
    motifs = index.groups(motifs=True)
    (logo,) = [group for group in motifs if "logo-0" in ids([group])[0]]
    assert ids([logo]) == [["logo-0", "logo-1", "logo-2"]]
    for n, member in enumerate(logo.members):
        x0, y0, x1, y1 = np.subtract(member.box, [20 + 80 * n, 110 - 40 * n] * 2)
        assert -15 < min(x0, y0) < 45 and 65 < max(x1, y1) < 125
    assert not {"a", "b", "c"} & {name for group in ids(motifs) for name in group}


def test_copies_crops_and_a_shared_backdrop_neither_swell_nor_join_motifs(tmp_path):
    demo = write_collection(tmp_path / "demo")
    scenes = {str(path): Image.open(path) for path in sorted(demo.photos.iterdir())[:14]}
    cuts = {n: (60, 20, 560, 480) if n % 2 else (100, 40, 780, 560) for n in (0, 1, 4, 6, 7)}
    crops = {f"crop-{n}": [*scenes.values()][n].crop(box) for n, box in cuts.items()}
    copies = {f"copy-{n}": [*scenes.values()][n].resize((560, 420)) for n in cuts}
    with make(tmp_path / "index", scenes | crops | copies) as index:
        motifs = index.groups(motifs=True)
    found = [{one.id: one.box for one in group.members if one.id in scenes} for group in motifs]
    for truth in demo.truth.values():
        (boxes,) = [own for own in found if own.keys() == truth.keys() & scenes.keys()]
        assert all(overlaps(np.array([box, truth[name]]))[0, 1] > 0.3 for name, box in boxes.items())


def test_scenes_that_are_only_built_of_like_parts_are_no_group(tmp_path):
    with make(tmp_path, {f"harbour-{seed}": draw_scene(seed).image for seed in (3, 15, 18, 20, 22, 26)}) as index:
        assert index.groups() == []


def test_a_filter_leaves_the_other_pictures_out(index):
    assert ids(index.groups(where={"first": "b"})) == [["b", "b-turned"]]
    assert index.groups(where={"first": "z"}) == []


def test_shards_and_one_thread_give_the_same_groups(index, groups, tmp_path):
    index.split(folders := [tmp_path / "one", tmp_path / "two"])
    with Shards.open(folders) as shards:
        assert shards.groups(threads=1) == groups


def test_progress_reaches_its_end_and_can_cancel(index):
    steps = []
    index.groups(where={"first": "b"}, progress=steps.append)
    assert (steps[-1].done, steps[-1].total) == (2, 2)
    with pytest.raises(ZeroDivisionError):
        index.groups(progress=lambda _: 1 / 0)


def test_many_copies_take_few_searches(tmp_path):
    small = np.array(texture(1).resize((160, 120)))
    noises = np.random.default_rng(0).integers(-2, 3, (30, *small.shape))
    pictures = {f"near-{n}": (small + noise).clip(0, 255).astype(np.uint8) for n, noise in enumerate(noises)}
    with (
        make(tmp_path / "index", pictures | {f"same-{n}": small for n in range(10)}) as index,
        patch.object(Prober, "probe", autospec=True, side_effect=Prober.probe) as probe,
    ):
        assert [len(group.members) for group in index.groups()] == [40]
    assert probe.call_count <= 4


def test_pages_group_with_their_files_gone_and_the_index_stays_as_it_is(tmp_path):
    (folder := tmp_path / "files").mkdir()
    texture(1).save(folder / "book.tif", save_all=True, append_images=[texture(2), texture(3)])
    texture(2).save(folder / "plate.jpg")
    with Index.create(tmp_path / "index") as index:
        index.add(folder)
        shutil.rmtree(folder)
        before = {path: path.read_bytes() for path in index.path.iterdir()}
        (group,) = index.groups()
        assert {path: path.read_bytes() for path in index.path.iterdir()} == before
    assert [member.page for member in group.members] == [2, None]
    assert group.to_json()["members"][0]["file"].endswith("book.tif")


def test_features_that_cannot_be_decoded_come_from_the_stored_pixels(tmp_path):
    pictures = {"a": texture(1), "a-turned": texture(1).rotate(10), "b": texture(2)}
    with make(tmp_path / "index", pictures, "paper") as index:
        assert ids(index.groups()) == [["a", "a-turned"]]


def test_an_empty_index_has_no_groups_and_bad_arguments_are_named(tmp_path):
    with Index.create(tmp_path / "index") as index:
        assert index.groups() == index.groups(motifs=True) == []
        with pytest.raises(InputError, match="threads"):
            index.groups(threads=0)
    with Index.create(tmp_path / "shapes", "shapes") as index, pytest.raises(ConfigError, match="cannot find groups"):
        index.groups()
