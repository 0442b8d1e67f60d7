"""The figures. docs/reference/evaluation.md defines each."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, count, islice
from statistics import fmean

from gridsearch_core import Box
from gridsearch_core.base.boxes import area, intersection

from .sets import Answer, EvaluationSet, Truth

DEPTH = 100
MIN_IOU = 0.5
FIGURES = ("map", "box_map", "top1", "precision", "recall", "false_alarms", "answered")


def score(dataset: EvaluationSet, answers: Mapping[str, Sequence[Answer]]) -> dict[str, float]:
    """Unrounded figures for ranked answers by query name. A figure with nothing to average is absent."""
    samples: dict[str, list[float]] = {name: [] for name in FIGURES}
    findable = 0
    for query in dataset.queries:
        truth = dataset.truth_for(query)
        ranked = _ranking(answers.get(query.name, ()), truth)
        verdicts = [answer.image in truth.right for answer in ranked[:DEPTH]]
        claims = list(compress(verdicts, (answer.match for answer in ranked)))
        samples["answered"].append(query.name in answers)
        samples["precision"] += claims
        findable += min(len(truth.right), DEPTH)
        if truth.right:
            samples["map"].append(_average_precision(verdicts, len(truth.right)))
            samples["top1"].append(any(verdicts[:1]))
        else:
            samples["false_alarms"].append(bool(claims))
        if any(truth.right.values()):
            samples["box_map"].append(_box_average_precision(ranked, truth))
    if samples["precision"] and findable:
        samples["recall"].append(sum(samples["precision"]) / findable)
    return {name: fmean(values) for name, values in samples.items() if values}


def _ranking(answers: Iterable[Answer], truth: Truth) -> list[Answer]:
    """The first answer in each picture that is not junk."""
    seen = set(truth.junk)
    ranked = []
    for answer in answers:
        if answer.image not in seen:
            seen.add(answer.image)
            ranked.append(answer)
    return ranked


def unboxed(truth: Truth) -> set[str]:
    """The right pictures that box_map passes over, because it has nothing to hold their boxes against."""
    return {image for image, boxes in truth.right.items() if not boxes} if any(truth.right.values()) else set()


def _box_average_precision(ranked: Sequence[Answer], truth: Truth) -> float:
    passed_over = unboxed(truth)
    verdicts = (
        answer.box is not None and any(_iou(answer.box, box) >= MIN_IOU for box in truth.right.get(answer.image, ()))
        for answer in ranked
        if answer.image not in passed_over
    )
    return _average_precision(verdicts, len(truth.right) - len(passed_over))


def _average_precision(verdicts: Iterable[bool], right: int) -> float:
    right_ranks = compress(count(1), islice(verdicts, DEPTH))
    return sum(so_far / rank for so_far, rank in enumerate(right_ranks, 1)) / min(right, DEPTH)


def _iou(one: Box, other: Box) -> float:
    overlap = area(intersection(one, other))
    return overlap / (area(one) + area(other) - overlap) if overlap else 0.0
