"""Matches as data sets to train on, with their pictures: YOLO, COCO and crops."""

import json
import math
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from gridsearch_core import Hit, InputError, PictureError, Progress, ProgressCallback, Skipped
from gridsearch_core.base.arguments import PathSource, resolved
from gridsearch_core.base.screen_time import in_every_shown_frame
from gridsearch_core.base.whole_files import write_whole

from .dataset_pictures import (
    checked_root,
    encoded,
    file_names,
    local_file,
    stems_of,
    upright,
    usable_original,
)
from .destination import check_output_path
from .export import COCO_SIGNATURE, Results, to_coco
from .export_folder import check_export_folder, replacing
from .tiles import Previews
from .wording import printable

YOLO, CROPS, COCO_PICTURES = "YOLO export", "export of crops", "export of COCO pictures"

Labels = list[tuple[str, Hit]]
"""The matches in one picture, each with its object's name."""

_DATA_YAML = """\
# Found by gridsearch. Paths start at this file's folder.
train: images
# Point this at other pictures, whose labels you have checked, before you rely on a validation score.
val: images
nc: {count}
names:{names}
"""


def write_yolo(
    results: Results,
    folder: PathSource,
    pictures: Previews,
    *,
    root: PathSource | None = None,
    progress: ProgressCallback | None = None,
) -> list[Skipped]:
    """A whole data set in `folder`, which replaces an earlier one. Returns the pictures that were left out."""
    matches, path = _Matches(results, pictures, root), resolved(folder)
    classes = _classes(list(map(str, results)), check_export_folder(path, YOLO, matches.files).get("classes", []))
    numbers, written = {name: number for number, name in enumerate(classes)}, {}
    with replacing(path, YOLO, {"classes": classes}) as draft:
        (draft / "images").mkdir()
        (draft / "labels").mkdir()

        def write(hit: Hit, stem: str, labels: Labels) -> None:
            content, suffix = usable_original(hit, pictures) or encoded(upright(hit, pictures))
            (draft / "images" / f"{stem}{suffix}").write_bytes(content)
            lines = dict.fromkeys(_yolo_line(numbers[name], each) for name, each in labels)
            (draft / "labels" / f"{stem}.txt").write_bytes("".join(lines).encode())
            written[hit.id] = f"{stem}{suffix}"

        matches.write_each(write, progress)
        shown = list(map(printable, classes))
        names = "".join(f"\n  {number}: {_quoted(name)}" for number, name in enumerate(shown)) or " {}"
        (draft / "data.yaml").write_bytes(_DATA_YAML.format(count=len(classes), names=names).encode())
        (draft / "classes.txt").write_bytes("".join(f"{name}\n" for name in shown).encode())
        (draft / "coco.json").write_bytes(json.dumps(matches.coco(classes, written)).encode())
    return matches.left_out


def write_coco(
    results: Results,
    file: PathSource,
    pictures: Previews,
    *,
    root: PathSource,
    progress: ProgressCallback | None = None,
) -> list[Skipped]:
    """A COCO file in which each `file_name` leads from `root` to a picture that a trainer can load.

    Pictures that have no such file go into a folder beside it. Returns those that were left out.
    """
    matches, base, path = _Matches(results, pictures, root), checked_root(root), resolved(file)
    folder, written = coco_pictures_folder(path), {}
    check_output_path(path, "COCO file", COCO_SIGNATURE)
    check_export_folder(folder, COCO_PICTURES, matches.files)
    if folder.anchor != base.anchor:
        raise InputError(f"{file} must be on the same drive as the root {root}.")
    with replacing(folder, COCO_PICTURES) as draft:

        def write(hit: Hit, stem: str, _: Labels) -> None:
            place = Path(hit.id)
            if not usable_original(hit, pictures):
                content, suffix = encoded(upright(hit, pictures))
                place = folder / f"{stem}{suffix}"
                (draft / place.name).write_bytes(content)
            written[hit.id] = Path(os.path.relpath(place, base)).as_posix()

        matches.write_each(write, progress)
        is_needed = any(draft.iterdir())
        coco = matches.coco(list(map(str, results)), written)
    write_whole({path: json.dumps(coco | ({"changed": matches.changed} if matches.changed else {}))})
    if not is_needed and not folder.is_symlink():
        shutil.rmtree(folder, ignore_errors=True)
    return matches.left_out


