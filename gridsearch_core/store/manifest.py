"""The manifest: the one file of an index that changes, and whose replacement is the commit."""

import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import xxhash
from pydantic import BaseModel

from ..base.arguments import MANIFEST
from ..base.errors import StoreError
from ..base.system import flush, patiently
from .files import StoredFile, damaged
from .format_1 import preset_of

FORMAT_VERSION = 2
NEXT_MANIFEST = "gridsearch-manifest.next"


class SegmentFiles(BaseModel, frozen=True):
    arrays: StoredFile
    blobs: StoredFile | None
    pictures: int | None = None
    """How many it has, so that it need not be read to know. Format 1 does not say."""
    deleted: tuple[int, ...] = ()
    committed: datetime | None = None
    """When its pictures that are added `AT_COMMIT` joined the index. Whoever writes a segment cannot know that yet."""

    def files(self) -> list[StoredFile]:
        return [self.arrays, self.blobs] if self.blobs else [self.arrays]


class Vocabulary(BaseModel, frozen=True):
    """The trained arrays of all quantizers, and what decides when to train them again."""

    file: StoredFile | None = None
    provisional: bool = True
    learned_from: int = 0
    """The number of features that it was sized for."""
    added_since: int = 0
    shared: bool = False
    """Other indexes use it too, so it stays even when this one is empty."""

    def for_sharing(self) -> "Vocabulary":
        """Settled, since indexes that relearned by themselves would drift apart."""
        return self.model_copy(update={"provisional": False, "shared": True})


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT_VERSION
    config: dict[str, Any]
    preset: str | None = None
    """Whose search half `config` has, unchanged. The index then follows that preset from release to release."""
    began_in_format_1: bool = False
    """Every preset had a fixed size then, so the size in `config` need not be anyone's choice."""
    versions: dict[str, int]
    """The `version` of each component that shaped the stored data."""
    identities: dict[str, str] = {}
    """What the extractors loaded from outside, by the name of their features."""
    code: dict[str, str] = {}
    """A digest of the code of each of those components that came from a loose file."""
    vocabulary: Vocabulary = Vocabulary()
    segments: tuple[SegmentFiles, ...] = ()
    absent: StoredFile | None = None
    """The metadata of files that may come back."""

    def files(self) -> list[StoredFile]:
        of_segments = (file for segment in self.segments for file in segment.files())
        return [file for file in (self.vocabulary.file, self.absent, *of_segments) if file]

    def contents(self) -> str | None:
        """A digest that an index shares only with itself and its unchanged copies. An empty one has none."""
        parts = [(segment.arrays.name, segment.arrays.checksum, hash(segment.deleted)) for segment in self.segments]
        return xxhash.xxh3_128_hexdigest(repr(parts).encode()) if parts else None

    def has_pipeline_of(self, other: "Manifest") -> bool:
        """Resolution aside: each picture's positions stand by themselves, so it can change while the index is open."""
        mine, theirs = (
            {**each.at_resolution({"size": None}).config, "": (each.versions, each.identities)}
            for each in (self, other)
        )
        return mine == theirs and self._has_code_of(other)

    def at_resolution(self, settings: Mapping[str, Any]) -> "Manifest":
        index = {key: value for key, value in self.config.get("index", {}).items() if key not in ("size", "detail")}
        return self.model_copy(update={"config": {**self.config, "index": {**settings, **index}}})

    def mismatch(self, other: "Manifest") -> str | None:
        """What `other` has that keeps the two from being merged or searched as one, such as "another vocabulary"."""
        mine, theirs = self._encoding(), other._encoding()
        if not self._has_code_of(other):
            return "other code in a component from a plugin's file"
        return next((phrase for phrase in mine if mine[phrase] != theirs[phrase]), None)

    def _has_code_of(self, other: "Manifest") -> bool:
        return all(other.code.get(component, code) == code for component, code in self.code.items())

    def _encoding(self) -> dict[str, object]:
        return {
            "another index pipeline": {**self.config["index"], "keep_descriptors": None},
            "another version of a component": self.versions,
            "another extractor model": self.identities,
            "another vocabulary": self.vocabulary.file and self.vocabulary.file.checksum,
        }

    def to_bytes(self) -> bytes:
        return _with_checksum(self.model_dump(mode="json"))


def _with_checksum(content: dict[str, Any]) -> bytes:
    checksum = xxhash.xxh3_64_hexdigest(json.dumps(content).encode())
    return json.dumps({**content, "checksum": checksum}).encode() + b"\n"


def read_manifest(folder: Path) -> bytes:
    try:
        return patiently((folder / MANIFEST).read_bytes)
    except (FileNotFoundError, NotADirectoryError):
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise StoreError(f"There is no index at {folder}: {cause}.") from None
    except OSError as error:
        raise StoreError(f"Cannot read the index file {folder / MANIFEST}: {error.strerror}.") from error


def parse_manifest(folder: Path, text: bytes) -> Manifest:
    try:
        content = json.loads(text)
        if content["format"] > FORMAT_VERSION:
            raise StoreError(
                f"{folder / MANIFEST} has format version {content['format']}, and this gridsearch reads up to "
                f"{FORMAT_VERSION}: upgrade gridsearch."
            )
        del content["checksum"]
        if _with_checksum(content) == text:
            if content["format"] == 1:
                content |= {"preset": preset_of(content["config"]["search"]), "began_in_format_1": True}
            return Manifest.model_validate(content)
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    raise damaged(folder / MANIFEST, "has changed since it was written")


def write_manifest(folder: Path, manifest: Manifest) -> None:
    draft = folder / NEXT_MANIFEST
    draft.write_bytes(manifest.to_bytes())
    flush(draft)
    flush(folder)  # the files that it names must be there before it is
    patiently(lambda: draft.replace(folder / MANIFEST))
    flush(folder)
