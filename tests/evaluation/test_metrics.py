import csv
import json
import random
import runpy
from pathlib import Path

import pytest

from gridsearch_core.evaluation import Answer, EvaluationSet, Query, QueryRun, Truth, load_set, score

SQUARE = (0, 0, 10, 10)


def figures(right, answers, junk=()):
    dataset = EvaluationSet(Path(), [], [Query("q", "logo", "own")], {"logo": Truth(right, set(junk))})
    return score(dataset, {"q": [Answer(each) if isinstance(each, str) else each for each in answers]})


def test_average_precision_divides_by_every_right_picture():
    assert figures({"a": [], "b": [], "c": []}, ["x", "a", "y", "z", "b"]) == {
        "map": pytest.approx((1 / 2 + 2 / 5) / 3),
        "top1": 0,
        "answered": 1,
    }


def test_junk_repeats_and_the_own_picture_take_no_rank():
    found = figures({"own": [], "a": [], "b": []}, ["own", "junk", "a", "a", "b"], junk=["junk"])
    assert (found["map"], found["top1"]) == (1, 1)


def test_a_picture_both_right_and_junk_is_right():
    assert figures({"a": []}, ["x", "a"], junk=["a"])["map"] == 0.5


def test_only_a_hundred_pictures_count():
    names = [str(number) for number in range(150)]
    assert figures({name: [] for name in names}, names)["map"] == 1
    assert figures({"99": []}, names)["map"] == 0.01
    assert figures({"100": []}, names)["map"] == 0


@pytest.mark.parametrize(
    ("box", "expected"), [(SQUARE, 1), ((0, 0, 10, 5), 1), ((0, 0, 10, 4.9), 0), ((20, 20, 30, 30), 0), (None, 0)]
)
def test_a_box_needs_half_the_union(box, expected):
    assert figures({"a": [(50, 50, 60, 60), SQUARE]}, [Answer("a", box)])["box_map"] == expected


def test_only_the_first_box_in_a_picture_counts():
    assert figures({"a": [SQUARE]}, [Answer("a", (20, 20, 30, 30)), Answer("a", SQUARE)])["box_map"] == 0


def test_box_map_passes_over_right_pictures_without_a_true_box():
    assert figures({"a": [], "b": [SQUARE]}, ["a", "x", Answer("b", SQUARE)])["box_map"] == 0.5


def test_matches_are_pooled_and_a_missing_answer_scores_zero():
    queries = [Query(name, label, "own") for name, label in zip("pqrs", ("logo", "logo", "none", "none"), strict=True)]
    dataset = EvaluationSet(Path(), [], queries, {"logo": Truth({"a": [], "b": []})})
    answers = {
        "p": [Answer("a", match=True), Answer("b"), Answer("x", match=True)],
        "r": [Answer("a", match=True)],
        "s": [Answer("a")],
    }
    assert score(dataset, answers) == pytest.approx(
        {"map": 0.5, "top1": 0.5, "precision": 1 / 3, "recall": 1 / 4, "false_alarms": 0.5, "answered": 0.75}
    )


def test_a_set_with_no_right_answer_has_no_recall():
    assert figures({}, [Answer("x", match=True)]) == {"precision": 0, "false_alarms": 1, "answered": 1}


@pytest.mark.parametrize("seed", range(40))
def test_figures_equal_the_reference_scorer(data, tmp_path, seed):
    chance = random.Random(seed)
    images = [f"images/{number}.jpg" for number in range(chance.choice([6, 30, 220]))]
    (tmp_path / "images").mkdir()
    for image in images:
        (tmp_path / image).touch()

    def box(share):
        x, y = chance.randrange(3), chance.randrange(3)
        return (x, y, x + chance.randint(2, 4), y + chance.randint(2, 4)) if chance.random() < share else None

    def write(name, header, rows):
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows([header.split(","), *rows])

    truth = [["a", image, "", "", "", "", 0] for image in images[:2]]
    for label, boxed in zip("abc", (1, 0.7, 0), strict=True):
        for image in chance.choices(images, k=chance.randrange(2 * len(images))):
            truth.append([label, image, *(box(boxed) or [""] * 4), int(chance.random() < 0.2)])
    queries = [[f"q{at}", label, chance.choice(images), "", "", "", ""] for at, label in enumerate("aabbccdd")]
    write("truth.csv", "label,image,x0,y0,x1,y1,junk", truth)
    write("queries.csv", "query,label,image,x0,y0,x1,y1", queries)
    matching = chance.choice([0, 0.01, 0.5])
    answers = {
        name: [
            Answer(image, box(0.9), chance.random() < matching)
            for image in chance.choices(images, k=chance.randrange(3 * len(images)))
        ]
        for name, *_ in queries
        if chance.random() < 0.85
    }

    written = {line["query"]: line["hits"] for line in map(json.loads, QueryRun(answers).to_jsonl().splitlines())}
    expected = runpy.run_path(str(data.parent / "bench" / "score.py"))["score"](tmp_path, written)
    assert {name: round(value, 3) for name, value in score(load_set(tmp_path), answers).items()} == expected