def write_crops(
    results: Results,
    folder: PathSource,
    pictures: Previews,
    *,
    root: PathSource | None = None,
    progress: ProgressCallback | None = None,
) -> list[Skipped]:
    """Each match's box as a picture, in a subfolder for each object. Returns the pictures that were left out."""
    matches, path = _Matches(results, pictures, root, whole_frames=False), resolved(folder)
    check_export_folder(path, CROPS, matches.files)
    subfolders = file_names({name: name for name in map(str, results)})
    with replacing(path, CROPS) as draft:

        def write(hit: Hit, stem: str, labels: Labels) -> None:
            image, counts = upright(hit, pictures), Counter[str]()
            for name, each in labels:
                x0, y0, x1, y1 = each.box
                content, suffix = encoded(image.crop((math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1))))
                counts[name] += 1
                (draft / subfolders[name]).mkdir(exist_ok=True)
                (draft / subfolders[name] / f"{stem}-{counts[name]}{suffix}").write_bytes(content)

        matches.write_each(write, progress)
    return matches.left_out


def coco_pictures_folder(file: Path) -> Path:
    return file.with_name(f"{file.stem}-pictures")


class _Matches:
    """Picture by picture, with their boxes cut to the picture."""

    def __init__(
        self, results: Results, pictures: Previews, root: PathSource | None, whole_frames: bool = True
    ) -> None:
        """With `whole_frames`, a frame that is there for one object also has the others that were found in it."""
        if not isinstance(results, Mapping):
            raise InputError(f"An export takes a mapping from names to hits, not {type(results).__name__}.")
        if not hasattr(pictures, "preview"):
            raise InputError(f"An export reads pictures from an index or detections, not {type(pictures).__name__}.")
        self._labels: dict[str, Labels] = defaultdict(list)
        for name, hit in _boxed(in_every_shown_frame(results) if whole_frames else results):
            self._labels[hit.id].append((str(name), hit))
        self.changed = sorted(key for key, labels in self._labels.items() if any(hit.changed for _, hit in labels))
        self.left_out = [Skipped(key, "its file has changed") for key in self.changed]
        hits = [labels[0][1] for labels in self._labels.values()]
        self.files, self._stems = set(filter(None, map(local_file, hits))), stems_of(hits, root)
        for key in self.changed:
            del self._labels[key]

    def write_each(self, write: Callable[[Hit, str, Labels], None], progress: ProgressCallback | None) -> None:
        for done, (key, labels) in enumerate(sorted(self._labels.items()), 1):
            try:
                write(labels[0][1], self._stems[key], labels)
            except InputError as error:
                self.left_out.append(Skipped(key, error.reason if isinstance(error, PictureError) else str(error)))
            if progress:
                progress(Progress("Writing pictures", done, len(self._labels)))

    def coco(self, names: Sequence[str], files: Mapping[str, str]) -> dict[str, Any]:
        """Of the pictures that have `files`. A picture's id becomes its `source`."""
        hits: dict[str, list[Hit]] = {name: [] for name in names}
        for key in files:
            for name, hit in self._labels[key]:
                hits[name].append(hit)
        coco = to_coco(hits)
        for image in coco["images"]:
            image |= {"file_name": files[image["file_name"]], "source": image["file_name"]}
        return coco


def _boxed(results: Results) -> Iterator[tuple[str, Hit]]:
    for name, hits in results.items():
        for hit in hits:
            x0, y0, x1, y1 = (min(max(edge, 0), side) for edge, side in zip(hit.box, hit.size * 2, strict=True))
            # Training code stops at a box with no area.
            if hit.match and min(x1 - x0, y1 - y0) >= 1:
                yield name, replace(hit, box=(x0, y0, x1, y1))


def _classes(names: list[str], earlier: list[str]) -> list[str]:
    """An earlier export of any of these objects keeps its numbers, so that a model trained on it stays valid."""
    kept = earlier if set(earlier) & set(names) else []
    return [*kept, *sorted(set(names) - set(kept))]


def _quoted(name: str) -> str:
    return yaml.safe_dump(name, default_style='"', allow_unicode=True, width=math.inf).strip()


def _yolo_line(number: int, hit: Hit) -> str:
    (x0, y0, x1, y1), (width, height) = hit.box, hit.size
    shares = (x0 + x1) / 2 / width, (y0 + y1) / 2 / height, (x1 - x0) / width, (y1 - y0) / height
    return f"{number} {' '.join(f'{share:.6f}' for share in shares)}\n"
