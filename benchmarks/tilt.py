"""Matches between photographs and their tilted copies, for each extractor.

A copy is squeezed in a random direction and turned by a random angle. Each of its features is matched to its nearest in
the photograph, and kept if the second nearest, elsewhere, is 1.25 times as far. It is right within 5 pixels.
"""

import time
from statistics import mean

import cv2
import numpy as np
from common import Row, parser_for, positive, report
from gridsearch_plugins.extractors.hessian_affine import HessianAffine
from gridsearch_plugins.extractors.hessian_sift import HessianSift
from gridsearch_plugins.extractors.orb import Orb
from gridsearch_plugins.extractors.rootsift import RootSift
from gridsearch_plugins.extractors.sift import Sift
from gridsearch_plugins.lib.vision.tilted_views import tilted

from gridsearch_core import read_picture
from gridsearch_core.evaluation import load_set
from gridsearch_core.plugin import Array, Extractor, Features

EXTRACTORS = {
    "sift": Sift,
    "rootsift": RootSift,
    "hessian_sift": HessianSift,
    "hessian_affine": HessianAffine,
    "orb": Orb,
}
TILTS = (1.0, 2.0, 3.0, 4.0)
_FEATURES = 2000


def tilted_copy(grey: Array, tilt: float, random: np.random.Generator) -> tuple[Array, Array]:
    """The copy, and the transform into it."""
    view, mask, back = tilted(grey, np.full_like(grey, 255), tilt, random.uniform(0, np.pi), 0)
    view, mask, unturn = tilted(view, mask, 1, random.uniform(0, 2 * np.pi), 0)
    return np.where(mask > 127, view, np.uint8(128)), np.linalg.inv(back @ unturn)


def described(extractor: Extractor, grey: Array) -> Features:
    features = extractor.extract(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), None, False)
    binary = "binary vectors" in extractor.provides()
    vectors = np.unpackbits(features.vectors, axis=1) if binary else features.vectors
    return Features(features.points, vectors.astype(np.float32))


def right_and_kept(original: Features, copy: Features, transform: Array, binary: bool) -> tuple[int, int]:
    a, b = copy.vectors, original.vectors
    squared = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    nearest, places = squared.argmin(axis=1), original.points.xy @ np.array([1, 1j], np.complex64)
    second = np.where(abs(places[nearest, None] - places) > 5, squared, np.inf).min(axis=1)
    # Between bits the squared distance is the Hamming distance.
    kept = squared.min(axis=1) < (0.8 if binary else 0.64) * second
    error = np.linalg.norm(original.points[nearest].transformed(transform).xy - copy.points.xy, axis=1)
    return int((kept & (error < 5)).sum()), int(kept.sum())


def measure(name: str, photographs: list[Array]) -> Row:
    extractor, random = EXTRACTORS[name](max_features=_FEATURES), np.random.default_rng(0)
    described(extractor, photographs[0])  # loads the kernels
    start = time.process_time()
    originals = [described(extractor, grey) for grey in photographs]
    row: Row = {"extractor": name, "cpu ms": 1000 * (time.process_time() - start) / len(photographs)}
    row["features"] = round(mean(map(len, originals)))
    for tilt in TILTS:
        counts = []
        for grey, original in zip(photographs, originals, strict=True):
            view, transform = tilted_copy(grey, tilt, random)
            counts.append(right_and_kept(original, described(extractor, view), transform, name == "orb"))
        right, kept = np.mean(counts, axis=0).tolist()
        row |= {f"right at {tilt:g}": right, f"share at {tilt:g}": right / kept}
    return row


def main() -> None:
    parser = parser_for(__doc__, queries=False)
    parser.add_argument("--pictures", type=positive, default=12)
    parser.add_argument("--extractors", nargs="+", choices=EXTRACTORS, default=list(EXTRACTORS))
    args = parser.parse_args()
    cv2.setNumThreads(1)
    paths = load_set(args.data / args.set).paths
    chosen = paths[:: max(1, len(paths) // args.pictures)][: args.pictures]
    photographs = [cv2.cvtColor(read_picture(path, longest=800).pixels, cv2.COLOR_RGB2GRAY) for path in chosen]
    report(args.work, f"tilt-{args.set}", [measure(name, photographs) for name in args.extractors])


if __name__ == "__main__":
    main()
