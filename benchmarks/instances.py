"""The share of a set's true instances that a batch boxes, and the precision of its boxes.

A box is right if it has an intersection over union of 0.5 with a true box that no better one has taken. Junk, the
query's own picture, and right pictures that have no true boxes count neither way. The true boxes of `logos` are loose
and leave out many instances, so both figures are too low.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence

from common import Row, extracting_once, kept_index, load, parser_for, report

from gridsearch_core import Box, Index, search_batch
from gridsearch_core.evaluation import EvaluationSet
from gridsearch_core.evaluation.metrics import MIN_IOU, _iou, unboxed


def boxed(boxes: Sequence[Box], true_boxes: Sequence[Box]) -> int:
    left = list(true_boxes)
    for box in boxes:
        overlaps = [_iou(box, other) for other in left]
        if max(overlaps, default=0) >= MIN_IOU:
            del left[overlaps.index(max(overlaps))]
    return len(true_boxes) - len(left)


def measure(index: Index, dataset: EvaluationSet, instances: int | None) -> Row:
    names = {str(path.resolve()): image for path, image in zip(dataset.paths, dataset.images, strict=True)}
    examples = {query.name: [(dataset.folder / query.image, query.box)] for query in dataset.queries}
    start, count = time.process_time(), Counter[str]()
    found = search_batch(index, examples, instances=instances, threads=1).hits
    seconds = time.process_time() - start
    for query in dataset.queries:
        truth, boxes = dataset.truth_for(query), defaultdict(list)
        for hit in found.get(query.name, []):
            boxes[names[hit.id]].append(hit.box)
        count["true"] += sum(map(len, truth.right.values()))
        for image in boxes.keys() - truth.junk - unboxed(truth):
            true_boxes = truth.right.get(image, [])
            count.update(boxes=len(boxes[image]), boxed=boxed(boxes[image], true_boxes), matched=len(true_boxes))
            count["right" if true_boxes else "wrong"] += 1
    return {
        "instances": instances or "all",
        "true": count["true"],
        "boxed": count["boxed"] / count["true"],
        "boxed in matched pictures": count["boxed"] / max(1, count["matched"]),
        "precision of boxes": count["boxed"] / max(1, count["boxes"]),
        "right pictures": count["right"],
        "wrong pictures": count["wrong"],
        "ms a query": 1000 * seconds / len(examples),
    }


def main() -> None:
    args = parser_for(__doc__).parse_args()
    dataset = load(args, args.set)
    with kept_index(args, args.set, "default") as index, extracting_once():
        measure(index, dataset, 1)  # extracts the queries' features, which would count against the first row
        report(args.work, "instances", [measure(index, dataset, instances) for instances in (1, None)])


if __name__ == "__main__":
    main()
