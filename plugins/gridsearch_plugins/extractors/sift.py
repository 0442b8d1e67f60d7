"""SIFT (Lowe, 2004) and RootSIFT (Arandjelović and Zisserman, 2012)."""

import math
from dataclasses import replace
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Extractor, Features, Points

from .views import tilted

# A descriptor is 4 rows x 4 columns x 8 gradient directions, so swapping light and dark, or mirroring, permutes it.
_BINS = np.arange(128).reshape(4, 4, 8)
_SWAPPED = _BINS[::-1, ::-1].ravel()
_MIRRORED = _BINS[::-1, :, -np.arange(8)].ravel()
_MIRROR = np.diag([1, -1]).astype(np.float32)


def _outward_flow() -> Array:
    """Weights that add up how far the gradients in the four central cells point away from the centre."""
    row, column, direction = np.indices(_BINS.shape)
    x, y, angle = column - 1.5, 1.5 - row, direction * np.pi / 4
    return np.asarray(((x * np.cos(angle) + y * np.sin(angle)) * (abs(x) < 1) * (abs(y) < 1)).ravel(), np.float32)


_OUTWARD = _outward_flow()
_BORDER = 0.15  # of a query's longest side: SIFT finds no large feature close to the edge of a picture
_DIRECTIONS = 4


class Sift(Extractor):
    """Difference-of-Gaussian points with 128-byte gradient histograms."""

    max_features: int = Field(4000, ge=1, le=50_000)
    """The strongest are kept."""
    contrast: float = Field(0.04, ge=0, le=1)
    """Weaker points are dropped."""
    fold_polarity: bool = False
    """Describe dark blobs as light ones, so that an object matches its negative at no cost."""
    query_features: int = Field(4000, ge=1, le=50_000)
    """In all views of a query together. The plain view gets up to half."""
    query_tilts: tuple[Annotated[float, Field(gt=1, le=8)], ...] = Field((), max_length=8)
    """Also describe the query squeezed by each of these factors, in four directions."""
    query_mirror: bool = False
    """Also find the query's mirror image."""

    def provides(self) -> set[str]:
        return {"euclidean vectors"}

    def extract(self, pixels: Array, mask: Array | None, is_query: bool) -> Features:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        if not is_query:
            # Whatever is transparent is flat by now, and has no features.
            return self._finish(self._detect(grey)[: self.max_features])
        outside = None if mask is None else cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3)
        border = round(_BORDER * max(grey.shape))
        views = [(1.0, 0.0)] + [(t, math.pi * n / _DIRECTIONS) for t in self.query_tilts for n in range(_DIRECTIONS)]
        parts: list[Features] = []
        for number, (tilt, direction) in enumerate(views):
            view, back = tilted(grey, tilt, direction, border)
            found = self._detect(view)
            found = replace(found, points=found.points.transformed(back))
            found = found[found.points.inside((0, 0, grey.shape[1] - 1, grey.shape[0] - 1))]
            if outside is not None:
                # The hole in a letter O is transparent, yet its feature belongs to the object.
                x, y = found.points.xy.astype(int).T
                found = found[outside[y, x] <= 2 * found.points.scale]
            sharing = len(views) - number if number else min(2, len(views))
            parts.append(found[: -(-(self.query_features - sum(map(len, parts))) // sharing)])
        features = self._finish(Features.concatenate(parts))
        if not self.query_mirror:
            return features
        points = replace(features.points, angle=-features.points.angle, shape=features.points.shapes() @ _MIRROR)
        return Features.concatenate([features, Features(points, features.vectors[:, _MIRRORED])])

    def _detect(self, grey: Array) -> Features:
        """Strongest first."""
        detector = cv2.SIFT.create(0, 3, self.contrast, 10, 1.6, cv2.CV_8U, enable_precise_upscale=True)
        keypoints, vectors = detector.detectAndCompute(grey, None)
        # OpenCV hands over Python objects, and has no call that reads all of their fields at once.
        table = np.array([(*k.pt, k.size, k.angle, k.response) for k in keypoints], np.float32).reshape(-1, 5)
        points = Points(table[:, :2] + 0.5, table[:, 2] / 2, np.radians(table[:, 3]))
        features = Features(points, vectors if keypoints else np.zeros((0, 128), np.uint8))
        return features[np.argsort(-table[:, 4] * np.sqrt(table[:, 2]), kind="stable")]

    def _finish(self, features: Features) -> Features:
        points, vectors = features.points, self._normalize(features.vectors)
        if self.fold_polarity:
            dark = np.einsum("nd,d->n", features.vectors, _OUTWARD) > 0
            points = replace(points, angle=points.angle + np.float32(np.pi) * dark, polarity=dark)
            vectors[dark] = vectors[dark][:, _SWAPPED]
        return Features(points, vectors)

    def _normalize(self, vectors: Array) -> Array:
        return vectors


class RootSift(Sift):
    """SIFT under the Hellinger distance, which keeps a few large bins from ruling the rest."""

    def _normalize(self, vectors: Array) -> Array:
        shares = vectors / np.maximum(vectors.sum(axis=1, keepdims=True, dtype=np.float32), 1)
        # A length of 512, as OpenCV's own descriptors have, fits bytes.
        return np.asarray(np.rint(512 * np.sqrt(shares)).clip(0, 255), np.uint8)
