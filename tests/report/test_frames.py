"""A frame that is exported for one object has the boxes of the others that were found in it."""

import json
from dataclasses import replace

import numpy as np
import pytest
import toys
from detection.collages import TOY
from films import slides, write_video
from toys import with_words

from gridsearch_core import Detector, search_batch
from gridsearch_core.base.totals import totals_of
from gridsearch_core.plugin import Reranker
from gridsearch_core.report.datasets import write_coco, write_crops, write_yolo
from gridsearch_core.report.export import to_coco, to_csv

OBJECTS = {"one": with_words(60), "two": with_words(240)}


class Sure(Reranker):
    def shortlist(self, collection):
        return len(collection)

    def rerank(self, query, candidates, context):
        """The box has a place of its own for each word, and is 20 pixels wide for each block of it."""
        field, word = context.collection.fields["words"], query.positives[0].rows["words"].term[:1]
        blocks, top = np.bincount(field.postings(word).picture) // 16, 32 * int(word[0] == 240)
        boxes = [(0, top, 20 * int(blocks[one.picture]), top + 24) for one in candidates]
        return [replace(one, box=box, match=True, confidence=0.9) for one, box in zip(candidates, boxes, strict=True)]


@pytest.fixture(params=["search", "ids", "detect"])
def found(request, tmp_path):
    """'one' is on screen from 0 to 1.5 s and at 4 s. 'two' joins it from 0.5 s, and is larger then."""
    frames = slides(60, 60, 60, 150, 150, 150, 150, 150, 60)
    frames[:5, 30:34, 8:12, 0] = 60
    frames[5:15, 40:44, 40:44, 0] = 240
    frames[5:10, 50:54, 40:44, 0] = 240
    video = write_video(tmp_path / "film.mkv", np.ascontiguousarray(frames))
    plugin = toys.plugin_of("reranker", sure=Sure)
    if request.param == "detect":
        search = {"rerankers": ["sure"]}
        hits = Detector(OBJECTS, TOY | {"search": search}, plugins=[*toys.PLUGINS, plugin]).detect(video)
        yield hits.by_object().hits, hits
        return
    with toys.make_index(tmp_path / "index", plugins=[plugin], search={"rerankers": ["sure"]}) as index:
        index.add(video)
        yield search_batch(index, OBJECTS, **({"ids": [video]} if request.param == "ids" else {})).hits, index


def categories_by_time(coco):
    times = {image["id"]: image["time"] for image in coco["images"]}
    return sorted((times[one["image_id"]], one["category_id"]) for one in coco["annotations"])


def test_every_object_of_an_exported_frame_is_boxed(found, tmp_path):
    results, pictures = found
    assert {name: sorted(hit.time for hit in hits) for name, hits in results.items()} == {"one": [0, 4], "two": [0.5]}
    expected = [(0, 1), (0.5, 1), (0.5, 2), (4, 1)]
    assert categories_by_time(to_coco(results)) == expected
    write_coco(results, tmp_path / "set.json", pictures, root=tmp_path)
    assert categories_by_time(json.loads((tmp_path / "set.json").read_text())) == expected
    write_yolo(results, tmp_path / "yolo", pictures)
    assert categories_by_time(json.loads((tmp_path / "yolo/coco.json").read_text())) == expected
    labels = sorted((tmp_path / "yolo/labels").iterdir())
    assert [[line[0] for line in file.read_text().splitlines()] for file in labels] == [["0"], ["0", "1"], ["0"]]


def test_tables_and_crops_keep_to_the_best_frames(found, tmp_path):
    results, pictures = found
    write_crops(results, tmp_path / "crops", pictures)
    assert len(list((tmp_path / "crops").glob("*/*.jpg"))) == len(to_csv(results).splitlines()) - 1 == 3


def test_area_is_a_mean_over_all_frames_and_not_the_best_alone(found):
    results, _ = found
    block = 20 * 24 / (96 * 64)
    assert totals_of(results["one"]).area == pytest.approx(block * (2 + 1 + 1 + 1) / 4, abs=1e-6)
    assert totals_of(results["two"]).area == pytest.approx(block * (2 + 1) / 2, abs=1e-6)


def test_an_appearance_that_is_taken_out_leaves_no_box(found):
    results, _ = found
    results["one"] = [hit for hit in results["one"] if hit.time == 4]
    assert categories_by_time(to_coco(results)) == [(0.5, 2), (4, 1)]
