"""Results and errors as HTTP answers."""

import io
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from fastapi.responses import JSONResponse
from PIL import Image

from gridsearch_core import Hit, Picture, PictureInfo
from gridsearch_core.base.results import place_json

_LONGEST_SENTENCE = 600


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        # ASCII escapes carry the bytes of a name that is not UTF-8, as they do in `--json`.
        return json.dumps(content, ensure_ascii=True, separators=(",", ":")).encode()


def refusal(status: int, sentence: str, headers: Mapping[str, str] | None = None) -> Json:
    """A sentence that quotes a long input loses its middle."""
    if len(sentence) > _LONGEST_SENTENCE:
        sentence = f"{sentence[: _LONGEST_SENTENCE // 2]}...{sentence[-_LONGEST_SENTENCE // 2 :]}"
    return Json({"error": sentence}, status, headers)


def jpeg(picture: Picture) -> bytes:
    Image.fromarray(picture.pixels).save(encoded := io.BytesIO(), "JPEG", quality=85)
    return encoded.getvalue()


def _about(picture: PictureInfo | Hit) -> dict[str, Any]:
    preview = f"api/preview?id={quote(picture.id, safe='', errors='surrogatepass')}"
    return {"id": picture.id, "size": picture.size, "metadata": dict(picture.metadata), "preview": preview}


def picture_json(picture: PictureInfo) -> dict[str, Any]:
    return (
        _about(picture)
        | place_json(picture)
        | ({"video": picture.video, "time": picture.time} if picture.video else {})
        | {key: time.isoformat() for key, time in (("taken", picture.taken), ("added", picture.added)) if time}
    )


def detailed_json(hit: Hit) -> dict[str, Any]:
    grid = hit.score_map
    return {
        **hit.to_json(),
        **_about(hit),
        "example": hit.example,
        "transform": hit.transform,
        # A rounded float32 would print with all the digits of the nearest float64.
        "pairs": None if hit.pairs is None else hit.pairs.astype(float).round(1).tolist(),
        "score_map": grid and {"cell": grid.cell, "values": grid.values.astype(float).round(3).tolist()},
    }
