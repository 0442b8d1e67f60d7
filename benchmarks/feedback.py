"""Whether further positive and negative examples help.

The first ten hits of each query, junk aside, are marked by the truth. The search is repeated with the right ones as
further positives, with the wrong ones as negatives, and with both, each with the box of its hit. Every row is scored
without the marked pictures, on the queries that still have a right picture left.
"""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

from common import extracting_once, kept_index, load, parser_for, report

from gridsearch_core import Box, Index
from gridsearch_core.evaluation import Answer, EvaluationSet, Query, Truth, score
from gridsearch_core.evaluation.metrics import DEPTH, unboxed

MARKED = 10
Examples = tuple[tuple[Path, Box], ...]


def repeat_query(
    index: Index, dataset: EvaluationSet, query: Query, preset: str
) -> tuple[Truth, dict[str, tuple[list[Answer], int]]]:
    """The truth about the unmarked pictures, and for each kind of feedback its answers and number of examples."""
    truth = dataset.truth_for(query)
    top = DEPTH + MARKED + len(truth.junk) + len(unboxed(truth))
    names = {str(path.resolve()): image for path, image in zip(dataset.paths, dataset.images, strict=True)}

    @cache  # with no right or no wrong hit, two kinds of feedback are the same search
    def search(positives: Examples, negatives: Examples) -> list[Answer]:
        examples = [(dataset.folder / query.image, query.box), *positives]
        hits = index.search(examples, negatives=list(negatives), top=top, config=preset)
        return [Answer(names[hit.id], hit.box, hit.match) for hit in hits]

    marked = [answer for answer in search((), ()) if answer.image not in truth.junk][:MARKED]
    seen = {answer.image for answer in marked}
    rest = Truth({image: boxes for image, boxes in truth.right.items() if image not in seen}, truth.junk | seen)
    if not rest.right:
        return rest, {}
    # A box that was clipped to the picture's edge may have nothing left in it.
    usable = [a for a in marked if min(a.box[2] - a.box[0], a.box[3] - a.box[1]) >= 1]
    right = tuple((dataset.folder / a.image, a.box) for a in usable if a.image in truth.right)
    wrong = tuple((dataset.folder / a.image, a.box) for a in usable if a.image not in truth.right)
    kinds = {"none": ((), ()), "positives": (right, ()), "negatives": ((), wrong), "both": (right, wrong)}
    return rest, {kind: (search(*sides), sum(map(len, sides))) for kind, sides in kinds.items()}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="default")
    args = parser.parse_args()
    dataset = load(args, args.set)
    queries, truths, answers, examples = [], {}, defaultdict(dict), defaultdict(int)
    with kept_index(args, args.set, args.preset) as index:
        for query in dataset.queries:
            with extracting_once():
                truths[query.name], outcomes = repeat_query(index, dataset, query, args.preset)
            # Each query gets a label of its own, for its marked pictures are its own.
            queries += [replace(query, label=query.name)] if outcomes else []
            for kind, (found, count) in outcomes.items():
                answers[kind][query.name] = found
                examples[kind] += count
    if not queries:
        raise SystemExit(f"No query has a right picture beyond its first {MARKED} hits, so there is nothing to score.")

    def figures(kind: str, among: list[Query]) -> dict[str, float]:
        return score(replace(dataset, queries=among, truth=truths), answers[kind])

    rows = []
    for kind in answers:
        gains = [figures(kind, [query])["map"] - figures("none", [query])["map"] for query in queries]
        counts = {"better": sum(gain > 0 for gain in gains), "worse": sum(gain < 0 for gain in gains)}
        row = {"feedback": kind, "queries": len(queries), "examples a query": examples[kind] / len(queries)}
        rows.append(row | counts | figures(kind, queries))
    report(args.work, f"feedback-{args.set}-{args.preset}", rows)


if __name__ == "__main__":
    main()
