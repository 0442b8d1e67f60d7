"""The contract tests of the three kinds that search."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Unpack

import numpy as np

from ..plugin import Candidate, Localizer, Reranker, Scorer
from .trial import Call, Setting, Trial


def check_scorer(component: type[Scorer], options: Mapping[str, Any] | None = None, **setting: Unpack[Setting]) -> None:
    """A stored picture is a candidate when it is the query, and it gives matches if it provides them."""
    trial = Trial("scorer", component, options, **setting)
    contract = trial.contract
    with trial.searches() as calls:
        for number, (query, _, context) in enumerate(calls):
            collection, so_far = context.collection, context.scores if len(trial.pipeline.scorers) > 1 else None
            scores = contract.scores(trial.call("score", query, collection, so_far), query, so_far)
            if number == 0:
                found = any(collection.id(picture).endswith("0.png") for picture in scores.candidates.tolist())
                found |= so_far is not None and bool(scores.backgrounds)  # a later scorer may only charge cells
                contract.expect(found, "a value for a stored picture that is the query itself", "none")
                if "matches" in trial.stage.words("provides"):
                    matched = any(len(matches.row) for matches in scores.matches)
                    contract.expect(matched, "matches, as it provides them", "none")


def check_localizer(
    component: type[Localizer], options: Mapping[str, Any] | None = None, **setting: Unpack[Setting]
) -> None:
    """It gives at least one and at most `count` boxes, best first, one to a picture and inside it."""
    trial = Trial("localizer", component, options, **setting)
    contract = trial.contract
    with trial.searches() as calls:
        for number, (query, _, context) in enumerate(calls):
            for count in (1, 100):
                found = contract.candidates(trial.call("locate", context.scores, count), query, context.collection)
                contract.expect(found or number, "a box for a stored picture that is the query itself", "none")
                contract.expect(len(found) <= count, f"at most the {count} boxes asked for", str(len(found)))
                pictures = {candidate.picture for candidate in found}
                contract.expect(len(pictures) == len(found), "one box to a picture", "several")
                _check_order(trial, found)
                _check_transforms(trial, found, number == 0)
                for candidate in found:
                    x0, y0, x1, y1 = box = tuple(map(float, candidate.box))
                    width, height = context.scores.field.sizes[candidate.picture].tolist()
                    inside = 0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height
                    contract.expect(inside, f"a box with an area inside its picture of {width} by {height}", str(box))


def check_reranker(
    component: type[Reranker], options: Mapping[str, Any] | None = None, **setting: Unpack[Setting]
) -> None:
    """It takes any list and any example, even without pixels, returns the best first, and keeps its promises."""
    trial = Trial("reranker", component, options, **setting)
    contract = trial.contract
    with trial.searches() as calls:
        for number, (query, candidates, context) in enumerate([*calls, *_without_pixels(calls[0])]):
            contract.count(trial.call("shortlist", context.collection), "shortlist")
            for given in ([], candidates[:1], candidates):
                found = contract.candidates(trial.call("rerank", query, given, context), query, context.collection)
                _check_order(trial, found)
            _check_transforms(trial, found, number == 0)


def _without_pixels(call: Call) -> list[Call]:
    """As for a packet, and as in an index whose pictures are away."""
    packets = tuple(replace(example, pixels=None, mask=None) for example in call.query.positives)
    away = copy.copy(call.context.collection)
    away._read_crops = lambda _, pictures, *__: [None] * len(pictures)
    context: Any = call.context
    return [
        call._replace(query=replace(call.query, positives=packets)),
        call._replace(context=replace(context, collection=away)),
    ]


def _check_transforms(trial: Trial, candidates: Sequence[Candidate], has_the_query: bool) -> None:
    if "transforms" in trial.stage.words("provides"):
        fitted = [candidate.transform for candidate in candidates if candidate.transform is not None]
        trial.contract.expect(
            fitted or not has_the_query, "a transform for a stored picture that is the query itself", "none"
        )
        is_affine = all(np.allclose(transform[2], (0, 0, 1)) for transform in fitted)
        trial.contract.expect(is_affine, "affine transforms, with (0, 0, 1) as the last row", "another")


def _check_order(trial: Trial, candidates: Sequence[Candidate]) -> None:
    for better, worse in pairwise(candidate.score for candidate in candidates):
        trial.contract.expect(better >= worse, "the best first", f"a score of {worse:.6g} after {better:.6g}")
