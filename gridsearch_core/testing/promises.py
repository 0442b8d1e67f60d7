"""The promises of extractors and quantizers that only an experiment can check."""

from dataclasses import replace

import numpy as np

from ..base.arrays import ranges
from ..base.errors import PluginError
from ..plugin import Array, Codes, Features, Field, Pairs, Quantizer
from ..plugin.points import FRAME
from .trial import Trial

_ENOUGH = 8  # points, from which to tell anything
_CLEAR = 40  # pixels from a cut, beyond which a small feature does not see it


def check_vectors(trial: Trial, found: Features) -> None:
    contract, provided, vectors = trial.contract, trial.stage.words("provides"), found.vectors
    if {"binary vectors", "euclidean vectors"} <= provided:
        raise PluginError(f"The {trial.stage} provides binary vectors and euclidean vectors, and can have only one.")
    if "euclidean vectors" in provided:
        contract.expect(vectors.dtype != bool, "numbers, since it provides euclidean vectors", "booleans")
    if "binary vectors" in provided and len(vectors) >= _ENOUGH:
        wanted = "eight bits to a byte, as np.packbits gives, since it provides binary vectors"
        contract.expect(len(np.unique(vectors)) > 2, wanted, "one bit to a byte")


def check_frames(trial: Trial, found: Features) -> None:
    measured = sorted(FRAME - trial.stage.words("lacks")) if len(found) >= _ENOUGH else []
    if constant := [name for name in measured if np.ptp(getattr(found.points, name)) == 0]:
        raise PluginError(
            f"The {trial.stage} gives every point the same {' and '.join(constant)}, so objects of another size or "
            f"angle would fail verification: declare that with a method 'lacks' that returns {set(constant)}."
        )


def check_tiles(trial: Trial, pixels: Array, whole: Features) -> None:
    """A point that is found again in a part of the picture is much more like its first self than others are."""
    is_binary = "binary vectors" in trial.stage.words("provides")
    height, width = pixels.shape[:2]
    for left, top, right in ((0, 0, 2 * width // 3), (128, 64, width)):
        part = trial.contract.features(trial.call("extract", pixels[top:, left:right].copy(), None, False))
        part = part[part.points.inside((_CLEAR, _CLEAR, right - left - _CLEAR, height - top - _CLEAR))][:200]
        offsets = (part.points.xy + np.array([left, top]))[:, None] - whole.points.xy
        is_same = abs(offsets).max(axis=2) < 0.5
        if np.count_nonzero(again := is_same.any(axis=1)) < _ENOUGH:
            continue
        ours, theirs = (_as_numbers(each.vectors, is_binary) for each in (part[again], whole))
        distances = np.array([((theirs - vector) ** 2).sum(axis=1) for vector in ours])
        is_kept = distances.min(axis=1, where=is_same[again], initial=np.inf) <= np.median(distances, axis=1) / 4
        wanted = "the same vector for a point in a tile as in the whole picture, since it sets 'tiles'"
        trial.contract.expect(is_kept.mean() > 0.5, wanted, f"another for {np.sum(~is_kept)} of {len(is_kept)}")


def _as_numbers(vectors: Array, is_binary: bool) -> Array:
    return (np.unpackbits(vectors, axis=1) if is_binary else vectors).astype(np.float64)


def check_distances(trial: Trial, field: Field, stored: Codes, asked: Codes) -> None:
    """Among the rows of its term, a vector's stored self is nearer than the others."""
    order = np.argsort(stored.term, kind="stable")
    starts, stops = (stored.term[order].searchsorted(asked.term, side) for side in ("left", "right"))
    real = field.lists(asked.term)[0]
    lists = replace(
        real,
        starts=starts.astype(real.starts.dtype),
        stops=stops.astype(real.stops.dtype),
        postings=order.astype(real.postings.dtype),
        payload=None if stored.payload is None else stored.payload[order],
    )
    is_own = stored.features()[order][ranges(starts, stops)] == np.repeat(asked.features(), stops - starts)
    distances = trial.call("distances", asked.payload, lists, field.model)
    trial.contract.array(distances, "distances", is_own.shape)
    if is_own.any() and np.count_nonzero(~is_own) >= _ENOUGH:
        is_nearer = distances[is_own].mean() < distances[~is_own].mean()
        trial.contract.expect(is_nearer, "smaller distances to a vector's stored self than to others", "no smaller")


def check_decoding(trial: Trial, field: Field, stored: Codes, vectors: Array) -> None:
    decoded = trial.call("decode", stored, field.model)
    trial.contract.array(decoded, "decode", (len(stored.term), vectors.shape[1]))
    extractor = trial.pipeline.features[field.features].extractor
    is_binary = "binary vectors" in extractor.words("provides")
    trial.contract.expect(not is_binary or decoded.dtype == np.uint8, "binary vectors as uint8", str(decoded.dtype))
    ours, true = _as_numbers(decoded, is_binary), _as_numbers(vectors, is_binary)[stored.features()]
    others = np.random.default_rng(0).permutation(true)
    is_nearer = len(true) < _ENOUGH or ((ours - true) ** 2).sum() < 0.99 * ((ours - others) ** 2).sum()
    trial.contract.expect(is_nearer, "from 'decode' a vector nearer to the row's own than to others", "no nearer")


def check_pairs(trial: Trial, found: Features, vectors: Array) -> None:
    contract, quantizer = trial.contract, trial.stage.component
    if not quantizer.learns_from_pairs:
        if "train_on_pairs" in vars(type(quantizer)):
            raise PluginError(f"The {trial.stage} has 'train_on_pairs', so it must set 'learns_from_pairs'.")
        return
    if type(quantizer).train_on_pairs is Quantizer.train_on_pairs:
        raise PluginError(f"The {trial.stage} sets 'learns_from_pairs', so it must implement 'train_on_pairs'.")
    if (own := trial.call("find_pairs", [found, found])) is not None:
        contract.instance(own, Pairs)
        contract.array(own.same, "same", (None,), "booleans")
        for name in ("first", "second"):
            contract.array(getattr(own, name), name, (len(own.same), vectors.shape[1]))
    same = np.arange(len(vectors)) % 2 == 0
    pairs = Pairs(vectors, np.where(same[:, None], vectors, np.roll(vectors, 1, axis=0)), same)
    model = contract.model(trial.call("train_on_pairs", vectors, pairs, map))
    contract.codes(trial.call("encode", vectors, model, False), len(vectors))
