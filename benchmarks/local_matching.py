"""The paper's Tables 1 and 2, on the features and vocabulary of the `paper` preset.

Table 1 sets the grid against NN-MI by precision at the same recall: for each query, the lower of the two recalls in
the top 100. Queries for which that is nothing are left out. Table 2 sets the grid against nearest-neighbour voting by
average precision, both after RANSAC. As in the paper, the negatives are two random pictures that show no object.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from time import process_time

import numpy as np
from common import FEATURES, FIELD, Row, extracting_once, kept_index, load, parser_for, pipeline_of, report
from gridsearch_plugins.lib.clustering.kmeans import nearest_exactly
from gridsearch_plugins.lib.matching.neighbours import nearest_rows
from reencoding import reencoded

from gridsearch_core import Index
from gridsearch_core.evaluation import Answer, EvaluationSet, Query, run_queries, score
from gridsearch_core.evaluation.metrics import DEPTH, _ranking
from gridsearch_core.plugin import Rows
from gridsearch_core.search.queries import extract_example
from gridsearch_core.store.records import Column
from gridsearch_core.store.snapshot import Snapshot
from gridsearch_core.store.trained import models_of

RAW = {
    "extends": "paper",
    "index": {"features": {FEATURES: {"quantizer": {"use": "raw_descriptors", "features_per_word": 24}}}},
    "search": {
        "features": {FEATURES: {"quantizer": {"query_words": 64, "query_beam": 6}}},  # for these words are small
        "scorers": [{"use": "neighbour_votes", "field": FIELD}],
        "localizer": {"branch": "rows"},
    },
}
# The scorer, whether it gets the negatives, and the rerankers.
METHODS = {
    "grid": ("mutual_information", True, []),
    "grid + RANSAC": ("mutual_information", True, ["ransac"]),
    "NN-MI": ("neighbour_information", True, []),
    "NN-MI, no negatives": ("neighbour_information", False, []),
    "votes": ("neighbour_votes", False, []),
    "votes + RANSAC": ("neighbour_votes", False, ["ransac"]),
}
Answers = dict[str, dict[str, list[Answer]]]


def neighbour_recall(index: Index, dataset: EvaluationSet, count: int = 20) -> Row:
    """Of the true nearest, for a few features of every eighth query."""
    searcher, pipeline = index._latest(), pipeline_of("paper")
    field, snapshot = searcher.collection().fields[FIELD], searcher.snapshot
    examples = (extract_example(pipeline, dataset.folder / query.image, query.box) for query in dataset.queries[1::8])
    # Flipped top to bottom, so that none is a copy of a stored feature.
    vectors = np.concatenate([example.features[FEATURES].vectors[:15] for example in examples])
    vectors = np.ascontiguousarray(vectors.reshape(-1, 4, 4, 8)[:, ::-1, :, -np.arange(8)].reshape(-1, 128))
    parts = [nearest_exactly(vectors, part.columns[Column.PAYLOAD.of(FIELD)], count)[1] for part in snapshot.segments]
    exact = np.sort(np.hstack(parts), axis=1)[:, :count]
    codes = field.quantizer.encode(vectors, field.model, True)
    found = nearest_rows(field, Rows(codes.term, codes.feature, codes.payload), len(vectors), count, count)
    return {
        "features": len(vectors),
        "nearest found": len(set(found.feature[found.distance <= exact[found.feature, 0]])) / len(vectors),
        f"nearest {count} found": int(np.sum(found.distance <= exact[found.feature, -1])) / exact.size,
    }


def precisions(dataset: EvaluationSet, queries: Sequence[Query], answers: Answers) -> Row:
    samples = []
    for query in queries:
        truth = dataset.truth_for(query)
        rankings = (_ranking(answers[method].get(query.name, ()), truth)[:DEPTH] for method in ("NN-MI", "grid"))
        ranks = [[rank for rank, hit in enumerate(hits, 1) if hit.image in truth.right] for hits in rankings]
        if found := min(map(len, ranks)):
            samples.append([found / len(truth.right), *(found / own[found - 1] for own in ranks)])
    means = dict(zip(("recall", "NN-MI", "grid"), map(fmean, zip(*samples, strict=True)), strict=False))
    return {"queries": len(samples), **means}


def report_tables(args: argparse.Namespace, dataset: EvaluationSet, answers: Answers) -> None:
    labels = sorted({query.label for query in dataset.queries})
    groups = {label: [query for query in dataset.queries if query.label == label] for label in labels}
    rows = []
    for label, queries in (groups | {"all": dataset.queries}).items():
        own = replace(dataset, queries=queries)
        by_ap = {f"AP, {method}": score(own, answers[method])["map"] for method in ("votes + RANSAC", "grid + RANSAC")}
        rows.append({"label": label, **precisions(dataset, queries, answers), **by_ap})
    report(args.work, f"paper-tables-{args.set}", rows)


def main() -> None:
    parser = parser_for(__doc__)
    parser.set_defaults(preset="paper")
    args = parser.parse_args()
    dataset, answers, rows = load(args, args.set), {}, []
    shown = {image for truth in dataset.truth.values() for image in (*truth.right, *truth.junk)}
    plain = sorted(set(dataset.images) - shown)
    negatives = [dataset.folder / image for image in np.random.default_rng(0).choice(plain, 2, replace=False)]
    with (
        extracting_once(),
        kept_index(args, args.set, "paper") as words,
        reencoded(args, "raw", RAW, models_of(Snapshot.latest(words.path))[FEATURES]) as raw,
    ):
        run_queries(raw, dataset, {"search": {"rerankers": []}})  # so that no row's time has the queries' extraction
        for method, (scorer, has_negatives, rerankers) in METHODS.items():
            index, start = words if scorer == "mutual_information" else raw, process_time()
            index.search = partial(Index.search, index, negatives=negatives if has_negatives else ())
            search = {"scorers": [{"use": scorer, "field": FIELD}], "rerankers": rerankers}
            answers[method] = run_queries(index, dataset, {"search": search}).answers
            time = 1000 * (process_time() - start) / (len(dataset.queries) + 1)
            rows.append({"method": method, **score(dataset, answers[method]), "CPU ms": time})
        report(args.work, f"local-matching-{args.set}", rows)
        report_tables(args, dataset, answers)
        sizes = {"MB, words": words.info().index_bytes / 1e6, "MB, raw": raw.info().index_bytes / 1e6}
        report(args.work, f"neighbour-recall-{args.set}", [neighbour_recall(raw, dataset) | sizes])


if __name__ == "__main__":
    main()
