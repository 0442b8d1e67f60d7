"""The photographs of a public set, wherever its archives were unpacked and however many of them are there."""

import re
from collections.abc import Sequence
from pathlib import Path

from gridsearch_core import InputError
from gridsearch_core.base.errors import some_of

from .text_files import picture_names


class Photographs:
    def __init__(self, folder: Path, files: Sequence[Path], *, title: str, stem_pattern: str) -> None:
        self._title = title
        self._by_stem: dict[str, str] = {}
        self._missing: set[str] = set()
        self._foreign: list[str] = []
        for name in picture_names(folder, files):
            stem = Path(name).stem
            if not re.fullmatch(stem_pattern, stem):
                self._foreign.append(name)
            elif self._by_stem.setdefault(stem, name) != name:
                raise InputError(f"{folder} holds one photograph twice, as {self._by_stem[stem]} and {name}.")
        if not self._by_stem:
            raise InputError(f"{folder} has the truth of {title} but no photograph of it; unpack them there.")
        self.names = list(self._by_stem.values())

    def find(self, mention: str) -> str | None:
        """The name of a photograph that a truth file mentions, with or without its suffix. Misses go in the notes."""
        stem = Path(mention).stem
        if stem not in self._by_stem:
            self._missing.add(stem)
        return self._by_stem.get(stem)

    def notes(self, lost_queries: Sequence[str]) -> list[str]:
        omissions = {
            "Annotated photographs that are not in the folder": sorted(self._missing),
            "Queries whose photograph is not in the folder": lost_queries,
            f"Pictures not named like those of {self._title}": self._foreign,
        }
        return [f"{what} are left out: {some_of(names)}." for what, names in omissions.items() if names]
