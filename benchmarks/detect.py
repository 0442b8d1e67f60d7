"""The Detector: how many objects it names, its false alarms, and its time against decoding and extraction.

Further objects are invented: a random word beside a random shape. None of them is in any picture, so each of their
matches is a false alarm. Times are of the processor, on one thread, with each variant in turn on every photograph.
"""

import argparse
import string
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from common import Row, in_child, parser_for, pipeline_of, positive, report
from PIL import Image, ImageDraw, ImageFont

from gridsearch_core import Detector
from gridsearch_core.evaluation import load_set
from gridsearch_core.pipeline.features import extract

_TIMED = 100


def invented(work: Path, count: int) -> dict[str, list[Path]]:
    (folder := work / "invented").mkdir(exist_ok=True)
    paths = [folder / f"{number}.png" for number in range(count)]
    for seed, path in ((seed, path) for seed, path in enumerate(paths) if not path.exists()):
        random, image = np.random.default_rng(seed), Image.new("L", (520, 200), 255)
        draw, turns = ImageDraw.Draw(image), np.sort(random.uniform(0, 2 * np.pi, random.integers(5, 10)))
        corners = 100 + random.uniform(30, 80, len(turns)) * np.array([np.cos(turns), np.sin(turns)])
        draw.polygon(corners.T.ravel().tolist(), fill=0)
        draw.circle(random.uniform(80, 120, 2).tolist(), random.uniform(10, 30), fill=255, outline=0, width=5)
        word = "".join(random.choice(list(string.ascii_letters), random.integers(3, 6)))
        draw.text((200, 100), word, 0, ImageFont.load_default(64), "lm", stroke_width=int(random.integers(3)))
        image.save(path)
    return {f"invented {path.stem}": [path] for path in paths}


def detector_of(args: argparse.Namespace, count: int, threads: int | None = None) -> Detector:
    """The brands' artwork, and invented objects up to this number."""
    brands: dict[str, list[Path]] = {}
    for path in sorted((args.data / "logos" / "artwork").iterdir()):
        brands.setdefault(path.stem, []).append(path)
    return Detector(brands | invented(args.work, count - len(brands)), cache=args.work / "objects", threads=threads)


def scored(name: str, detector: Detector, named: set[tuple[str, str]], right: set[tuple[str, str]]) -> Row:
    """Both sets are of (object, picture)."""
    return {
        "set": name,
        "objects": len(detector.names),
        "named": len(named & right) / len(right),
        "precision": len(named & right) / len(named),
        "false alarms": len(named - right),
    }


def on_logos(args: argparse.Namespace, count: int) -> Row:
    dataset, detector = load_set(args.data / "logos"), detector_of(args, count)
    images = {str((dataset.folder / image).resolve()): image for image in dataset.images[:: args.pictures_every]}
    known = {name: truth for name, truth in dataset.truth.items() if name in detector.names}
    right = {(name, image) for name, truth in known.items() for image in truth.right.keys() & images.values()}
    junk = {(name, image) for name, truth in known.items() for image in truth.junk}
    named = {(found.name, images[found.id]) for found in detector.detect(list(images))} - (junk - right)
    return scored("logos", detector, named, right)


def on_covers(args: argparse.Namespace) -> Row:
    dataset = load_set(args.data / "covers")
    detector = Detector({image: dataset.folder / image for image in dataset.images}, cache=args.work / "objects")
    pairs = {(found.name, found.id) for found in detector.detect(dataset.folder / q.image for q in dataset.queries)}
    wanted = {str((dataset.folder / q.image).resolve()): dataset.truth_for(q).right for q in dataset.queries}
    right = {(name, photo) for photo, names in wanted.items() for name in names}
    absent = {photo for _, photo in pairs if not wanted[photo]}
    return scored("covers", detector, pairs, right) | {"absent ones named": len(absent)}


def times(args: argparse.Namespace) -> list[Row]:
    pipeline, paths = pipeline_of("default"), load_set(args.data / "logos").paths

    def extraction(path: Path) -> None:
        picture = pipeline.sources.read(path, longest=pipeline.resolution.longest)
        extract(pipeline, picture.pixels, picture.mask, False)

    def seconds(run: Callable[[], object]) -> float:
        start = time.process_time()
        run()
        return time.process_time() - start

    variants: dict[str, Callable[[Path], object]] = {"decoding and extraction": extraction}
    variants |= {f"{count:,} objects": detector_of(args, count, 1).detect for count in args.timed}
    photos = paths[:: len(paths) // _TIMED][: _TIMED + 1]
    taken = np.array([[seconds(partial(run, photo)) for run in variants.values()] for photo in photos])[1:].mean(axis=0)
    opening = [0.0, *(seconds(partial(detector_of, args, count, 1)) for count in args.timed)]
    return [
        {"a photograph": name, "mean ms": 1000 * own, "ratio": own / taken[0], "seconds to open again": again}
        for name, own, again in zip(variants, taken.tolist(), opening, strict=True)
    ]


def main() -> None:
    parser = parser_for(__doc__, one_set=False, queries=False)
    parser.add_argument("--pictures-every", type=positive, default=1, metavar="N", help="take every Nth of logos")
    parser.add_argument("--objects", type=positive, nargs="*", default=[11, 110], help="for the accuracy on logos")
    parser.add_argument("--timed", type=positive, nargs="*", default=[11, 100, 1000], help="objects for the time")
    args = parser.parse_args()
    report(args.work, "detect", [on_covers(args), *(on_logos(args, count) for count in args.objects)])
    if args.timed:
        report(args.work, "detect-time", in_child(1, times, args)[0])


if __name__ == "__main__":
    main()
