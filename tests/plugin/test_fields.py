import numpy as np
import pytest
from toys import context_of, dotted, make_index

CELL, COLUMNS = 8, 12


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A field over several segments with deletions, and the (x, y, word, payload) rows of each picture by number."""
    pictures = {f"p{seed}": dotted(seed, count=seed % 7 * 30, words=9) for seed in range(28)}
    pictures["blank"] = dotted(0, count=0)
    index = make_index(tmp_path_factory.mktemp("fields"), pictures)
    index.remove(["p1", "p12", "p26"])
    assert index.info().segments >= 3
    collection = context_of(index, dotted(0)).collection
    assert {collection.id(number) for number in collection} == pictures.keys() - {"p1", "p12", "p26"}
    rows = {}
    for number in collection:
        pixels = pictures[collection.id(number)]
        rows[number] = [(x, y, *pixels[y, x, :2].tolist()) for y, x in np.argwhere(pixels[..., 0]).tolist()]
    return collection.fields["words"], rows


def test_postings_are_the_living_rows_with_each_word(stored):
    field, rows = stored
    words = [7, 200, 1, 7]
    found = field.postings(np.array(words))
    assert sorted(zip(found.asked, found.picture, found.row, strict=True)) == [
        (asked, picture, number)
        for asked, word in enumerate(words)
        for picture in rows
        for number, row in enumerate(rows[picture])
        if row[2] == word
    ]
    assert field.total_rows == sum(map(len, rows.values()))


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -3), slice(0)], ids=["sorted", "unsorted", "none"])
def test_gathers_answer_in_the_order_asked(stored, order):
    field, rows = stored
    table = np.array([(picture, number, *row) for picture in rows for number, row in enumerate(rows[picture])])
    picture, row, x, y, word, payload = table[order].T
    codes = field.codes(picture, row)
    np.testing.assert_array_equal(codes.term, word)
    np.testing.assert_array_equal(codes.payload[:, 0], payload)
    np.testing.assert_array_equal(field.cells(picture, row), y // CELL * COLUMNS + x // CELL)
    np.testing.assert_allclose(field.points(picture, row).xy, np.column_stack([x, y]) + 0.5, atol=0.01)


def test_masses_count_the_rows_of_each_cell(stored):
    field, rows = stored
    pictures, cells = np.array(list(rows)[::-1]), 8 * COLUMNS
    expected = np.zeros((len(pictures), 8, COLUMNS), int)
    for grid, picture in zip(expected, pictures, strict=True):
        for x, y, *_ in rows[picture]:
            grid[y // CELL, x // CELL] += 1
    np.testing.assert_array_equal(field.grid_masses(pictures), expected.ravel())
    masses = field.masses(pictures.repeat(cells), np.tile(np.arange(cells), len(pictures)))
    np.testing.assert_array_equal(masses, expected.ravel())
