"""An index that grew bit by bit, against one that was built at once.

`order` grows the set from one picture in a hostile order, label by label and then the pictures that show none: first
by single adds, then in small batches. Its map is set against that of the kept index.

`single-adds` times searches after one `add_image` for each picture, and on a bulk build of the same files. To finish in
minutes, its pictures are small crops of the set's, indexed at a small `size`, and nothing is flushed to disk. Their
vocabulary is smaller than that of as many photographs, and the table says whether it has settled. Searches alternate
between the two indexes.

`vocabulary` encodes the set's kept descriptors with vocabularies that suit it less than its own. One has settled on
the `--others`, which are unlike it, as in an index that was built from those at once. One is learned from a random
tenth of the set and sized for that, and the last from a tenth of the others. The others themselves are not searched.
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from unittest.mock import patch

from common import (
    FEATURES,
    Row,
    extracting_once,
    kept_index,
    load,
    parser_for,
    pipeline_of,
    positive,
    report,
    writer_of,
)
from descriptors import raw_records
from PIL import Image

from gridsearch_core import Index, QueryError, read_picture
from gridsearch_core.evaluation import EvaluationSet, run_queries, score
from gridsearch_core.indexing.vocabulary import feature_counts, learn
from gridsearch_core.pipeline.features import encoded_record
from gridsearch_core.store.trained import trained_arrays

QUERIES, ROUNDS = 100, 3


def facts(name: str, index: Index) -> Row:
    info = index.info()
    return {
        "index": name,
        "pictures": info.pictures,
        "features": info.features,
        "segments": info.segments,
        "vocabulary": "provisional" if info.provisional else "settled",
        "vocabulary MB": info.vocabulary_bytes / 1e6,
    }


def hostile_order(dataset: EvaluationSet) -> list[Path]:
    labelled = [image for label in sorted(dataset.truth) for image in sorted(dataset.truth[label].right)]
    rank = {image: place for place, image in enumerate(dict.fromkeys([*labelled, *dataset.images]))}
    return [dataset.folder / image for image in sorted(dataset.images, key=rank.__getitem__)]


def order(args: argparse.Namespace, scratch: Path) -> list[Row]:
    dataset = load(args, args.set)
    paths = hostile_order(dataset)
    with kept_index(args, args.set, args.preset) as bulk, Index.create(scratch / "grown", args.preset) as grown:
        for path in paths[: args.singly]:
            grown.add(path)
        for first in range(args.singly, len(paths), args.batch):
            grown.add(paths[first : first + args.batch])
        rows = [
            facts(name, index) | {"map": score(dataset, run_queries(index, dataset).answers)["map"]}
            for name, index in (("bulk", bulk), ("grown", grown))
        ]
    rows[1]["map - bulk"] = f"{rows[1]['map'] - rows[0]['map']:+.3f}"
    return rows


def write_crops(sources: list[Path], folder: Path, count: int, side: int) -> list[Path]:
    chance, crops = random.Random(0), [folder / f"{number}.jpg" for number in range(count)]
    for first, source in enumerate(sources[:count]):
        picture = Image.fromarray(read_picture(source, longest=4 * side).pixels)
        for crop in crops[first :: len(sources)]:
            x, y = (chance.randint(0, max(0, length - side)) for length in picture.size)
            picture.crop((x, y, x + side, y + side)).save(crop, quality=90)
    return crops


def search_seconds(index: Index, query: Path) -> float:
    start = perf_counter()
    hits = index.search(query)
    return perf_counter() - start - hits.timings["extract"]


def single_adds(args: argparse.Namespace, scratch: Path) -> list[Row]:
    crops = write_crops(load(args, args.set).paths, scratch, args.pictures, args.size)
    config = {"extends": args.preset, "index": {"size": args.size}}
    with Index.create(scratch / "bulk", config) as bulk, Index.create(scratch / "single", config) as single:
        with patch("os.fsync", lambda descriptor: None):
            bulk.add(crops)
            for crop in crops:
                single.add_image(str(crop), crop)
        rows = [facts("bulk", bulk), facts("single adds", single)]
        times = []
        for query in random.Random(0).sample(crops, min(QUERIES, len(crops))):
            try:
                rounds = [[search_seconds(index, query) for index in (bulk, single)] for _ in range(ROUNDS)]
            except QueryError:  # a crop of plain sky
                continue
            times.append([min(own) for own in zip(*rounds, strict=True)])
    for row, own in zip(rows, zip(*times, strict=True), strict=True):
        row["search ms"] = 1000 * median(own)
    rows[1]["x bulk"] = rows[1]["search ms"] / rows[0]["search ms"]
    return rows


def vocabulary(args: argparse.Namespace, scratch: Path) -> list[Row]:
    dataset, pipeline, own = load(args, args.set), pipeline_of(args.preset), raw_records(args, args.set)
    others = [record for name in args.others for record in raw_records(args, name)]
    tenth_of_own, tenth_of_others = (random.Random(0).sample(part, len(own) // 10) for part in (own, others))
    samples = {"its own": own, "unlike": others, "a tenth": tenth_of_own, "an unlike tenth": tenth_of_others}
    rows = []
    with extracting_once():
        for name, sample in samples.items():
            total = feature_counts(pipeline, sample)[FEATURES]
            models = {FEATURES: learn(pipeline, FEATURES, sample, total, None, map)}
            with Index.create(scratch / name, args.preset) as index:
                with writer_of(index) as writer:
                    learned = writer.write_vocabulary(trained_arrays(models, {}), provisional=False, learned_from=total)
                    records = [encoded_record(pipeline, record, models).without_descriptors() for record in own]
                    writer.rewrite(records, learned)
                run_queries(index, dataset if not rows else replace(dataset, queries=dataset.queries[:1]))  # extracts
                start, run = process_time(), run_queries(index, dataset)
                spent, figures = process_time() - start, score(dataset, run.answers)
            rows.append(
                {"vocabulary": name, "from pictures": len(sample), "from features": total}
                | {figure: figures[figure] for figure in ("map", "top1", "precision", "recall")}
                | {"mean CPU ms": 1000 * spent / len(dataset.queries)}
            )
    return rows


def main() -> None:
    parts = {"order": order, "single-adds": single_adds, "vocabulary": vocabulary}
    parser = parser_for(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--singly", type=positive, default=100, metavar="N", help="order: pictures added one by one")
    parser.add_argument("--batch", type=positive, default=20, metavar="N", help="order: pictures in each later add")
    parser.add_argument("--pictures", type=positive, default=10_000, metavar="N", help="single-adds: how many crops")
    parser.add_argument("--size", type=positive, default=64, metavar="PIXELS", help="single-adds: a crop's side")
    parser.add_argument("--others", nargs="+", default=["landmarks", "objects", "covers"], help="vocabulary: sets")
    args = parser.parse_args()
    with TemporaryDirectory(dir=args.work) as scratch:
        report(args.work, f"growth-{args.part}-{args.set}-{args.preset}", parts[args.part](args, Path(scratch)))


if __name__ == "__main__":
    main()
