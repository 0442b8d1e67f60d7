"""The three kinds of component that describe a picture, whether it is stored or searched for."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pydantic

from ..base.arrays import Array
from ..base.results import Box
from .components import Component
from .features import Codes, Features, Grid, Rows
from .points import Points
from .postings import PostingLists

Model = Mapping[str, Array]
"""What a quantizer has learned. It is stored in the index."""
ParallelMap = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""Like `map`, on the indexing threads. The function must not call it again."""


@dataclass(frozen=True)
class Pairs:
    """Labelled vectors, for a quantizer to learn from."""

    first: Array
    """(n, d)."""
    second: Array
    """(n, d)."""
    same: Array
    """(n,) bool: True where the two show the same point of an object."""


class Extractor(Component):
    """Finds and describes local features."""

    tiles: ClassVar[bool] = False
    """Set it if each feature describes only its own surroundings. A large picture is then given piece by piece, in
    its full detail. Otherwise it is given whole, shrunk to 800 pixels."""
    full_detail: ClassVar[bool] = False
    """Set it in place of `tiles` to be given a large stored picture whole and not shrunk, to divide it up itself."""

    def lacks(self) -> set[str]:
        """Which of "scale" and "angle" its points do not measure. Later stages then ignore those values."""
        return set()

    def stored_step(self) -> float | None:
        """Lets the index round its points, to save room: positions to steps of at most this many working pixels, scales
        to a sixth of an octave, and angles to a 64th of a turn."""
        return None

    def identity(self) -> str | None:
        """Load what it needs from outside, such as a model, and name it exactly. Called before any work.

        The index records the answer, and refuses to go on with another.
        """
        return None

    @abstractmethod
    def extract(self, pixels: Array, mask: Array | None, is_query: bool) -> Features:
        """`pixels` is (h, w, 3) uint8 RGB. `mask`, if given, is (h, w) bool and True on the object."""


class Quantizer(Component):
    """Turns vectors into terms of the inverted index, and payloads that go with them."""

    learns_from_pairs: ClassVar[bool] = False

    def sample_size(self, total: int) -> int:
        """How many vectors to learn from, for a collection of `total` features. 0 if it needs no data."""
        return 0 if type(self).train is Quantizer.train else min(total, 100_000)

    def train(self, sample: Array, total: int, parallel: ParallelMap) -> Model:
        """`sample` is (n, d), in random order. It has at least one vector, but may have fewer than were asked for."""
        return {}

    def find_pairs(self, pictures: Iterable[Features]) -> Pairs | None:
        """If it `learns_from_pairs` and the user gave none. Pictures are read as they are asked for, in order of id."""
        return None

    def train_on_pairs(self, sample: Array, pairs: Pairs, parallel: ParallelMap) -> Model:
        """In place of `train`, if it `learns_from_pairs` and there are some."""
        raise NotImplementedError

    @abstractmethod
    def encode(self, vectors: Array, model: Model, is_query: bool) -> Codes:
        """`vectors` is (n, d), with n at least 1."""

    def distances(self, payload: Array, lists: PostingLists, model: Model) -> Array:
        """For a quantizer that provides "distances": from query row i, whose payload is `payload[i]`, to each posting
        from `lists.starts[i]` to `lists.stops[i]`. All laid end to end, as float32, in proportion to squared length."""
        raise NotImplementedError

    def decode(self, codes: Codes, model: Model) -> Array:
        """For a quantizer that provides "decoding": approximately the vector behind each stored row."""
        raise NotImplementedError

    def compact_bytes(self) -> int:
        """The length of a compact code, which a client sends in place of a query's vector. 0 if there is none."""
        return 0

    def worth_sending(self, features: Features, outline: Box) -> Array:
        """The numbers of a query's features, best first. A packet takes as many as fit."""
        return np.arange(len(features))

    def compress(self, vectors: Array, model: Model) -> Array:
        """The compact codes: (n, `compact_bytes`) uint8."""
        raise NotImplementedError

    def expand(self, compact: Array, model: Model) -> Codes:
        """A query's rows from its compact codes alone. These come from outside, so they may hold any bytes."""
        raise NotImplementedError


class RegionalFeature(Component):
    """Says what is in each cell of a picture's grid. Each one in a pipeline makes a field of the index."""

    uses_pixels: ClassVar[bool] = False
    features: str | None = None
    """The name of the features whose points and codes it is given."""
    cell: int | None = pydantic.Field(24, ge=4)
    """The side of a cell in working pixels. None makes the whole picture one cell."""

    @abstractmethod
    def bundle(self, pixels: Array | None, points: Points | None, codes: Codes | None, grid: Grid) -> Rows:
        """`pixels` is given if `uses_pixels` is set, and the points and codes if `features` is.

        A query's pixels are cut to its box.
        """
