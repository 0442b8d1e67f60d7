"""What differs in format 1, which is read in place until its first change rewrites it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import xxhash

from .entries import UNCOUNTED, Entry

# Format 1 did not record which preset made an index. These are the checksums of the search halves that they wrote.
_PRESETS = {
    "29ab91ea80a5dac2": "default",
    "caa88168cb574a4c": "fast",
    "7c562a0cf15e743b": "hash-bits",
    "5c1d96694e54fa29": "learned",
    "a15ba169273e8512": "orb",
    "089ebee723dc0bd2": "paper",
    "1aa85519886f013c": "products",
    "ccf7b1bfa4b57e57": "shapes",
    "da23d42bdac98a16": "views",
    "c71fba7fcddc6e26": "vocabulary-tree",
}

# The names that stand for another index half today, and what their first meaning is called now.
RENAMED_PRESETS = {"learned": "learned-patches"}

# What presets set otherwise today in their index half. For an index that has the former value, they still mean that.
FORMER_SETTINGS: dict[str, dict[str, object]] = {
    "default": {"index.features.sift.quantizer.signature_bits": 128, "index.features.sift.extractor.point_step": None}
}


def preset_of(search: Mapping[str, Any]) -> str | None:
    return _PRESETS.get(xxhash.xxh3_64_hexdigest(json.dumps(search, sort_keys=True).encode()))


def parsed_entries(text: bytes) -> list[Entry]:
    """They were one JSON text a segment. A video's frame at 0 was the last to be committed."""
    entries = []
    for name, (width, height), digest, stamp, metadata, *span in json.loads(text):
        place, parts = (name[name.rindex("#") :], UNCOUNTED * (span[0] == 0)) if span else ("", 1)
        entries.append(Entry(name, (width, height), digest, stamp, metadata, tuple(span) or None, place, parts))
    return entries


def entries_text(entries: Iterable[Entry]) -> bytes:
    """For a backup, which the release that made the index must be able to open."""
    return json.dumps([[e.id, e.size, e.digest, e.stamp, e.metadata, *(e.span or ())] for e in entries]).encode()
