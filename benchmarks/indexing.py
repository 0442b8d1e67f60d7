"""Indexing, vocabulary included, against bare decoding and extraction, on one core against two, and as a stream.

Each row is a fresh process that has already loaded its kernels. A sample of under two million features makes a
provisional index, whose vocabulary is smaller and which also writes its descriptors: only a larger one shows the
lasting cost. Bytes a feature count postings, points and the table of pictures, but not the vocabulary, descriptors
or stored pixels. The stream is `add_images` on a generator of the same files, whose length it cannot know.
"""

import random
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import cv2
from common import FEATURES, Row, in_child, parser_for, pipeline_of, positive, report

from gridsearch_core import Index, read_picture
from gridsearch_core.evaluation import load_set
from gridsearch_core.pipeline.features import extract

_AGAINST_ADD = {"": "ms a picture", " in CPU time": "CPU ms a picture"}


def timed(count_features: Callable[[Path], int], paths: list[Path]) -> Row:
    count_features(paths[0])
    start = perf_counter()
    features = sum(map(count_features, paths))
    return per_picture(perf_counter() - start, features, len(paths))


def per_picture(seconds: float, features: int, pictures: int) -> Row:
    return {"pictures": pictures, "features a picture": features // pictures, "ms a picture": 1000 * seconds / pictures}


def bare_sift(paths: list[Path], preset: str) -> Row:
    resolution, sift = pipeline_of(preset).resolution, cv2.SIFT.create()

    def count_features(path: Path) -> int:
        grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        zoom = resolution.longest(*grey.shape[::-1]) / max(grey.shape)
        return len(sift.detectAndCompute(cv2.resize(grey, None, fx=zoom, fy=zoom), None)[0])

    return timed(count_features, paths)


def bare_extractor(paths: list[Path], preset: str) -> Row:
    pipeline = pipeline_of(preset)
    pipeline = replace(pipeline, features={FEATURES: pipeline.features[FEATURES]})

    def count_features(path: Path) -> int:
        pixels = read_picture(path, longest=pipeline.resolution.longest).pixels
        return len(extract(pipeline, pixels, None, is_query=False)[FEATURES])

    return timed(count_features, paths)


def indexing(paths: list[Path], preset: str, work: Path, as_stream: bool = False) -> Row:
    with TemporaryDirectory(dir=work) as scratch:
        with Index.create(Path(scratch, "warm-up"), preset) as index:
            index.add(paths[:3])
        start, start_of_cpu = perf_counter(), process_time()
        with Index.create(Path(scratch, "timed"), preset) as index:
            if as_stream:
                index.add_images((str(path), path) for path in paths)
            else:
                index.add(paths)
            seconds, cpu_seconds, info = perf_counter() - start, process_time() - start_of_cpu, index.info()
    return per_picture(seconds, info.features, info.pictures) | {
        "CPU ms a picture": 1000 * cpu_seconds / info.pictures,
        "bytes a feature": info.index_bytes / info.features,
        "vocabulary MB": info.vocabulary_bytes / 1e6,
        "vocabulary": "provisional" if info.provisional else "settled",
    }


def main() -> None:
    parser = parser_for(__doc__, queries=False)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--pictures", type=positive, metavar="N", help="index a random sample of the set")
    parser.add_argument("--bare-pictures", type=positive, default=200, metavar="N", help="of those, for the bare rows")
    parser.add_argument("--only-stream", action="store_true", help="only the stream against `add`, on two cores")
    args = parser.parse_args()
    paths = load_set(args.data / args.set).paths
    random.Random(0).shuffle(paths)
    paths = paths[: args.pictures]
    for path in paths:
        path.read_bytes()  # so that no row pays for the disk

    jobs = [
        ("decoding and OpenCV's SIFT", 1, bare_sift, paths[: args.bare_pictures], args.preset),
        ("decoding and own extractor", 1, bare_extractor, paths[: args.bare_pictures], args.preset),
        *(("indexing", cores, indexing, paths, args.preset, args.work) for cores in (1, 2)),
        ("indexing a stream", 2, indexing, paths, args.preset, args.work, True),
    ]
    rows = []
    for name, cores, *call in jobs[-2:] if args.only_stream else jobs:
        row, memory = in_child(cores, *call)
        rows.append({"work": name, "cores": cores, "peak private MB": memory, **row})
    added, streamed = rows[-2:]
    streamed |= {f"x add{label}": streamed[key] / added[key] for label, key in _AGAINST_ADD.items()}
    if not args.only_stream:
        sift, own, one_core, two_cores = (row["ms a picture"] for row in rows[:4])
        rows[2] |= {"x SIFT": one_core / sift, "x own extractor": one_core / own}
        rows[3] |= {"speed-up": one_core / two_cores}
    report(args.work, f"indexing-{args.set}-{args.preset}", rows)


if __name__ == "__main__":
    main()
