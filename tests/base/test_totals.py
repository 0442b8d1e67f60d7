from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from gridsearch_core import BatchReport, Finding, Hit, InputError, Totals
from gridsearch_core.base.totals import area_of, totals_of
from gridsearch_core.report.totals_table import totals_to_csv


def hit(name, box=(0, 0, 100, 50), **changes):
    return replace(Hit(name, 1, box, True, 0.9, (200, 100), file=name), **changes)


def report_of(*hits):
    return BatchReport({"fox": Finding([], list(hits), True), "owl": Finding([], [], True)}, [])


def test_the_union_of_boxes_is_what_a_mask_counts():
    random = np.random.default_rng(0)
    for count in range(12):
        boxes, mask = np.sort(random.integers(0, 20, (count, 2, 2)), axis=1).reshape(-1, 4), np.zeros((20, 20))
        for x0, y0, x1, y1 in boxes:
            mask[y0:y1, x0:x1] = 1
        assert area_of(boxes.tolist()) == mask.sum()


def test_pictures_weigh_alike_and_guesses_and_the_query_count_for_nothing():
    hits = [hit("a"), hit("a", (50, 25, 150, 75)), hit("b", (90, 45, 110, 55))]
    hits += [hit("c", match=False), hit("d", is_query=True)]
    assert totals_of(hits) == Totals(2, 3, 0, 0, pytest.approx((0.4375 + 0.01) / 2), (0.75 + 1) / 2)
    assert totals_of([]) == Totals(0, 0, 0, 0, None, None)


def test_an_appearance_weighs_as_its_seconds_and_is_one_however_many_boxes_it_has():
    long, short = {"video": "v", "start": 0, "end": 9}, {"video": "v", "start": 20, "end": 21}
    hits = [hit("v#1", **long), hit("v#1", (100, 50, 200, 100), **long), hit("v#2", (0, 0, 200, 100), **short)]
    assert totals_of(hits) == Totals(0, 3, 2, 10, 0.55, 0.55)


def test_totals_by_tags_numbers_and_missing_values():
    report = report_of(
        hit("a", metadata={"Tags": ["x", "y", "x"], "round": 10}),
        hit("b", metadata={"tags": "y", "round": "9.0"}),
        hit("c", metadata={"tags": [], "round": 9}),
    )
    assert [(row["metadata.tags"], row["pictures"]) for row in report.totals("TAGS")] == [("x", 1), ("y", 2), (None, 1)]
    both = [(row["metadata.round"], row["metadata.tags"]) for row in report.totals(["round", "tags"])]
    assert both == [("9", "y"), ("9", None), ("10", "x"), ("10", "y")]
    assert [(row["query"], row["instances"]) for row in report.totals()] == [("fox", 3), ("owl", 0)]
    with pytest.raises(InputError, match="'rund': the keys are round, tags, and the built-in folder"):
        report.totals("rund")


def test_totals_by_built_in_keys_which_metadata_can_hide():
    report = report_of(hit("/p/a.jpg", taken=datetime(2026, 5, 1, 23)), hit("C:\\q\\b.jpg"), hit("c", file=None))
    assert [row["folder"] for row in report.totals("folder")] == ["/p", "C:\\q", None]
    assert [(row["taken"], row["pictures"]) for row in report.totals("taken")] == [("2026-05-01", 1), (None, 2)]
    assert report_of(hit("/p/a", metadata={"folder": "own"})).totals("folder")[0]["metadata.folder"] == "own"


def test_the_table_keeps_values_as_text():
    assert totals_to_csv(report_of(hit("a", metadata={"pictures": "=1+1"})), "pictures").splitlines() == [
        "\ufeffquery,pictures,instances,appearances,seconds,area,centrality,complete,metadata.pictures",
        "fox,1,1,0,0.0,0.25,0.5,true,'=1+1",
    ]
