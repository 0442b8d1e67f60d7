"""A peer: COLMAP's retrieval with a vocabulary tree, on one core. It needs COLMAP 3.8 to 3.10.

The tree has 16,384 words, learned from at most 500 pictures, and the best 200 pictures are verified. Search time is as
COLMAP logs it, and leaves out the query's decoding and feature extraction.

The features, the vocabulary and the inverted index stay in `--work`, as SET-colmap. For `logos` they take about half an
hour to make, and later runs only search.
"""

import argparse
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from common import Row, last_cores, parser_for, pinned, report
from PIL import Image
from sets import Benchmark, benchmark

from gridsearch_core import read_picture
from gridsearch_core.evaluation import Answer, QueryRun

NAME = "COLMAP"
_WORDS, _LEARNED_FROM, _VERIFIED = 16_384, 500, 200


def listed(path: Path, names: Iterable[str]) -> Path:
    path.write_text("".join(f"{name}\n" for name in names))
    return path


def parsed(log: str) -> QueryRun:
    run = QueryRun()
    for line in log.splitlines():
        if query := re.search(r"Querying for image (.+)\.png", line):
            run.answers[name := query[1]] = []
        if run.answers and (seconds := re.search(r" in ([\d.]+)s", line)):
            run.search_seconds[name] = float(seconds[1])
        if hit := re.search(r"image_name=(.+), score", line):
            run.answers[name].append(Answer(hit[1]))
    return run


def measure(program: str, work: Path, bench: Benchmark) -> Row:
    if bench.sheets:
        raise SystemExit("COLMAP is not measured on the sheets.")
    dataset, folder = bench.dataset, work / f"{bench.collection}-colmap"
    (crops := folder / "queries").mkdir(parents=True, exist_ok=True)

    def colmap(command: str, *flags: str, **options: object) -> str:
        options["database_path"] = folder / "features.db"
        arguments = [program, command, *flags, *(f"--{name}={value}" for name, value in options.items())]
        with pinned(last_cores(1)):
            done = subprocess.run(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"COLMAP's {command} failed:\n{done.stdout[-2000:]}")
        return done.stdout

    def extract(root: Path, names: Path) -> None:
        """COLMAP passes over the pictures whose features it has."""
        on_one_core = "--SiftExtraction.use_gpu=0", "--SiftExtraction.num_threads=1"
        colmap("feature_extractor", *on_one_core, image_path=root, image_list_path=names)

    images = listed(folder / "images.txt", dataset.images)
    vocabulary, inverted = folder / "vocabulary.bin", folder / "inverted.bin"
    if not vocabulary.exists():
        extract(dataset.folder, images)
        sample = min(_LEARNED_FROM, len(dataset.images))
        colmap("vocab_tree_builder", vocab_tree_path=vocabulary, num_visual_words=_WORDS, max_num_images=sample)
    for query in dataset.queries:
        pixels = read_picture(dataset.folder / query.image, box=query.box).pixels
        Image.fromarray(pixels).save(crops / f"{query.name}.png")
    extract(crops, queries := listed(folder / "queries.txt", (f"{query.name}.png" for query in dataset.queries)))
    # Given a bare vocabulary, the retriever first indexes every picture.
    tree = {"vocab_tree_path": inverted}
    if not inverted.exists():
        tree = {"vocab_tree_path": vocabulary, "output_index_path": inverted}
    log = colmap(
        "vocab_tree_retriever",
        database_image_list_path=images,
        query_image_list_path=queries,
        num_images=_VERIFIED,
        num_images_after_verification=_VERIFIED,
        **tree,
    )
    (folder / "retriever.log").write_text(log)
    return bench.record(work, NAME, parsed(log))


def main(args: argparse.Namespace) -> None:
    row = measure(args.colmap, args.work, benchmark(args, args.set).every(args.every))
    report(args.work, f"colmap-{args.set}", [row])


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--colmap", default="colmap", help="the program")
    main(parser.parse_args())
