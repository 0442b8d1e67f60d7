"""Results and errors as HTTP answers."""

import io
import json
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from fastapi.responses import JSONResponse, Response
from PIL import Image

from gridsearch_core import Hit, Picture, PictureInfo
from gridsearch_core.base.results import place_json, provenance_of
from gridsearch_core.report.export import Results, to_coco, to_csv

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
    # At its own size a picture is looked at pixel by pixel, so its colours are not averaged over neighbours.
    quality, subsampling = (92, "4:4:4") if picture.scale == 1 else (85, "4:2:0")
    Image.fromarray(picture.pixels).save(encoded := io.BytesIO(), "JPEG", quality=quality, subsampling=subsampling)
    return encoded.getvalue()


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def text_file(text: str, name: str, media_type: str = "text/csv") -> Response:
    return Response(text.encode(errors="backslashreplace"), media_type=media_type, headers=_saved_as(name))


def export_response(results: Results, kind: str, also: Sequence[str] = ()) -> Response:
    if kind == "coco":
        return Json(to_coco(results, also=also), headers=_saved_as("hits.json"))
    return text_file(to_csv(results, also=also), "hits.csv")


def preview_url(picture: PictureInfo | Hit) -> str:
    """It changes with the content, because an open page shows an image that it has loaded without asking again."""
    url = f"api/preview?id={quote(picture.id, safe='', errors='surrogatepass')}"
    return f"{url}&v={provenance[1][:12]}" if (provenance := provenance_of(picture)) else url


def _about(picture: PictureInfo | Hit) -> dict[str, Any]:
    preview = preview_url(picture)
    return {"id": picture.id, "size": picture.size, "metadata": dict(picture.metadata), "preview": preview}


def picture_json(picture: PictureInfo) -> dict[str, Any]:
    return (
        _about(picture)
        | place_json(picture)
        | ({"video": picture.video, "time": picture.time, "until": picture.until} if picture.video else {})
        | {key: time.isoformat() for key, time in (("taken", picture.taken), ("added", picture.added)) if time}
    )


def detailed_json(hit: Hit, evidence: bool = True) -> dict[str, Any]:
    grid, pairs = (hit.score_map, hit.pairs) if evidence else (None, None)
    return {
        **hit.to_json(),
        **_about(hit),
        "example": hit.example,
        "transform": hit.transform,
        # A rounded float32 would print with all the digits of the nearest float64.
        "pairs": None if pairs is None else pairs.astype(float).round(1).tolist(),
        "score_map": grid and {"cell": grid.cell, "values": grid.values.astype(float).round(3).tolist()},
    }
