"""Checks on what components return. The kernels have no bounds checks, so nothing reaches them unchecked."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from ..base.errors import PluginError
from ..plugin import Array, Candidate, Codes, Collection, Features, Field, Grid, Matches, Points, Query, Rows, Scores
from ..store.records import Column, Record
from ..store.snapshot import Snapshot
from .stages import Pipeline

_KINDS = {"numbers": "buif", "integers": "ui", "booleans": "b"}
_PARTS = attrgetter("picture", "score", "box", "confidence", "transform", "example", "pairs", "notes")


def _allows(wanted: int | None, length: int) -> bool:
    return wanted is None or wanted == length


class Contract:
    """Checks the results of one component, and names it in the error."""

    def __init__(self, component: object, verb: str = "return") -> None:
        self.component = component
        self.verb = verb

    def expect(self, holds: object, expected: str, found: str) -> None:
        if not holds:
            raise PluginError(f"The {self.component} must {self.verb} {expected}, but {self.verb}ed {found}.")

    def instance(self, value: object, wanted: type) -> None:
        if not isinstance(value, wanted):
            self.expect(False, wanted.__name__, type(value).__name__)

    def array(
        self, value: Any, name: str, shape: tuple[int | None, ...], of: str = "numbers", below: Any = None
    ) -> None:
        is_array = isinstance(value, np.ndarray)
        fits = is_array and value.ndim == len(shape) and value.dtype.kind in _KINDS[of]
        # Wording the error takes longer than the check, which runs hundreds of times in a search.
        if not (fits and (value.shape == shape or all(map(_allows, shape, value.shape)))):
            wanted = f"'{name}' as an array of {of} with shape {str(shape).replace('None', 'any')}"
            self.expect(False, wanted, f"{value.dtype} with shape {value.shape}" if is_array else type(value).__name__)
        if value.dtype.kind == "f" and np.count_nonzero(np.isfinite(value)) < value.size:
            self.expect(False, f"finite '{name}'", "NaN or infinity")
        if below is not None and np.count_nonzero((value < 0) | (value >= below)):
            limit = below if np.ndim(below) == 0 else "their count in the picture"
            self.expect(False, f"'{name}' from 0 to below {limit}", f"{value.min()} to {value.max()}")

    def stacked(self, values: list[Any], name: str, shape: tuple[int | None, int]) -> None:
        """`array` for each of many small ones, at a fraction of the cost."""
        with suppress(TypeError, ValueError):  # the slow way words the error
            if set(map(type, values)) == {np.ndarray} and (shape[0] is None or set(map(len, values)) == {shape[0]}):
                self.array(np.concatenate(values), name, (None, shape[1]))
                return
        for value in values:
            self.array(value, name, shape)

    def count(self, value: Any, method: str) -> int:
        self.expect(isinstance(value, int | np.integer) and value >= 0, f"a count from '{method}'", repr(value))
        return int(value)

    def features(self, features: Features) -> Features:
        self.instance(features, Features)
        self.instance(points := features.points, Points)
        self.array(features.vectors, "vectors", (None, None))
        count = len(features.vectors)
        self.array(points.xy, "xy", (count, 2))
        self.array(points.scale, "scale", (count,))
        self.expect((points.scale > 0).all(), "a positive 'scale'", "zero or less")
        self.array(points.angle, "angle", (count,))
        if points.polarity is not None:
            self.array(points.polarity, "polarity", (count,), "booleans")
        if points.shape is not None:
            self.array(points.shape, "shape", (count, 2, 2))
        return features

    def length(self, vectors: Array, length: int) -> None:
        self.expect(vectors.shape[1] == length, "vectors of one length", f"{length} and then {vectors.shape[1]}")

    def model(self, model: Any) -> Any:
        self.expect(hasattr(model, "items"), "a mapping from names to arrays", type(model).__name__)
        for name, array in model.items():
            self.expect(isinstance(name, str) and name, "a model whose arrays have names", repr(name))
            self.array(array, name, (None,) * np.ndim(array))
        return model

    def codes(self, codes: Codes, features: int | None) -> Codes:
        """`features` is None for rows that belong to no point."""
        self.instance(codes, Codes)
        self.array(codes.term, "term", (features if codes.feature is None else None,), "integers", 1 << 32)
        if codes.feature is not None:
            self.array(codes.feature, "feature", codes.term.shape, "integers", features or 0)
            self.expect((codes.feature[:-1] <= codes.feature[1:]).all(), "an ascending 'feature'", "another order")
        if codes.payload is not None:
            self.array(codes.payload, "payload", (len(codes.term), None))
        return codes

    def rows(self, rows: Rows, points: Points | None, grid: Grid) -> Rows:
        self.instance(rows, Rows)
        if rows.cell is None:
            self.expect(points is not None, "rows with 'cell', as it has no 'features'", "rows without")
            self.codes(rows, len(points or ()))
        else:
            self.expect(rows.feature is None, "rows with 'cell' or with 'feature'", "both")
            self.codes(rows, None)
            self.array(rows.cell, "cell", rows.term.shape, "integers", len(grid))
        if rows.weight is not None:
            self.array(rows.weight, "weight", rows.term.shape, below=1 << 24)
        return rows

    def scores(self, scores: Scores, query: Query, so_far: Scores | None = None) -> Scores:
        self.instance(scores, Scores)
        for name, wanted in (("field", Field), ("backgrounds", tuple), ("matches", tuple)):
            part = getattr(scores, name)
            self.expect(isinstance(part, wanted), f"'{name}' as a {wanted.__name__}", type(part).__name__)
        same_grid = so_far is None or so_far.field.cell == scores.field.cell
        self.expect(same_grid, "scores on the grid of the scorers before it", f"those of '{scores.field.name}'")
        shapes = scores.field.grid_shapes
        self.array(scores.picture, "picture", (None,), "integers", len(shapes))
        rows, columns = shapes.take(scores.picture, axis=0).T
        self.array(scores.cell, "cell", scores.picture.shape, "integers", rows.astype(np.int64) * columns)
        self.array(scores.value, "value", scores.picture.shape)
        for pair in scores.backgrounds:
            is_pair = isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], Field)
            self.expect(is_pair, "'backgrounds' as pairs, such as ((field, table),)", f"a {type(pair).__name__} in it")
            field, table = pair
            self.array(table, "backgrounds", (None,))
            highest = str(table.max()) if len(table) else "none"
            self.expect(len(table) and table.max() <= 0, "backgrounds of zero or less", highest)
            self.expect(field.cell == scores.field.cell, "backgrounds on its own grid", f"those of '{field.name}'")
        for matches in scores.matches:
            self.instance(matches, Matches)
            self.instance(matches.field, Field)
            self.expect(matches.field.features, "matches in a field with points", f"some in '{matches.field.name}'")
            picture, examples = matches.picture, query.positives
            self.expect(0 <= matches.example < len(examples), "matches of a positive example", str(matches.example))
            self.array(picture, "picture", (None,), "integers", len(shapes))
            self.expect((picture[:-1] <= picture[1:]).all(), "matches in ascending order of picture", "another order")
            self.array(matches.row, "row", picture.shape, "integers", matches.field.row_counts.take(picture))
            features = len(examples[matches.example].features[matches.field.features])
            self.array(matches.feature, "feature", picture.shape, "integers", features)
            self.array(matches.weight, "weight", picture.shape)
            if matches.priority is not None:
                self.array(matches.priority, "priority", picture.shape)
        return scores

    def candidates(self, candidates: list[Candidate], query: Query, collection: Collection) -> list[Candidate]:
        self.instance(candidates, list)
        for candidate in candidates if set(map(type, candidates)) != {Candidate} else ():
            self.instance(candidate, Candidate)
        if not candidates:
            return candidates
        numbers, scores, boxes, confidences, transforms, examples, pairs, notes = zip(
            *map(_PARTS, candidates), strict=True
        )
        self.array(pictures := np.array(numbers), "picture", (None,), "integers", len(collection.allowed))
        self.expect(collection.allowed[pictures].all(), "only allowed pictures", "one that is removed or filtered")
        self.expect(set(map(len, boxes)) == {4}, "boxes of four numbers", "another")
        self.array(values := np.array([*scores, *chain.from_iterable(boxes)]), "score and box", (None,))
        edges = values[len(scores) :].reshape(-1, 4)
        for box in edges[(edges[:, 0] > edges[:, 2]) | (edges[:, 1] > edges[:, 3])].tolist():
            self.expect(False, "boxes as (x0, y0, x1, y1)", f"one inside out, {tuple(box)}")
        self.stacked([transform for transform in transforms if transform is not None], "transform", (3, 3))
        self.stacked([own for own in pairs if own is not None], "pairs", (None, 4))
        self.expect(all(0 <= sure <= 1 for sure in confidences), "a 'confidence' from 0 to 1", "another")
        for name, value in (note for own in notes if own != {} for note in own.items()):
            plain, found = isinstance(name, str) and isinstance(value, str | int | float), type(value).__name__
            self.expect(plain, "'notes' of Python strings, numbers or booleans, by name", f"{name!r}: {found}")
        self.array(np.array(examples), "example", (None,), "integers", len(query.positives))
        return candidates


def same_columns(pipeline: Pipeline, snapshot: Snapshot, records: Iterable[Record]) -> Iterator[Record]:
    """The records, checked: an optional array that only some pictures had would be read from their neighbours."""
    owners = [(stages.extractor, name, (Column.POINTS, Column.SHAPE)) for name, stages in pipeline.features.items()]
    of_rows = Column.TERM, Column.PAYLOAD, Column.FEATURE, Column.CELL, Column.WEIGHT
    fields = [(stage, name, of_rows) for name, stage in pipeline.fields.items()]
    expected: dict[tuple[str, str], set[Column]] = {}
    payloads: dict[str, str] = {}

    def check(columns: Mapping[str, Array]) -> None:
        for stage, name, parts in (*owners, *fields):
            if given := {part for part in parts if len(columns.get(part.of(name), ()))}:
                odd = ", ".join(f"'{part}'" for part in sorted(given ^ expected.setdefault((stage.kind, name), given)))
                Contract(stage).expect(not odd, f"{odd} for every picture or for none", "a mixture")
            if Column.PAYLOAD in given:
                form = "{0.shape[1]} {0.dtype}".format(columns[Column.PAYLOAD.of(name)])
                first, features = payloads.setdefault(name, form), pipeline.fields[name].component.features
                maker = f"{pipeline.features[features].quantizer} or the {stage}" if features else stage
                Contract(maker).expect(form == first, "payloads of one length and type", f"{first} and {form}")

    for segment in snapshot.segments:
        check(segment.columns)
    for record in records:
        check(record.columns)
        yield record
