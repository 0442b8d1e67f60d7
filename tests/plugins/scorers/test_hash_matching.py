import numpy as np
import pytest
from gridsearch_plugins.lib.matching.neighbours import distinct_points, nearest_rows
from toys import Red, context_of, dotted, make_index, plugin_of

from gridsearch_core.plugin import Codes, Rows, ranges


class TwoTables(Red):
    def encode(self, vectors, model, is_query):
        feature = np.repeat(np.arange(len(vectors)), 2)
        return Codes((vectors[:, :1] + np.array([0, 256])).ravel(), feature, vectors[feature, 1:])

    def distances(self, payload, lists, model):
        asked = np.repeat(payload[:, 0], lists.stops - lists.starts)
        return abs(lists.payload[ranges(lists.starts, lists.stops), 0] - asked.astype(np.float32))


@pytest.mark.parametrize("removed", [[], ["p1"]])
def test_each_point_within_the_limit_is_a_neighbour_once(tmp_path, removed):
    pictures = {f"p{seed}": dotted(seed, count=60, words=3) for seed in range(3)}
    changes = {"features": {"dots": {"quantizer": "two"}}}
    index = make_index(tmp_path / "index", pictures, [plugin_of("quantizer", two=TwoTables)], index=changes)
    index.remove(removed)
    collection = context_of(index, dotted(0)).collection
    field, asked = collection.fields["words"], np.array([[1, 30], [2, 200]], np.uint8)
    codes = TwoTables().encode(asked, {}, True)
    both = nearest_rows(field, Rows(codes.term, codes.feature, codes.payload), 2, 999, 999, limit=40.5)
    found, point = distinct_points(field, both)
    dots = {name: pixels[pixels[..., 0] > 0].tolist() for name, pixels in pictures.items()}
    expected = [
        (picture, feature, number)
        for picture in collection
        for feature, (red, green) in enumerate(asked.tolist())
        for number, pixel in enumerate(dots[collection.id(picture)])
        if pixel[0] == red and abs(pixel[1] - green) <= 40
    ]
    assert sorted(zip(found.picture.tolist(), found.feature.tolist(), point.tolist(), strict=True)) == expected
    assert len(both.row) == 2 * len(expected) > 20
    assert found.radius.tolist() == [40.5, 40.5]
