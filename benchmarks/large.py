"""What a large picture costs to index, and how small an object is found in one, on one core.

A made-up picture is a mosaic of real photographs of 800 by 600 pixels. It is sharp and busy everywhere, so it has more
features than most photographs of its size.

Cost: mosaics of 4000 by 3000 pixels against the photographs that they are made of. Both go into indexes whose
vocabulary has settled, so nothing is learned and no descriptor is kept. The time is the best of some rounds, taken in
turns.

Small objects: twelve covers are pasted upright into each mosaic, at the given widths in turn, and each is searched for
by its full-size picture. It counts as found if its mosaic is a match whose box overlaps the true one by half of their
union. Each size of picture and each `detail` has an index of its own. The query is the very picture that was pasted, so
an object that is photographed from the side, or in other light, must be larger.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

from common import Row, extracting_once, in_child, parser_for, positive, report
from PIL import Image, ImageOps

from gridsearch_core import Box, Index, read_picture
from gridsearch_core.evaluation import load_set

Size = tuple[int, int]
SMALL, LARGE = (800, 600), (4000, 3000)
# One cover goes in each part of this grid, so that none hides another.
_COLUMNS, _ROWS = 4, 3
_QUALITY = 90


class Pasted(NamedTuple):
    cover: Path
    width: int
    picture: Path
    box: Box


def size_of(text: str) -> Size:
    width, _, height = text.partition("x")
    return positive(width), positive(height)


def opened(path: Path) -> Image.Image:
    return Image.fromarray(read_picture(path).pixels)


def mosaic(size: Size, photographs: Iterator[Path]) -> Image.Image:
    picture = Image.new("RGB", size)
    for y, x in product(range(0, size[1], SMALL[1]), range(0, size[0], SMALL[0])):
        picture.paste(ImageOps.fit(opened(next(photographs)), SMALL), (x, y))
    return picture


def saved(picture: Image.Image, path: Path) -> Path:
    picture.save(path, quality=_QUALITY)
    return path


def cost(args: argparse.Namespace, photographs: Sequence[Path], scratch: Path) -> list[Row]:
    counts = {SMALL: args.timed * (LARGE[0] // SMALL[0]) * (LARGE[1] // SMALL[1]), LARGE: args.timed}
    files = {}
    for size, count in counts.items():
        same = cycle(photographs)
        files[size] = [saved(mosaic(size, same), scratch / f"timed-{size[0]}-{n}.jpg") for n in range(count)]
    with Index.create(scratch / "sample", args.preset) as sample:
        sample.add([*files[SMALL], files[LARGE][0]])  # this also loads the kernels
        sample.split([scratch / "settled"])

    seconds, infos = dict.fromkeys(files, float("inf")), {}
    for number, size in product(range(args.rounds), files):
        with Index.create(scratch / f"timed-{size[0]}-{number}", like=scratch / "settled") as index:
            start = perf_counter()
            index.add(files[size])
            seconds[size], infos[size] = min(seconds[size], perf_counter() - start), index.info()

    def per_picture(size: Size) -> dict[str, float]:
        info = infos[size]
        totals = {
            "ms": 1000 * seconds[size],
            "features": info.features,
            "KB without stored pixels": info.index_bytes / 1000,
            "KB of stored pixels": info.kept_bytes / 1000,
            "KB in all": (info.index_bytes + info.kept_bytes) / 1000,
        }
        return {name: total / counts[size] for name, total in totals.items()}

    small, large = per_picture(SMALL), per_picture(LARGE)
    return [
        {"a picture's": name, "800x600": small[name], "4000x3000": large[name], "ratio": large[name] / small[name]}
        for name in small
    ]


def scenes(
    args: argparse.Namespace, size: Size, photographs: Sequence[Path], covers: Sequence[Path], scratch: Path
) -> list[Pasted]:
    chance, backgrounds, pasted = random.Random(0), cycle(photographs), []
    waiting, room = zip(covers, cycle(args.widths)), (size[0] // _COLUMNS, size[1] // _ROWS)
    for number in range(args.pictures):
        picture, path = mosaic(size, backgrounds), scratch / f"scene-{size[0]}x{size[1]}-{number}.jpg"
        parts = chance.sample(list(product(range(_COLUMNS), range(_ROWS))), _COLUMNS * _ROWS)
        for (column, row), (cover, width) in zip(parts, islice(waiting, len(parts)), strict=True):
            whole = opened(cover)
            if width > room[0] or (height := round(width * whole.height / whole.width)) > room[1]:
                raise SystemExit(f"{cover} is too large at {width} pixels for a twelfth of {size[0]}x{size[1]}.")
            x, y = (
                column * room[0] + chance.randint(0, room[0] - width),
                row * room[1] + chance.randint(0, room[1] - height),
            )
            picture.paste(whole.resize((width, height), Image.Resampling.LANCZOS), (x, y))
            pasted.append(Pasted(cover, width, path, (x, y, x + width, y + height)))
        saved(picture, path)
    return pasted


def overlap(a: Box, b: Box) -> float:
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / (sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in (a, b)) - shared)


def is_found(index: Index, pasted: Pasted) -> bool:
    hits = index.search(pasted.cover)
    return any(hit.match and hit.id == str(pasted.picture) and overlap(hit.box, pasted.box) >= 0.5 for hit in hits)


def small_objects(
    args: argparse.Namespace, photographs: Sequence[Path], covers: Sequence[Path], scratch: Path
) -> list[Row]:
    rows = []
    with extracting_once():
        for size in args.sizes:
            pasted = scenes(args, size, photographs, covers, scratch)
            for detail in args.details:
                config = {"extends": args.preset, "index": {"detail": detail}}
                with TemporaryDirectory(dir=scratch) as folder, Index.create(folder, config) as index:
                    index.add(sorted({each.picture for each in pasted}))
                    row: Row = {"picture": f"{size[0]}x{size[1]}", "detail": f"{detail:g}"}
                    row["features a picture"] = index.info().features // args.pictures
                    for width in args.widths:
                        found = [is_found(index, each) for each in pasted if each.width == width]
                        row[f"{width} pixels"] = f"{sum(found)} of {len(found)}"
                rows.append(row)
    return rows


def measure(args: argparse.Namespace, photographs: Sequence[Path], covers: Sequence[Path]) -> None:
    with TemporaryDirectory(dir=args.work) as scratch:
        report(args.work, f"large-cost-{args.preset}", cost(args, photographs, Path(scratch)))
        report(args.work, f"large-found-{args.preset}", small_objects(args, photographs, covers, Path(scratch)))


def main() -> None:
    parser = parser_for(__doc__, one_set=False, queries=False)
    parser.add_argument("--preset", default="default", help="one that does not set index.size")
    parser.add_argument("--backgrounds", default="landmarks", metavar="SET", help="its pictures make the mosaics")
    parser.add_argument("--objects", default="covers", metavar="SET", help="its pictures are pasted in")
    parser.add_argument("--timed", type=positive, default=3, metavar="N", help="cost: how many large pictures")
    parser.add_argument("--rounds", type=positive, default=2, metavar="N", help="cost: how often each is timed")
    parser.add_argument("--pictures", type=positive, default=6, metavar="N", help="mosaics of each size")
    parser.add_argument("--sizes", nargs="+", type=size_of, default=[SMALL, (1920, 1080), LARGE], metavar="WxH")
    parser.add_argument("--widths", nargs="+", type=positive, default=[40, 60, 90, 120], metavar="PIXELS")
    parser.add_argument("--details", nargs="+", type=float, default=[0.5, 1, 2], metavar="FACTOR")
    args = parser.parse_args()
    photographs, covers = (load_set(args.data / name).paths for name in (args.backgrounds, args.objects))
    if len(covers) < (needed := args.pictures * _COLUMNS * _ROWS):
        parser.error(f"--pictures {args.pictures} needs {needed} objects, and {args.objects} has {len(covers)}")
    for paths in (photographs, covers):
        random.Random(0).shuffle(paths)
    in_child(1, measure, args, photographs, covers)


if __name__ == "__main__":
    main()
