"""A model's close look at some places in stored pictures."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import xxhash

from gridsearch_core.plugin import Array, Crop, Field, at_fork, no_forks

from ..clustering.whitened_codes import unit, whitened
from ..geometry.fits import grown
from ..geometry.peak_boxes import peak_boxes
from ..vision.patch_features import are_blank, as_directions
from ..vision.siglip import Seen, Siglip
from .patch_places import FRINGE

_ROOM, _LEAST_ASPECT = 1.5, 0.5  # a window against its box, which may be too small or misplaced
_SIZES_AN_OCTAVE, _PLACES_A_SIDE = 3, 8  # windows snap to these, so that a later search meets the same ones
_REMEMBERED = 600  # about 40 MB
_AT_ONCE = {"cpu": 8, "cuda": 256}


class _Memory:
    """The crops that were last seen, by their pixels."""

    def __init__(self) -> None:
        self._reset()
        at_fork(in_child=self._reset)

    def _reset(self) -> None:
        self._lock, self._seen = threading.Lock(), OrderedDict[Hashable, Seen]()

    def see(self, model: Siglip, pictures: Sequence[Array], patches: int) -> list[Seen]:
        keys = [(model.identity, patches, each.shape, xxhash.xxh3_128_digest(each.tobytes())) for each in pictures]
        with self._lock:
            known = {key: self._seen[key] for key in keys if key in self._seen}
        new = {key: pixels for key, pixels in zip(keys, pictures, strict=True) if key not in known}
        for key, seen in zip(new, model.see(list(new.values()), patches), strict=True):
            known[key] = Seen(seen.vector.copy(), as_directions(seen.patches.reshape(patches * patches, -1)))
        with self._lock:
            for key, seen in known.items():
                self._seen[key] = seen
                self._seen.move_to_end(key)
            while len(self._seen) > _REMEMBERED:
                self._seen.popitem(last=False)
        return [known[key] for key in keys]


_memory = _Memory()


def windows_around(boxes: Array) -> Array:
    sides = (boxes[:, 2:] - boxes[:, :2]).clip(1)
    sides = _ROOM * np.maximum(sides, _LEAST_ASPECT * sides.max(axis=1, keepdims=True))
    sides = 2 ** (np.rint(_SIZES_AN_OCTAVE * np.log2(sides)) / _SIZES_AN_OCTAVE)
    centres = np.rint((boxes[:, :2] + boxes[:, 2:]) / 2 / sides * _PLACES_A_SIDE) * sides / _PLACES_A_SIDE
    return np.hstack([centres - sides / 2, centres + sides / 2])


def _ground_of(pixels: Array, side: int) -> Array:
    """The blank patches that reach the window's rim. Those that edges enclose may be part of the object."""
    blank = np.pad(are_blank(pixels, side, side), 1, constant_values=True)
    _, parts = cv2.connectedComponents(blank.astype(np.uint8), connectivity=4)
    return np.asarray(parts[1:-1, 1:-1] == parts[0, 0])


@dataclass(frozen=True)
class CloseUps:
    """Vectors are whitened as the stored ones are."""

    windows: Array
    """(n, 4), in working pixels."""
    vectors: Array
    patches: Array
    """(n, side, side, d)."""
    is_ground: Array
    """(n, side, side)."""

    @classmethod
    def of(
        cls,
        model: Siglip,
        crops: Sequence[Crop],
        side: int,
        fields: Sequence[Field],
        report: Callable[[int, int], None],
    ) -> "CloseUps":
        """`fields` are those of the regions and of the patches."""
        seen: list[Seen] = []
        for start in range(0, len(crops), step := _AT_ONCE[model.device]):
            report(start, len(crops))
            with no_forks():
                seen += _memory.see(model, [crop.pixels for crop in crops[start : start + step]], side)
        report(len(crops), len(crops))
        vectors = whitened(np.array([each.vector for each in seen]), fields[0].model)
        patches = whitened(np.concatenate([each.patches for each in seen]), fields[1].model)
        windows, is_ground = [crop.box for crop in crops], [_ground_of(crop.pixels, side) for crop in crops]
        return cls(np.array(windows, float), vectors, patches.reshape(len(seen), side, side, -1), np.array(is_ground))

    def inside_and_around(self, boxes: Array) -> tuple[Array, Array]:
        """The mean patch of each box, and that of the rest of its window."""
        side, corners = self.patches.shape[1], np.tile(self.windows[:, :2], 2)
        edges, steps = (boxes - corners) / (np.tile(self.windows[:, 2:], 2) - corners) * side, np.arange(side)
        covered = (np.minimum(edges[:, 2:, None], steps + 1) - np.maximum(edges[:, :2, None], steps)).clip(0)
        inside = (covered[:, 1, :, None] * covered[:, 0, None, :]).astype(np.float32)
        within, around = (
            np.einsum("nyx,nyxd->nd", weights, self.patches) / (weights.sum(axis=(1, 2))[:, None] + spare)
            for weights, spare in ((inside, 1e-6), (1 - inside, 1))
        )
        return within, around

    def boxes(self, patch: Array, aspect: float, otherwise: Array) -> Array:
        """Of the object whose patches resemble `patch`, in each window."""
        (count, side), sizes = self.patches.shape[:2], self.windows[:, 2:] - self.windows[:, :2]
        maps = np.einsum("nyxd,d->nyx", self.patches, unit(patch)).clip(0)
        maps[self.is_ground] = 0
        found, shares = peak_boxes(maps.ravel(), np.full((count, 2), side), sizes, aspect, np.ones(count, np.int64))
        boxes = otherwise.copy()
        boxes[found] = np.tile(self.windows[found, :2], 2) + grown(shares, FRINGE) * np.tile(sizes[found], 2)
        return boxes
