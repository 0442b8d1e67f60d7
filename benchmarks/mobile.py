"""The `hash-bits` preset under each hash function, searched with whole photos and with packets of several sizes."""

from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

from common import FEATURES, Row, extracting_once, load, parser_for, report

from gridsearch_core import Index, check_config
from gridsearch_core.evaluation import Answer, EvaluationSet, score

QUANTIZERS = ["hash_bits", "spica", "semi_supervised_hash", "sequential_hash"]


def with_quantizer(name: str) -> dict[str, object]:
    config = check_config("hash-bits")
    config["index"]["features"][FEATURES]["quantizer"]["use"] = name
    return config


def figures(
    index: Index, dataset: EvaluationSet, prepare: Callable[..., tuple[object, ...]], config: Row | None = None
) -> Row:
    names = {str(path.resolve()): image for path, image in zip(dataset.paths, dataset.images, strict=True)}
    answers = {}
    for query in dataset.queries:
        hits = index.search(*prepare(dataset.folder / query.image, query.box), top=100, config=config)
        answers[query.name] = [Answer(names[hit.id], hit.box, hit.match) for hit in hits]
    return score(dataset, answers)


def sparse_rows(work: Path, dataset: EvaluationSet) -> Iterator[Row]:
    """In an index of five pictures, a feature's buckets hold fewer postings than it keeps."""
    (scorer,) = check_config("hash-bits")["search"]["scorers"]
    with Index.open_or_create(work / f"{dataset.folder.name}-five", "hash-bits", threads=1) as index:
        index.add(dataset.paths[:5])
        for radius in (0, 1):
            for limit in (None, scorer["max_distance"]):
                probing = {FEATURES: {"quantizer": {"query_radius": radius}}}
                search = {"features": probing, "scorers": [scorer | {"max_distance": limit}]}
                found = figures(index, dataset, lambda *example: example, {"search": search})
                yield {"query_radius": radius, "max_distance": limit, **found}


def main() -> None:
    parser = parser_for(__doc__)
    parser.set_defaults(set="covers")
    parser.add_argument("--quantizers", nargs="+", default=QUANTIZERS)
    parser.add_argument("--bytes", nargs="+", type=int, default=[512, 1024, 2048])
    parser.add_argument("--sparse", action="store_true", help="also false alarms in an index of five pictures")
    args = parser.parse_args()
    dataset, rows = load(args, args.set), []
    with extracting_once() as remembered, patch("gridsearch_core.api.encoder.extract_example", remembered):
        for name in args.quantizers:
            with Index.open_or_create(args.work / f"{args.set}-{name}", with_quantizer(name), threads=1) as index:
                index.add(dataset.paths)
                encoder = index.query_encoder()
                rows.append({"quantizer": name, "query": "photo", **figures(index, dataset, lambda *example: example)})
                for size in args.bytes:
                    found = figures(index, dataset, lambda *example: (encoder.encode(*example, max_bytes=size),))  # noqa: B023
                    rows.append({"quantizer": name, "query": f"{size} bytes", **found})
        if args.sparse:
            report(args.work, f"mobile-sparse-{args.set}", list(sparse_rows(args.work, dataset)))
    report(args.work, f"mobile-{args.set}", rows)


if __name__ == "__main__":
    main()
