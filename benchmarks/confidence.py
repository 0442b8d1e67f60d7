"""How often the hits at each level of confidence are right, with the object in the collection and without it.

A search counts the first hit in each of its best 100 pictures, junk aside. With the object present, every query
searches the whole set. With it absent, every second query searches a copy of the index from which all pictures of its
label have been removed: the right ones, the junk and the queries' own. A picture that shows the object, but is not in
the set's truth, counts as wrong in both.

A second table scores the odd and the even labels, in alphabetical order, apart. The constants of `pixel_check` were
first fitted on the odd labels of `logos`.
"""

import argparse
import os
import shutil
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from common import Row, extracting_once, kept_index, load, parser_for, report

from gridsearch_core import Hit, Index, PictureError, QueryError, check_config
from gridsearch_core.evaluation import Answer, EvaluationSet, Query, Truth, score
from gridsearch_core.evaluation.metrics import DEPTH
from gridsearch_core.pipeline.changes import override

EDGES = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
LEVELS = ("under 0.1", "0.1 to 0.3", "0.3 to 0.5", "0.5 to 0.7", "0.7 to 0.9", "0.9 to 0.99", "0.99 or more")
Config = dict[str, Any]
Found = dict[Query, dict[str, Hit]]
"""For each query, the first hit in each picture, by the picture's name and best first."""


def pipelines_of(preset: str, add_check: bool) -> dict[str, Config]:
    config = check_config(preset)
    rerankers, pipelines = config["search"]["rerankers"], {preset: config}
    if add_check and all(each["use"] != "pixel_check" for each in rerankers):
        checked = [*rerankers, {"use": "pixel_check"}]
        pipelines[f"{preset} + pixel_check"] = override(config, {"search": {"rerankers": checked}})
    return pipelines


def search_all(index: Index, dataset: EvaluationSet, queries: Sequence[Query], config: Config) -> Found:
    names = {str(path.resolve()): image for path, image in zip(dataset.paths, dataset.images, strict=True)}
    found: Found = {}
    for query in queries:
        junk, firsts = dataset.truth_for(query).junk, {}
        try:
            hits = index.search(dataset.folder / query.image, box=query.box, top=DEPTH + len(junk), config=config)
        except (PictureError, QueryError) as error:
            print(f"{query.name} has no hits: {error}")
            hits = []
        for hit in hits:
            if names[hit.id] not in junk and len(firsts) < DEPTH:
                firsts.setdefault(names[hit.id], hit)
        found[query] = firsts
    return found


@contextmanager
def without_label(path: Path, dataset: EvaluationSet, label: str) -> Iterator[Index]:
    def link_or_copy(source: str, target: str) -> None:
        """Segments and stored pixels are never changed. The manifest and the lock must be the copy's own."""
        (os.link if Path(source).suffix in (".segment", ".blobs") else shutil.copy)(source, target)

    truth = dataset.truth.get(label, Truth())
    images = {*truth.right, *truth.junk, *(query.image for query in dataset.queries if query.label == label)}
    with TemporaryDirectory(dir=path.parent) as folder:
        copy = shutil.copytree(path, Path(folder) / path.name, copy_function=link_or_copy)
        with Index.open(copy) as index:
            index.remove([dataset.folder / image for image in sorted(images.intersection(dataset.images))])
            yield index


def level_rows(dataset: EvaluationSet, present: Found, absent: Found) -> Iterator[Row]:
    hits, right = Counter[int](), Counter[int]()
    for query, firsts in present.items():
        truth = dataset.truth_for(query)
        for image, hit in firsts.items():
            hits[level := bisect_right(EDGES, hit.confidence)] += 1
            right[level] += image in truth.right
    accidents = Counter(bisect_right(EDGES, hit.confidence) for firsts in absent.values() for hit in firsts.values())
    for level, name in enumerate(LEVELS):
        yield {
            "confidence": name,
            "present: hits": hits[level],
            "present: share right": right[level] / hits[level] if hits[level] else "",
            "absent: hits": accidents[level],
            "absent: hits a search": accidents[level] / len(absent),
        }


def half_rows(dataset: EvaluationSet, present: Found, absent: Found) -> Iterator[Row]:
    answers = {
        query.name: [Answer(image, hit.box, hit.match) for image, hit in firsts.items()]
        for query, firsts in present.items()
    }
    labels = sorted({*dataset.truth, *(query.label for query in dataset.queries)})
    for half, own in {"odd": labels[::2], "even": labels[1::2], "all": labels}.items():
        queries = [query for query in dataset.queries if query.label in own]
        figures = score(replace(dataset, queries=queries), answers)
        alarms = [any(hit.match for hit in firsts.values()) for query, firsts in absent.items() if query.label in own]
        row = {"labels": half, "queries": len(queries)}
        row |= {name: figures.get(name, "") for name in ("map", "precision", "recall")}
        yield row | {"absent: searches": len(alarms), "absent: with a match": sum(alarms)}


def measure(
    args: argparse.Namespace, dataset: EvaluationSet, preset: str, pipelines: Mapping[str, Config]
) -> Iterator[tuple[str, Found, Found]]:
    with kept_index(args, args.set, preset) as index:
        path = index.path
        present = {name: search_all(index, dataset, dataset.queries, config) for name, config in pipelines.items()}
    absent: dict[str, Found] = {name: {} for name in pipelines}
    for label in sorted({query.label for query in dataset.queries[::2]}):
        queries = [query for query in dataset.queries[::2] if query.label == label]
        with without_label(path, dataset, label) as index:
            for name, config in pipelines.items():
                absent[name] |= search_all(index, dataset, queries, config)
    return ((name, present[name], absent[name]) for name in pipelines)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--presets", nargs="+", default=["default"])
    parser.add_argument("--add-pixel-check", action="store_true", help="also with it appended, where a preset lacks it")
    args = parser.parse_args()
    dataset, levels, halves = load(args, args.set), [], []
    for preset in args.presets:
        with extracting_once():
            for name, *found in measure(args, dataset, preset, pipelines_of(preset, args.add_pixel_check)):
                levels += [{"pipeline": name, **row} for row in level_rows(dataset, *found)]
                halves += [{"pipeline": name, **row} for row in half_rows(dataset, *found)]
    report(args.work, f"confidence-{args.set}", levels)
    report(args.work, f"confidence-halves-{args.set}", halves)


if __name__ == "__main__":
    main()
