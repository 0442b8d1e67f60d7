import numpy as np
import pytest
from gridsearch_plugins.lib.matching.areas import areas_of, total_area
from gridsearch_plugins.lib.matching.copies import copies_in, originals, with_copies
from toys import context_of, dotted, make_index, write_files

from gridsearch_core.plugin import Candidate

SEEDS = [0, 1, 0, 2, 1, 0, 3, 3, 0]
REMOVED = 6


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    files = write_files(folder / "files", {f"{number}.png": dotted(seed) for number, seed in enumerate(SEEDS)})
    with make_index(folder / "index") as index:
        index.add(files, metadata={file: {"odd": number % 2} for number, file in enumerate(files)})
        index.remove(files[REMOVED])
        yield index


def collection_of(index, where=None):
    """Also the first picture with the content of each that is in the index."""
    collection = context_of(index, dotted(0), where=where).collection
    alive = np.flatnonzero(collection.fields["words"].alive).tolist()
    seeds = {picture: SEEDS[int(collection.id(picture)[-5])] for picture in alive}
    return collection, {picture: min(p for p in alive if seeds[p] == seeds[picture]) for picture in alive}


@pytest.mark.parametrize("where", [None, {"odd": 1}])
def test_the_first_of_equal_files_that_is_still_there_is_the_original(index, where):
    collection, first = collection_of(index, where)
    copies = copies_in(collection.fields["words"])
    assert set(np.flatnonzero(copies.is_original)) == set(first.values())
    assert list(zip(copies.originals, copies.pictures, strict=True)) == sorted(
        (original, picture) for picture, original in first.items() if original != picture
    )
    assert total_area(collection) == 4


@pytest.mark.parametrize("where", [None, {"odd": 0}, {"odd": 1}])
@pytest.mark.parametrize("most", [10_000, 70, 1])
def test_allowed_copies_get_the_matches_of_their_original_or_the_best_of_them(index, where, most):
    collection, first = collection_of(index, where)
    picture, priority = np.unique(list(first.values())).repeat(50), np.random.default_rng(0).random(200)
    which, owner = with_copies(collection.fields["words"], picture, priority, most)
    assert (np.diff(owner) >= 0).all()
    allowed = np.flatnonzero(collection.allowed).tolist()
    assert set(owner) == set(allowed)
    share = max(20, most // sum(first[number] != number for number in allowed))
    for number in allowed:
        best_first = sorted(np.flatnonzero(picture == first[number]), key=lambda match: -priority[match])
        assert sorted(which[owner == number]) == sorted(best_first[: 50 if first[number] == number else share])


def test_a_resized_copy_of_a_picture_is_no_second_witness():
    sizes = np.array([(800, 600), (400, 300), (800, 600), (800, 300)])
    boxes = [(80, 60, 400, 300), (40, 30, 200.5, 150), (100, 60, 420, 300), (80, 30, 400, 150)]
    assert originals([Candidate(n, 1.0, box) for n, box in enumerate(boxes)], sizes) == [True, False, True, True]


def test_a_large_picture_counts_as_several_and_a_small_one_as_one(toy_index):
    pictures = {"small": dotted(0), "large": dotted(1, shape=(1200, 1600))}
    collection = context_of(toy_index(pictures, index={"size": None}), dotted(0)).collection
    areas = areas_of(collection.fields["words"])
    assert {collection.id(number): area for number, area in enumerate(areas)} == {"small": 1, "large": 3}
