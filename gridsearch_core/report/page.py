"""The page of a search."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from PIL import Image

from gridsearch_core import Box, Hit, Index, Picture, PictureError, ProgressCallback, Shards, read_picture
from gridsearch_core.base.screen_time import finds
from gridsearch_core.base.system import path_of_any_system

from .markup import data_url, document, escaped, placeholder
from .tiles import Previews, Tiles
from .wording import (
    CHANGED,
    CUT_SHORT,
    GUESSES,
    OWN_PICTURE,
    box_text,
    clock,
    counted,
    place_name,
    short_name,
    verdict,
    when,
)

Examples = Sequence[tuple[Path, Box | None]]
"""Pictures, each with its box or None."""
Preview = Callable[[Hit, int], Picture]
"""Reads the picture of a hit, at most so many pixels wide and high."""

_MOST_CARDS = 48
_THUMBNAIL_SIDE = 640
_CLOSE_UP_SIDE = 128
# As a share of the picture's longest side.
_LABEL_SIZE = 0.05


def render_page(
    index: Index | Shards,
    hits: Sequence[Hit],
    examples: Examples,
    negatives: Examples = (),
    complete: bool = True,
    *,
    summary: str | None = None,
    totals: str = "",
    progress: ProgressCallback | None = None,
) -> str:
    """`summary` and `totals` are HTML."""
    queries = [_query_card(path, box, "Query") for path, box in examples]
    queries += [_query_card(path, box, "Negative") for path, box in negatives]
    pictures = by_picture(hits)
    found = {hit.id for hit in hits if hit.match}
    sides = [[ranked for name, ranked in pictures.items() if (name in found) == side] for side in (True, False)]
    # A match's picture may hold guesses too, which have no place among the tiles of matches.
    rests = [
        [hit for ranked in own[_MOST_CARDS:] for hit in ranked.values() if hit.match == (hit.id in found)]
        for own in sides
    ]
    tiles = Tiles(index, [*rests[0], *rests[1]], progress)
    matches, guesses = (
        _cards([hit_card(previews_of(index), ranked) for ranked in own[:_MOST_CARDS]]) + tiles.more(rest)
        for own, rest in zip(sides, rests, strict=True)
    )
    count = f"{len({hit.id for hit in finds(hits)}):,}{'' if complete else '+'}"
    frames = " and frames" if any(hit.video for hit in hits) else ""
    return document(
        title=examples[0][0].name,
        heading=verdict(hits, complete),
        summary=summary or f"Searched {counted(len(index), 'picture')}{frames}.",
        beside=f'<div class="queries">{"".join(queries)}</div>',
        main=(totals and f'<div class="batch">{totals}</div>')
        + _section("matches", "Matches", count, "" if complete else CUT_SHORT, matches)
        + _section("guesses", "Guesses", f"{len(sides[1]):,}", GUESSES.capitalize(), guesses),
    )


def by_picture(hits: Sequence[Hit]) -> dict[str, dict[int, Hit]]:
    """The hits of each picture or frame, by rank."""
    pictures: dict[str, dict[int, Hit]] = defaultdict(dict)
    for rank, hit in enumerate(hits, 1):
        pictures[hit.id][rank] = hit
    return pictures


def _section(name: str, heading: str, count: str, note: str, body: str) -> str:
    if not body:
        return ""
    return f"""<section id="{name}">
<div class="heading"><h2>{heading} <span>{count}</span></h2><p>{note}</p></div>
{body}
</section>"""


def _cards(cards: list[str]) -> str:
    return f'<div class="cards">{"".join(cards)}</div>' if cards else ""


def _query_view(path: Path, box: Box | None) -> str:
    try:
        picture = read_picture(path, longest=(1, _THUMBNAIL_SIDE))
    except PictureError as error:
        return placeholder(error)
    drawing = _shade(picture.size, box) + _rectangle(box) if box else ""
    return _view(Image.fromarray(picture.pixels), picture.size, drawing, path.name)


def pixels_view(picture: Picture, name: str, side: int) -> str:
    """Its own pixels, with the box that it was read with if there is a margin round that."""
    image = Image.fromarray(picture.pixels)
    size, (x0, y0, x1, y1) = image.size, picture.box
    has_margin = max(x0, y0, size[0] - x1, size[1] - y1) > max(1, picture.scale)
    image.thumbnail((side, side))
    return _view(image, size, _shade(size, picture.box) + _rectangle(picture.box) if has_margin else "", name)


def previews_of(previews: Previews) -> Preview:
    return lambda hit, side: previews.preview(hit.id, longest=side)


def _query_card(path: Path, box: Box | None, role: str) -> str:
    return f"""<figure class="{role.lower()}">
