"""A search on its way to a server, and the checks that it must pass there. Kernels do not check bounds."""

import io
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, get_origin

import numpy as np
from PIL import Image

from ..base.arrays import Array
from ..base.errors import ConfigError, InputError, PluginError
from ..input.pictures import pixel_count, read_picture
from ..pipeline.contracts import Contract
from ..pipeline.stages import Pipeline, Stage
from ..plugin import Features
from ..search.queries import MAX_EXAMPLES, Extracted, compact_features
from ..search.searcher import MAX_INSTANCES, Request
from ..store.postings import MAX_ROWS

_LOSSLESS_BYTES, _QUALITY = 150_000, 95  # an example's pixels go as JPEG if they would take more as PNG
_LONGEST_SIDE = 1 << 15  # in working pixels
_MOST_STAGES = 32
_MOST_REPEATS = 3  # of one reranker: each one that searches again doubles the time
# An option's number may be this many times the largest that the shard knows for it, and may always reach the second.
_LEEWAY, _SMALL = 16, 100


class Allowed(Protocol):
    """A server's limits."""

    @property
    def pixels(self) -> int: ...
    @property
    def matches(self) -> int: ...
    @property
    def running(self) -> int: ...
    @property
    def waiting(self) -> int: ...


@dataclass(frozen=True)
class SentSearch:
    request: Request
    """Each example's pixels are the bytes of a picture file, and its mask is packed into bits."""
    search_half: str
    """As JSON."""


def sent(pipeline: Pipeline, request: Request) -> SentSearch:
    return SentSearch(_with_examples(request, _squeezed), json.dumps(pipeline.settings()["search"]))


def search_half_of(search: SentSearch) -> dict[str, Any]:
    """Without the options of the extractors, which only the searcher runs."""
    half = json.loads(search.search_half)
    if len(half["scorers"]) + len(half["rerankers"]) > _MOST_STAGES:
        raise ConfigError(f"A shard runs at most {_MOST_STAGES} scorers and rerankers.")
    return {**half, "features": {name: {"quantizer": own["quantizer"]} for name, own in half["features"].items()}}


def check_options(wanted: Pipeline, known: Callable[[], Iterable[Pipeline]], names: Callable[[], set[str]]) -> None:
    """A text might name a file or a model, and a large number might keep the shard busy for hours.

    `known` gives the shard's own pipeline and presets, and `names` those of its fields and metadata keys.
    """
    for stage in wanted.rerankers:
        if sum(type(other.component) is type(stage.component) for other in wanted.rerankers) > _MOST_REPEATS:
            raise ConfigError(f"It runs the {stage} at most {_MOST_REPEATS} times in one search.")
    quantizers: list[Stage[Any]] = [chain.quantizer for chain in wanted.features.values()]
    for stage in (*quantizers, *wanted.weighing(), wanted.localizer):
        kind = type(stage.component)
        for option, field in kind.model_fields.items():
            value, usual = getattr(stage.component, option), [field.get_default(call_default_factory=True)]
            if value is None or isinstance(value, bool) or get_origin(field.annotation) is Literal:
                continue
            if _is_modest(value, usual) or (isinstance(value, str) and value in wanted.fields):
                continue
            same = (own.component for pipeline in known() for own in pipeline.stages() if type(own.component) is kind)
            usual += [getattr(component, option) for component in same]
            if not (_is_modest(value, usual) or (isinstance(value, str) and value in names())):
                smaller = f"give at most {_most(usual):,g}, or " if isinstance(value, int | float) else ""
                raise ConfigError(
                    f"It does not take {value!r:.80} from a searcher as the option '{option}' of the {stage}: {smaller}"
                    "start the shard with a plugin whose `gridsearch_presets` has a preset with that value."
                )


def _is_modest(value: object, usual: Sequence[object]) -> bool:
    return value in usual or (isinstance(value, int | float) and abs(value) <= _most(usual))


def _most(usual: Sequence[object]) -> float:
    return max([_SMALL, *(_LEEWAY * abs(each) for each in usual if isinstance(each, int | float))])


def received(search: SentSearch, pipeline: Pipeline, pictures: int, limits: Allowed) -> Request:
    """`pictures` is the size of the shard. Raises ValueError if the search is not as a searcher makes it."""
    request, examples = search.request, [*search.request.positives, *search.request.negatives]
    _expect(0 < len(request.positives) <= 2 * MAX_EXAMPLES >= len(request.negatives), "the number of examples")
    _expect(request.top > 0 and 0 < request.instances <= MAX_INSTANCES, "'top' or 'instances'")
    _expect(request.min_confidence is None or 0 <= request.min_confidence <= 1, "'min_confidence'")
    if request.ids is None and min(request.top, pictures) > limits.matches:
        raise InputError(f"A shard gives at most {limits.matches:,} hits, not {request.top:,}.")
    if sum(pixel_count(one.pixels.tobytes()) for one in examples if one.pixels is not None) > limits.pixels:
        raise InputError(f"The examples are too large for a shard: the limit is {limits.pixels:,} pixels.")
    return _with_examples(request, lambda example: _checked(_restored(example), pipeline))


def _with_examples(request: Request, change: Callable[[Extracted], Extracted]) -> Request:
    return replace(
        request, positives=list(map(change, request.positives)), negatives=list(map(change, request.negatives))
    )


def _squeezed(example: Extracted) -> Extracted:
    if example.pixels is None:
        return replace(example, mask=None)
    (image := Image.fromarray(example.pixels)).save(file := io.BytesIO(), "PNG", compress_level=1)
    if file.tell() > _LOSSLESS_BYTES:
        image.save(file := io.BytesIO(), "JPEG", quality=_QUALITY, subsampling="4:4:4")
    mask = None if example.mask is None else np.packbits(example.mask)
    return replace(example, pixels=np.frombuffer(file.getvalue(), np.uint8), mask=mask)


def _restored(example: Extracted) -> Extracted:
    if example.pixels is None:
        return replace(example, mask=None)
    pixels = read_picture(example.pixels.tobytes(), name=example.name).pixels
    height, width, _ = pixels.shape
    mask = None if example.mask is None else np.unpackbits(example.mask, count=height * width).reshape(height, width)
    return replace(example, pixels=pixels, mask=None if mask is None else mask.view(bool))


def _checked(example: Extracted, pipeline: Pipeline) -> Extracted:
    left, top, width, height = example.outline
    _expect(left == top == 0 and 0 < min(width, height) <= max(width, height) <= _LONGEST_SIDE, "an outline")
    _expect(example.to_working.shape == (3, 3), "a transform")
    if example.pixels is not None:
        _expect(abs(np.subtract(example.pixels.shape[:2], (height, width))).max() <= 3, "the size of some pixels")
    for name, features in example.features.items():
        _expect(name in pipeline.features and _are_sound(features), f"the features '{name}'")
    for name, codes in (example.compact or {}).items():
        form = len(example.features[name]), compact_features(pipeline)[1]
        _expect(codes.dtype == np.uint8 and codes.shape == form, "a packet")
    return example


def _are_sound(features: Features) -> bool:
    try:
        points = Contract("searcher").features(features).points
    except PluginError:
        return False
    parts: list[Array] = [points.xy, points.scale, 1 / points.scale, points.angle, points.shapes()]
    return len(features) <= 2 * MAX_ROWS and all(abs(part).max(initial=0) <= 2 * _LONGEST_SIDE for part in parts)


def _expect(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"there is a fault in {what}")
