"""Accuracy and CPU time of `default` with another extractor or vocabulary, and of the `orb` preset."""

import time
from typing import Any

import cv2
from common import FEATURES, Row, load, parser_for, report

from gridsearch_core import Index, check_config
from gridsearch_core.evaluation import EvaluationSet, run_queries, score


def default_with(kind: str, **component: object) -> dict[str, Any]:
    """Naming another component drops the inherited query options, such as the tilted views, so they are given again."""
    inherited = check_config("default")["search"]["features"][FEATURES][kind]
    options = {key: value for key, value in inherited.items() if key != "query_beam"}  # which only a tree has
    halves = {"index": component, "search": options}
    return {"extends": "default"} | {half: {"features": {FEATURES: {kind: given}}} for half, given in halves.items()}


PIPELINES = {
    "default": {"extends": "default"},
    "hessian_affine": default_with("extractor", use="hessian_affine", fold_polarity=True),
    "orb": {"extends": "orb"},
    **{name: default_with("quantizer", use=name, signature_bits=128) for name in ("kmeans", "kd_forest", "annoy")},
}


def measure(name: str, index: Index, dataset: EvaluationSet) -> Row:
    start = time.process_time()
    kept = index.add(dataset.paths).unchanged
    seconds = "kept" if kept else time.process_time() - start
    return {"pipeline": name, "indexing cpu s": seconds, **score(dataset, run_queries(index, dataset).answers)}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--pipelines", nargs="+", choices=PIPELINES, default=list(PIPELINES))
    args = parser.parse_args()
    cv2.setNumThreads(1)
    dataset, rows = load(args, args.set), []
    for name in args.pipelines:
        with Index.open_or_create(args.work / f"{args.set}-{name}", PIPELINES[name], threads=1) as index:
            rows.append(measure(name, index, dataset))
    report(args.work, f"feature-pipelines-{args.set}", rows)


if __name__ == "__main__":
    main()
