"""A peer: one SigLIP vector a picture, as it is commonly used.

The picture, or the query's box, is put on white and resized to 224 by 224 pixels. The pooled vectors of
google/siglip-base-patch16-224 are compared by cosine, all of them for every query. The model runs on one picture at a
time, in bfloat16 if the processor has instructions for it. Search time leaves out the query's vector.

There is no box and no verdict. So on `sheets` it ranks the sheets, and for `map` each stands for its twelve pictures in
their order. Even a perfect ranking would score little that way, and `sheet_map` is the fair comparison.

The pictures' vectors stay in `--work`. Delete them if a set's pictures change.
"""

import argparse
from collections.abc import Callable
from functools import cache
from pathlib import Path
from time import perf_counter

import numpy as np
from common import Row, parser_for, report
from PIL import Image, ImageOps
from sets import NAMES, Benchmark, benchmark

from gridsearch_core import Box
from gridsearch_core.evaluation import Answer, QueryRun
from gridsearch_core.plugin import Array

NAME = "SigLIP"
_MODEL, _SIDE = "google/siglip-base-patch16-224", 224


@cache
def encoder() -> Callable[[Array], Array]:
    import torch
    from transformers import SiglipVisionModel

    dtype = torch.bfloat16 if "avx512_bf16" in Path("/proc/cpuinfo").read_text() else torch.float32
    model = SiglipVisionModel.from_pretrained(_MODEL, use_safetensors=True, dtype=dtype).eval()

    @torch.inference_mode()
    def encode(values: Array) -> Array:
        return model(torch.from_numpy(values).permute(2, 0, 1)[None].to(dtype)).pooler_output[0].float().numpy()

    return encode


def embed(path: Path, box: Box | None = None) -> Array:
    with Image.open(path) as opened:
        picture = ImageOps.exif_transpose(opened).crop(box).convert("RGBA")
    picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    # These are the model's published resampling, mean and deviation.
    vector = encoder()(np.asarray(picture.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC), np.float32) / 127.5 - 1)
    return vector / np.linalg.norm(vector)


def measure(work: Path, bench: Benchmark) -> Row:
    if not (kept := work / f"{bench.collection}-siglip.npy").exists():
        np.save(kept, [embed(path) for path in bench.paths])
    vectors, run = np.load(kept), QueryRun()
    names = list(bench.sheets.pictures if bench.sheets else bench.dataset.images)
    for query in bench.dataset.queries:
        start = perf_counter()
        vector = embed(bench.dataset.folder / query.image, query.box)
        embedded = perf_counter()
        order = np.argsort(-(vectors @ vector))
        end = perf_counter()
        run.search_seconds[query.name], run.end_to_end_seconds[query.name] = end - embedded, end - start
        hits = [Answer(names[number]) for number in order]
        run.answers[query.name] = bench.sheets.carried_back(hits) if bench.sheets else hits
    return bench.record(work, NAME, run)


def main(args: argparse.Namespace) -> None:
    report(args.work, "one-vector", [measure(args.work, benchmark(args, name).every(args.every)) for name in args.sets])


if __name__ == "__main__":
    parser = parser_for(__doc__, one_set=False)
    parser.add_argument("--sets", nargs="+", default=NAMES, help="by default: %(default)s")
    main(parser.parse_args())
