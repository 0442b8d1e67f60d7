"""A set's pictures laid out on large sheets, and the way back from a sheet to its pictures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from gridsearch_core.evaluation import Answer, EvaluationSet, Truth, score

_SQUARE, _ACROSS, _DOWN = 1000, 4, 3
_EACH = _ACROSS * _DOWN


class Sheets:
    """Writes into `folder` the sheets that it lacks. Each picture has a square, and fills its width or its height."""

    def __init__(self, dataset: EvaluationSet, folder: Path) -> None:
        images = sorted(dataset.images)
        self.pictures = {f"{n // _EACH:03}.jpg": images[n : n + _EACH] for n in range(0, len(images), _EACH)}
        self.paths = [folder / sheet for sheet in self.pictures]
        self._zooms, self._corners = {}, {}
        for number, image in enumerate(images):
            with Image.open(dataset.folder / image) as picture:
                self._zooms[image] = _SQUARE / max(picture.size)
                spare = _SQUARE - np.multiply(picture.size, self._zooms[image])
            square = np.array([number % _ACROSS, number // _ACROSS % _DOWN])
            # The offsets vary, so that the pictures do not line up with an engine's tiles.
            self._corners[image] = _SQUARE * square + (spare * (number * 37 % 100 / 100)).astype(int)
        folder.mkdir(exist_ok=True)
        for path in self.paths:
            if not path.exists():
                self._draw(dataset.folder, path)

    def _draw(self, source: Path, path: Path) -> None:
        sheet = Image.new("RGB", (_ACROSS * _SQUARE, _DOWN * _SQUARE), "grey")
        for image in self.pictures[path.name]:
            with Image.open(source / image) as picture:
                size = round(picture.width * self._zooms[image]), round(picture.height * self._zooms[image])
                sheet.paste(picture.convert("RGB").resize(size), tuple(self._corners[image].tolist()))
        sheet.save(unfinished := path.with_suffix(".part"), "JPEG", quality=88)
        unfinished.replace(path)

    def carried_back(self, hits: Iterable[Answer]) -> list[Answer]:
        """A hit goes to the picture under its centre. One with no box stands for all of its sheet's, in their order."""
        answers = []
        for hit in hits:
            pictures = self.pictures[Path(hit.image).name]
            if hit.box is None:
                answers += [replace(hit, image=image) for image in pictures]
                continue
            corners = np.reshape(hit.box, (2, 2))
            column, row = (corners.mean(axis=0) // _SQUARE).astype(int)
            if 0 <= column < _ACROSS and 0 <= (slot := row * _ACROSS + column) < len(pictures):
                box = (corners - self._corners[pictures[slot]]) / self._zooms[pictures[slot]]
                answers.append(Answer(pictures[slot], tuple(box.ravel().tolist()), hit.match))
        return answers

    def sheet_map(self, dataset: EvaluationSet, answers: Mapping[str, Sequence[Answer]]) -> float:
        """The map of the sheets, for answers that were carried back. The query's own sheet counts neither way."""
        sheet_of = {image: sheet for sheet, images in self.pictures.items() for image in images}
        truth = {
            label: Truth({sheet_of[image]: [] for image in listed.right}, {sheet_of[image] for image in listed.junk})
            for label, listed in dataset.truth.items()
        }
        queries = [replace(query, image=sheet_of.get(query.image, query.image)) for query in dataset.queries]
        ranked = {query: [Answer(sheet_of[hit.image]) for hit in hits] for query, hits in answers.items()}
        return score(replace(dataset, queries=queries, truth=truth), ranked)["map"]