<div class="view">{_query_view(path, box)}</div>
<figcaption><b>{role}</b> <bdi>{escaped(path.name)}</bdi></figcaption>
</figure>"""


def hit_card(preview: Preview, ranked: dict[int, Hit], side: int = _THUMBNAIL_SIDE, alone: bool = False) -> str:
    """All the hits of one picture, by rank. A hit that is shown `alone` has its verdict in place of a rank."""
    first_rank, first = next(iter(ranked.items()))
    name, several = place_name(first), len(ranked) > 1
    # Shading around one box would darken the others.
    drawing = "" if several else _shade(first.size, first.box)
    for rank, hit in ranked.items():
        drawing += f'<g class="{_kind(hit)}">{_rectangle(hit.box)}{_label(rank, hit) if several else ""}</g>'
    try:
        thumbnail = Image.fromarray(preview(first, side).pixels)
        view = _view(thumbnail, first.size, drawing, name)
    except PictureError as error:
        thumbnail, view = None, placeholder(error)
    file = short_name(first.file or first.id)
    folder = file[: -len(path_of_any_system(first.file or first.id).name)]
    title = f'<bdi title="{escaped(name)}">{escaped(name.removeprefix(folder) or name)}</bdi>'
    if first.changed and thumbnail:  # otherwise the placeholder says it
        title += f'<p class="changed"><b>Shown as it was: {CHANGED}.</b></p>'
    if first.time is not None:
        title += f'<p class="when">{when(first)}</p>'
        view += f'<span class="time">best frame {clock(first.time)}</span>'
    places = "".join(
        f"""<div class="place {_kind(hit)}">{_close_up(thumbnail, hit) if thumbnail else ""}<div>
{title if rank == first_rank else ""}
<p>{f"#{rank} {_kind(hit)}, " if several else ""}confidence <b>{hit.confidence:.2f}</b></p>
<p>box {box_text(hit.box)}</p>{f"<p><b>{OWN_PICTURE}</b></p>" if hit.is_query else ""}
</div></div>"""
        for rank, hit in ranked.items()
    )
    badge = "" if several else f'<span class="rank">{_kind(first) if alone else first_rank}</span>'
    return f"""<figure>
<div class="view">{view}{badge}</div>
<figcaption>{places}</figcaption>
</figure>"""


def _kind(hit: Hit) -> str:
    return "match" if hit.match else "guess"


def _view(thumbnail: Image.Image, size: tuple[int, int], drawing: str, name: str) -> str:
    picture = f'<img src="{data_url(thumbnail)}" alt="{escaped(name)}">'
    # The drawing has the picture's shape and is fitted to the same frame, so the two coincide at any size.
    return picture + (drawing and f'<svg viewBox="0 0 {size[0]} {size[1]}" aria-hidden="true">{drawing}</svg>')


def _shade(size: tuple[int, int], box: Box) -> str:
    (width, height), (x0, y0, x1, y1) = size, box
    return f'<path d="M0 0H{width}V{height}H0Z M{x0:.1f} {y0:.1f}H{x1:.1f}V{y1:.1f}H{x0:.1f}Z"/>'


def _rectangle(box: Box) -> str:
    x0, y0, x1, y1 = box
    return f'<rect x="{x0:.1f}" y="{y0:.1f}" width="{x1 - x0:.1f}" height="{y1 - y0:.1f}"/>'


def _label(rank: int, hit: Hit) -> str:
    size = _LABEL_SIZE * max(hit.size)
    return f'<text x="{hit.box[0]:.1f}" y="{hit.box[1]:.1f}" dx=".3em" dy="1.05em" font-size="{size:.1f}">{rank}</text>'


def _close_up(thumbnail: Image.Image, hit: Hit) -> str:
    x0, y0, x1, y1 = (round(edge * thumbnail.width / hit.size[0]) for edge in hit.box)
    crop = thumbnail.crop((x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)))
    crop.thumbnail((_CLOSE_UP_SIDE, _CLOSE_UP_SIDE))
    return f'<img src="{data_url(crop)}" alt="What is inside the box">'
