"""A verdict is about the object and the picture, whatever else the index holds and however it came to hold it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from plugins.presets.test_presets import overlap

from gridsearch_core import Index, QueryError
from gridsearch_core.demo import LOGO_NAMES, draw_logo, write_collection
from gridsearch_core.indexing import commit

LOGO = draw_logo("volpek")
KEYPOINTS_ALONE = {"search": {"rerankers": [{"use": "verification", "further_guesses": True}, "query_expansion"]}}
WITH_PIXELS = {"search": {"rerankers": [*KEYPOINTS_ALONE["search"]["rerankers"], "pixel_check"]}}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return write_collection(tmp_path_factory.mktemp("sample"), 9)


@pytest.fixture(scope="module")
def files(sample):
    return sorted(str(path.resolve()) for path in sample.photos.iterdir())


@pytest.fixture(scope="module")
def index(tmp_path_factory, files):
    with Index.create(tmp_path_factory.mktemp("whole")) as index:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(commit, "is_enough", lambda *_: True)  # so that the vocabulary is final, and can be shared
            index.add(files, metadata={file: {"third": number % 3} for number, file in enumerate(files)})
        yield index


@pytest.fixture
def empty(index, tmp_path):
    """With the vocabulary of `index`."""
    with Index.create(tmp_path / "empty", like=index.path) as other:
        yield other


def matches(index, *query, **options):
    return {hit.id for hit in index.search(*query, **options) if hit.match}


def assert_same_verdicts(hits, wanted):
    assert any(hit.match for hit in wanted)
    assert {hit.id: (hit.match, hit.confidence) for hit in hits} == {
        hit.id: (hit.match, pytest.approx(hit.confidence, abs=0.01)) for hit in wanted
    }
    assert {hit.id: hit.box for hit in hits if hit.match} == {
        hit.id: pytest.approx(hit.box, abs=0.5) for hit in wanted if hit.match
    }


def test_each_of_48_copies_on_a_wall_is_boxed(empty, files):
    logo, wall = LOGO.resize((88, 88)), Image.new("RGB", (800, 600), "white")
    corners = [(6 + 100 * column, 6 + 100 * row) for row in range(6) for column in range(8)]
    for corner in corners:
        wall.paste(logo, corner)
    empty.add(files[1:4])
    empty.add_image("wall", wall)
    boxes = [hit.box for hit in empty.search(logo, top=100, instances=100) if hit.match]
    assert len(boxes) == 48
    assert all(max(overlap(box, (x, y, x + 88, y + 88)) for box in boxes) > 0.7 for x, y in corners)


def test_all_of_300_identical_pictures_are_returned(tmp_path):
    (tmp_path / "files").mkdir()
    ImageOps.expand(LOGO.resize((120, 120)), 20, "white").save(first := tmp_path / "files/0.png")
    for number in range(1, 300):
        shutil.copy(first, first.with_stem(str(number)))
    with Index.create(tmp_path / "index", {"extends": "default", "index": {"size": 160}}) as index:
        index.add(first.parent)
        every, some = index.search(LOGO, top=1000), index.search(LOGO, top=299)
    assert (len({hit.id for hit in every if hit.match}), every.complete) == (300, True)
    assert (sum(hit.match for hit in some), some.complete) == (299, False)


def test_copies_of_the_query_s_picture_change_no_other_verdict(index, empty, sample, files, tmp_path):
    query = files[0], sample.truth["volpek"][files[0]]
    copies = [str(shutil.copy(files[0], tmp_path.resolve() / f"{number}.jpg")) for number in range(8)]
    empty.merge(index.path)
    empty.add(copies)
    hits = empty.search(*query, top=100)
    assert {hit.id for hit in hits if hit.match} == {*sample.truth["volpek"], *copies}
    assert_same_verdicts([hit for hit in hits if hit.id not in copies], index.search(*query))


@pytest.mark.parametrize("preset", ["default", "fast"])
def test_a_filter_changes_no_verdict_and_lets_no_other_picture_through(index, sample, files, preset):
    every = index.search(LOGO, config=preset)
    assert {hit.id for hit in every if hit.match} == sample.truth["volpek"].keys()
    for third in range(3):
        hits, allowed = index.search(LOGO, where={"third": third}, config=preset), set(files[third::3])
        assert {hit.id for hit in hits} <= allowed
        assert {hit.id: hit.confidence for hit in hits if hit.match} == {
            hit.id: pytest.approx(hit.confidence) for hit in every if hit.match and hit.id in allowed
        }


def test_two_examples_find_what_each_finds_and_a_repeated_one_what_it_finds_once(index, sample):
    apart = {name: matches(index, sample.logos[name]) for name in LOGO_NAMES[1:]}
    assert apart == {name: sample.truth[name].keys() for name in apart}
    assert matches(index, [sample.logos[name] for name in apart]) == set.union(*apart.values())
    assert matches(index, [sample.logos["orbido"]] * 3) == apart["orbido"]


def backwards_in_parts(index, files):
    for part in (files[:2:-1], files[2:0:-1], files[0]):
        index.add(part)
    assert index.info().segments > 1


def removed_and_added_again(index, files):
    index.add(files)
    index.remove(files[:2])
    index.add(files[:2])


@pytest.mark.parametrize("fill", [backwards_in_parts, removed_and_added_again])
def test_the_history_of_an_index_changes_no_verdict(index, empty, sample, files, fill):
    fill(empty, files)
    for logo in sample.logos.values():
        assert_same_verdicts(empty.search(logo), index.search(logo))


def test_a_packet_has_no_pixels_and_keeps_the_verdict_of_its_keypoints(files, tmp_path):
    with Index.create(tmp_path, "hash-bits") as index:
        index.add(files[:3])
        packet = index.query_encoder().encode(files[0])
        checked, unchecked = (
            index.search(packet, config={"search": {"rerankers": ["verification", *last]}})
            for last in (["pixel_check"], [])
        )
    assert_same_verdicts(checked, unchecked)


def test_so_does_an_index_of_format_1_whose_files_are_away(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "fixtures/format-1-files", tmp_path / "old")
    with Index.open(folder) as old:
        assert_same_verdicts(old.search(LOGO, config=WITH_PIXELS), old.search(LOGO, config=KEYPOINTS_ALONE))


@pytest.mark.parametrize("preset", ["default", "fast"])
@pytest.mark.parametrize(
    "box",
    [(0, 300, 800, 306), (400, 0, 406, 600), (0, 280, 800, 320), (400, 300, 408, 308), (680, 480, 800, 600)],
    ids=["thin row", "thin column", "strip", "tiny", "corner"],
)
def test_an_awkward_box_matches_no_other_picture(index, files, box, preset):
    with Image.open(files[3]) as picture:
        hits = index.search(np.asarray(picture), box, config=preset)
    assert [hit for hit in hits if hit.match and hit.id != files[3]] == []
    assert all(0 <= hit.confidence <= 1 and np.isfinite([hit.score, *hit.box]).all() for hit in hits)


def test_a_mirrored_query_matches_only_on_request(index, sample):
    mirrored = ImageOps.mirror(draw_logo("orbido"))
    assert matches(index, mirrored) == set()
    assert matches(index, mirrored, mirror=True) == sample.truth["orbido"].keys()


def test_a_flat_query_is_refused_and_a_filter_that_allows_nothing_finds_nothing(index):
    with pytest.raises(QueryError, match="too plain"):
        index.search(Image.new("RGB", (200, 200), "grey"))
    assert index.search(LOGO, where={"third": 3}) == []


def test_an_index_of_a_flat_picture_has_no_candidates(empty):
    empty.add_image("flat", Image.new("RGB", (200, 200), "grey"))
    assert empty.search(LOGO) == []
