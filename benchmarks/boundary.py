"""The segmentation against the masks of `views`, the outline alone on `shapes`, and what it adds to `hash-bits`."""

import argparse
from pathlib import Path
from time import process_time

import numpy as np
from common import Row, extracting_once, load, open_kept, parser_for, report
from gridsearch_plugins.extractors.boundary import Boundary
from PIL import Image

from gridsearch_core import check_config
from gridsearch_core.evaluation import run_queries, score


def segmentation(views: Path) -> Row:
    overlaps, seconds = [], []
    for path in sorted((views / "images").iterdir()):
        with Image.open(path) as photo, Image.open(views / "masks" / f"{path.stem}.png") as mask:
            pixels, truth = np.asarray(photo), np.asarray(mask)
        start = process_time()
        found = Boundary().segment(pixels)
        seconds.append(process_time() - start)
        overlaps.append((found & truth).sum() / (found | truth).sum())
    return {"mean IoU": np.mean(overlaps), "lowest": min(overlaps), "CPU ms": 1000 * np.median(seconds)}


def retrieval(args: argparse.Namespace, name: str, preset: str, searches: list[str]) -> list[Row]:
    """Each of `searches` is a preset whose search half runs on the index of `preset`."""
    dataset, labels = load(args, name), args.data / name / "metadata.csv"
    with open_kept(args.work / f"{name}-{preset}", preset) as index, extracting_once():
        index.add(dataset.paths, metadata=labels if labels.exists() else None)
        runs = {each: run_queries(index, dataset, {"search": check_config(each)["search"]}) for each in searches}
    return [{"set": name, "preset": each, **score(dataset, run.answers)} for each, run in runs.items()]


def main() -> None:
    parser = parser_for(__doc__, one_set=False)
    parser.add_argument("--sets", nargs="*", default=["views", "covers"], help="where to compare the two presets")
    args = parser.parse_args()
    report(args.work, "segmentation", [segmentation(args.data / "views")])
    rows = retrieval(args, "shapes", "shapes", ["shapes"])
    for name in args.sets:
        rows += retrieval(args, name, "products", ["hash-bits", "products"])
    report(args.work, "boundary", rows)


if __name__ == "__main__":
    main()
