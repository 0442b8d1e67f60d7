"""The usual baseline: one vector a picture, DINOv2's class token at 224 pixels, searched exhaustively by cosine."""

import argparse
from statistics import median
from time import perf_counter

import numpy as np
from common import Row, load, parser_for, report
from PIL import Image

from gridsearch_core import read_picture
from gridsearch_core.evaluation import score
from gridsearch_core.evaluation.sets import Answer

NAME = "one vector"
_SIDE = 224
_MEAN, _SPREAD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def measure(args: argparse.Namespace) -> Row:
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small", use_safetensors=True).eval()
    dataset = load(args, args.set)

    def embed(image: str, box: tuple[float, float, float, float] | None = None) -> np.ndarray:
        pixels = Image.fromarray(read_picture(dataset.folder / image, longest=2 * _SIDE, box=box).pixels)
        values = (np.asarray(pixels.resize((_SIDE, _SIDE)), np.float32) / 255 - _MEAN) / _SPREAD
        with torch.inference_mode():
            vector = model(torch.from_numpy(values).permute(2, 0, 1)[None]).pooler_output[0].numpy()
        return vector / np.linalg.norm(vector)

    images = list(dataset.images)
    if not (kept := args.work / f"{args.set}-one-vector.npy").exists():
        np.save(kept, [embed(image) for image in images])
    vectors, answers, searching, whole = np.load(kept), {}, [], []
    for query in dataset.queries:
        start = perf_counter()
        vector = embed(query.image, query.box)
        extracted = perf_counter()
        order = np.argsort(-(vectors @ vector))
        searching.append(perf_counter() - extracted)
        whole.append(perf_counter() - start)
        answers[query.name] = [Answer(images[number], None, False) for number in order]
    times = {"median ms": 1000 * median(searching), "end to end ms": 1000 * median(whole)}
    return {"engine": NAME, "map": score(dataset, answers)["map"], **times}


if __name__ == "__main__":
    arguments = parser_for(__doc__).parse_args()
    report(arguments.work, f"one-vector-{arguments.set}", [measure(arguments)])
