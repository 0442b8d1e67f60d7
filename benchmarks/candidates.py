"""Searches with `ids`: their verdicts against those of a search of the whole index, and their time.

The look-alikes of a query are the wrong pictures that the whole search ranks highest. For the time, the same ids are
searched in the whole index and in a quarter of it. Times are of the processor, without the query's feature extraction.
"""

import random
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import Row, extracting_once, kept_index, load, parser_for, report

from gridsearch_core import Index
from gridsearch_core.evaluation import EvaluationSet

_MANY = 200


def verdicts(index: Index, dataset: EvaluationSet) -> list[Row]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for query in dataset.queries:
        truth, pick = dataset.truth_for(query), random.Random(query.name).sample
        right, junk = ({str((dataset.folder / n).resolve()) for n in names} for names in (truth.right, truth.junk))
        whole = index.search(example := (dataset.folder / query.image, query.box), top=_MANY)
        wrong = sorted(set(index.ids()) - right - junk)
        alike = [hit.id for hit in whole if hit.id not in right and hit.id not in junk]
        some_right = pick(sorted(right), min(5, len(right)))
        for name, lists in {
            f"right and random, {_MANY} in all": [[*right, *pick(wrong, min(len(wrong), max(0, _MANY - len(right))))]],
            "all right": [right],
            "5 right": [some_right],
            "1 right": [[one] for one in some_right],
            "50 look-alikes": [alike[:50]],
            "1 look-alike": [[one] for one in alike[:5]],
        }.items():
            for ids in map(set, lists):
                for column, found in (
                    ("given", ids),
                    ("matched", {hit.id for hit in index.search(example, ids=ids) if hit.match}),
                    ("matched by the whole search", {hit.id for hit in whole if hit.match} & ids),
                ):
                    counts[name].update({f"right {column}": len(found & right), f"wrong {column}": len(found - right)})
    return [{"candidates": name, **own} for name, own in counts.items()]


def times(index: Index, ids: list[str], dataset: EvaluationSet) -> Row:
    row: Row = {"pictures": len(index)}
    for count in (None, 1, 20, _MANY):
        seconds = []
        for query in dataset.queries:
            given = count and random.Random(query.name).sample(ids, min(count, len(ids)))
            start = time.process_time()
            index.search(dataset.folder / query.image, query.box, ids=given)
            seconds.append(time.process_time() - start)
        row[f"{count or 'no'} ids, ms"] = 1000 * median(seconds)
    return row


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="default")
    args = parser.parse_args()
    dataset, name = load(args, args.set), f"{args.set}-{args.preset}"
    with extracting_once(), kept_index(args, args.set, args.preset) as whole, TemporaryDirectory(dir=args.work) as temp:
        report(args.work, f"candidate-verdicts-{name}", verdicts(whole, dataset))
        whole.split(folders := [Path(temp, str(number)) for number in range(4)])
        with Index.open(folders[0]) as part:
            report(args.work, f"candidate-times-{name}", [times(each, part.ids(), dataset) for each in (part, whole)])


if __name__ == "__main__":
    main()
