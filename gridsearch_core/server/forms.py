"""What clients send, as values for the public API. Pictures leave here as bytes or as `Stored`, never as text."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import zip_longest
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Query, Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from gridsearch_core import Box, InputError, PictureError, PictureInfo, Stored, pixel_count, read_picture
from gridsearch_core.api.reader import is_slow
from gridsearch_core.base.arguments import NamedBytes, parse_box
from gridsearch_core.base.errors import UnknownFormatError

from .limits import Limits
from .service import Service

Example = tuple[bytes | Stored, Box | None]
ReportFormat = Literal["json", "totals", "csv", "coco", "html"]

BOX = "x0,y0,x1,y1 in pixels of the upright, full-size picture."
WHERE = 'A JSON object from keys to a value, a list of values, or operators, such as {"price": {"<": 20}}.'
_STORED = '{"id": "...", "box": [x0, y0, x1, y1] or null}'
_LONGEST_WHERE = 64_000
# Each key with tags multiplies the rows.
_MOST_KEYS = 4


class StrictForm(BaseModel):
    model_config = ConfigDict(extra="forbid")


class SessionForm(StrictForm):
    token: str


class PictureForm(StrictForm):
    image: UploadFile


class UprightForm(PictureForm):
    size: PositiveInt | None = Field(None, description="The most pixels along the longer side: 1,600 by default.")
    box: str = Field("", description=f"Only this part: {BOX}")


class AddForm(PictureForm):
    metadata: str = Field("", description="A JSON object of strings, numbers, booleans and lists of those.")


class CompareForm(StrictForm):
    a: UploadFile = Field(description="A picture of the object.")
    b: UploadFile = Field(description="The picture to look in.")
    box: str = Field("", description=f"The object's place in `a`: {BOX}")
    mirror: bool = False


class _Searching(StrictForm):
    """What a search and a batch share."""

    ids: list[str] = Field([], description="A JSON array of ids. Each of those pictures gets a hit, and no other does.")
    where: str = Field("", description=WHERE)
    instances: PositiveInt | Literal["all"] | None = Field(
        None, description="The most hits in one picture: 1, or for an export or a batch `all`."
    )
    min_confidence: float | None = Field(None, ge=0, le=1, description="A hit is a match if it is this sure.")
    mirror: bool = False
    config: str = Field("", description="One of the presets that /api/info lists.")
    quick: bool = Field(False, description="Leaves out the slow rerankers.")

    def has_slow_preset(self, service: Service) -> bool:
        return is_slow(service.index, self._preset(service))

    async def lane(self, request: Request) -> str:
        """The queue in which it waits."""
        is_slow = not self.quick and await run_in_threadpool(self.has_slow_preset, request.app.state.service)
        return "slow" if is_slow else "search"

    def options(self, service: Service, all_instances: bool) -> dict[str, Any]:
        """For `Index.search`. `all_instances` is the default."""
        instances = self.instances or ("all" if all_instances else 1)
        return {
            "ids": self._given(service.limits),
            "where": conditions(self.where),
            "instances": None if instances == "all" else instances,
            "min_confidence": self.min_confidence,
            "mirror": self.mirror,
            "config": self._preset(service),
            "quick": self.quick,
        }

    def _given(self, limits: Limits) -> list[Stored] | None:
        """The pictures of all `ids` fields."""
        names = dict.fromkeys(name for text in self.ids for name in _json_strings(text, "ids"))
        if len(names) > limits.top:
            raise InputError(f"'ids' may have at most {limits.top:,} ids, not {len(names):,}.")
        return list(map(Stored, names)) if self.ids else None

    def _preset(self, service: Service) -> str | None:
        """The engine would take any other name for a file."""
        if self.config and self.config not in (presets := service.index.presets()):
            raise InputError(f"'config' must be one of the presets ({', '.join(presets)}), not '{self.config}'.")
        return self.config or None


class SearchForm(_Searching):
    image: list[UploadFile] = Field([], description="Pictures or packets of one object.")
    box: list[str] = Field([], description=f"For each `image` in turn: {BOX} Empty for the whole picture.")
    negative: list[UploadFile] = Field([], description="What not to find.")
    negative_box: list[str] = Field([], description="As `box`, for each `negative`.")
    stored: list[str] = Field([], description=f"Pictures of the index as examples, each as JSON: {_STORED}.")
    stored_negative: list[str] = Field([], description="As `stored`, for what not to find.")
    top: int | None = Field(None, ge=1, description="The most hits: 20, or for an export or with `ids` all.")
    all: bool = Field(False, description="Every match, and then guesses, with which `top` is filled up.")
    details: bool = Field(False, description="Adds what explains each hit, and the timings.")
    format: Literal["json", "csv", "coco"] = "json"
    ticket: str = Field("", max_length=100, description="A random name under which /api/progress knows this search.")

    def examples(self, service: Service) -> tuple[list[Example], list[Example]]:
        """The positive and the negative ones."""
        if not (self.image or self.stored):
            raise InputError("A search needs a picture: upload one as 'image', in a multipart form.")
        files, count = read_uploads([*self.image, *self.negative], service.limits), len(self.image)
        return (
            _with_boxes(files[:count], self.box, "box", "image")
            + [stored_example(text, service) for text in self.stored],
            _with_boxes(files[count:], self.negative_box, "negative_box", "negative")
            + [stored_example(text, service) for text in self.stored_negative],
        )


class BatchForm(_Searching):
    image: list[UploadFile] = Field(min_length=1, description="Pictures or packets, each named after its file.")
    name: list[str] = Field([], description="For each `image` in turn. Those of one name show one object.")
    box: list[str] = Field([], description=f"For each `image` in turn: {BOX} Empty for the whole picture.")
    top: int | None = Field(None, ge=1, description="The most hits of each object: all its matches.")
    by: list[str] = Field([], max_length=_MOST_KEYS, description="Metadata keys, or folder, file, taken or added.")
    format: ReportFormat = "json"

    def objects(self, limits: Limits) -> dict[str, list[Example]]:
        if any(self.name[len(self.image) :]):
            raise InputError("There are more 'name' fields than 'image' files: give at most one for each.")
        objects: dict[str, list[Example]] = {}
        for at, example in enumerate(_with_boxes(read_uploads(self.image, limits), self.box, "box", "image")):
            name = "".join(self.name[at : at + 1]) or PureWindowsPath(self.image[at].filename or "").stem
            objects.setdefault(name or f"query {at + 1}", []).append(example)
        return objects


def _with_boxes(files: list[bytes], boxes: list[str], box_field: str, file_field: str) -> list[Example]:
    if any(boxes[len(files) :]):
        raise InputError(f"There are more '{box_field}' fields than '{file_field}' files: give at most one for each.")
    return list(zip_longest(files, (optional_box(box, box_field) for box in boxes[: len(files)])))


def stored_example(text: str, service: Service) -> tuple[Stored, Box | None]:
    given = json_object(text, "stored") or {}
    picture_id, box = given.pop("id", None), given.pop("box", None)
    if given or not isinstance(picture_id, str) or not isinstance(box, list | None):
        raise InputError(f"A stored example is {_STORED}, not '{text}'.")
    place = None if box is None else parse_box(",".join(map(repr, box)), "The box of a stored example")
    return Stored(service.picture(picture_id).id), place


def _content(upload: UploadFile) -> bytes:
    content = NamedBytes(upload.file.read())
    content.name = upload.filename or ""
    return content


def read_uploads(uploads: list[UploadFile], limits: Limits, stored: Iterable[PictureInfo] = ()) -> list[bytes]:
    """Of pictures only the headers are decoded here. Those `stored` will be decoded whole, so they count too."""
    files, pixels, others = list(map(_content, uploads)), sum(math.prod(each.size) for each in stored), []
    for file in files:
        try:
            pixels += pixel_count(file)
        except UnknownFormatError:
            others.append(file)
        except PictureError:
            pass  # the engine gives the cause before it decodes anything
    # Only drawing it tells how large a drawing or a page comes out, so that stops as soon as the limit is passed.
    for file in others:
        if pixels <= limits.pixels:
            with suppress(PictureError):  # a packet, or else the engine gives the cause
                pixels += math.prod(read_picture(file, longest=1).size)
    if pixels > limits.pixels:
        least = "at least " if others else ""
        sentence = f"The request has {least}{pixels:,} pixels, and the limit is {limits.pixels:,}."
        raise HTTPException(413, sentence)
    return files


def optional_box(text: str, field: str = "box") -> Box | None:
    return parse_box(text, f"'{field}'") if text else None


def at_most(field: str, value: int, limit: int) -> int:
    if value > limit:
        raise InputError(f"'{field}' may be at most {limit:,}, not {value}.")
    return value


def json_object(text: str, field: str) -> dict[str, Any] | None:
    if not text:
        return None
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    raise InputError(f"'{field}' must be a JSON object, not '{text}'.")


def _json_strings(text: str, field: str) -> list[str]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), list) and all(isinstance(each, str) for each in value):
            return value
    raise InputError(f"""'{field}' must be a JSON array of strings, such as ["sku-17"], not '{text[:200]}'.""")


def conditions(where: str) -> dict[str, Any] | None:
    if len(where) > _LONGEST_WHERE:
        raise InputError(f"'where' may have at most {_LONGEST_WHERE:,} characters.")
    return json_object(where, "where")


def exact_parameter(request: Request, name: str) -> str:
    """With its lone surrogates, which stand for a file name's bytes and which Starlette would replace."""
    query: bytes = request.scope["query_string"]
    try:
        return dict(parse_qsl(query.decode(), errors="surrogatepass")).get(name, "")
    except UnicodeDecodeError:
        raise InputError("The query string is not percent-encoded UTF-8.") from None


async def _picture_id(request: Request, _: Annotated[str, Query(alias="id", min_length=1)]) -> str:
    return exact_parameter(request, "id")


PictureId = Annotated[str, Depends(_picture_id)]
