"""Floors under the headline figures, on as much of the real sets as a test run can afford."""

from dataclasses import replace

import pytest

from gridsearch_core import Index
from gridsearch_core.evaluation import Truth, load_set, run_queries, score

# Every nth picture and query, and each preset's floors. Another vocabulary moves a figure by up to 0.02.
SETS = {
    "logos": (
        4,
        2,
        {
            "default": {"map": 0.655, "box_map": 0.475, "precision": 0.92, "recall": 0.39},
            "fast": {"map": 0.46, "box_map": 0.31, "precision": 0.945, "recall": 0.18},
        },
    ),
    "landmarks": (2, 1, {"default": {"map": 0.77, "precision": 0.965, "recall": 0.565}}),
}


def part_of(dataset, every_picture, every_query):
    images = set(dataset.images[::every_picture])
    truth = {
        label: Truth({image: boxes for image, boxes in whole.right.items() if image in images}, whole.junk)
        for label, whole in dataset.truth.items()
    }
    return replace(dataset, images=sorted(images), queries=dataset.queries[::every_query], truth=truth)


@pytest.mark.parametrize("name", SETS)
def test_no_figure_falls_below_its_floor(data, tmp_path, name):
    *steps, floors = SETS[name]
    dataset = part_of(load_set(data / name), *steps)
    with Index.create(tmp_path) as index:
        index.add(dataset.paths)
        for preset, least in floors.items():
            figures = score(dataset, run_queries(index, dataset, preset).answers)
            assert {figure: figures[figure] for figure in least if figures[figure] < least[figure]} == {}, preset
