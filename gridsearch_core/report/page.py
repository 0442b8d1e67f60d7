"""The self-contained page of a search: no script, and nothing to fetch."""

import base64
import html
import io
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from PIL import Image

from gridsearch_core import Box, Hit, Index, PictureError, read_picture

from .destination import SIGNATURE
from .wording import GUESSES, box_text, counted, printable, short_name, verdict

_THUMBNAIL_SIDE = 640
_CLOSE_UP_SIDE = 128


def render_page(
    index: Index, hits: Sequence[Hit], examples: Sequence[tuple[Path, Box | None]], negatives: Sequence[Path] = ()
) -> str:
    """`examples` are the query's pictures, each with its box or None."""
    queries = [_query_card(path, box, "Query") for path, box in examples]
    queries += [_query_card(path, None, "Negative") for path in negatives]
    matches = [_hit_card(index, rank, hit) for rank, hit in enumerate(hits, 1) if hit.match]
    guesses = [_hit_card(index, rank, hit) for rank, hit in enumerate(hits, 1) if not hit.match]
    return f"""{SIGNATURE}
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{_text(examples[0][0].name)} · gridsearch</title>
<style>{files(__package__).joinpath("page.css").read_text(encoding="utf-8")}</style>
</head>
<body>
<header>
<div class="summary">
<p class="brand">gridsearch</p>
<h1>{verdict(hits)}</h1>
<p>Searched {counted(len(index), "picture")}.</p>
</div>
<div class="queries">{"".join(queries)}</div>
</header>
<main>
{_section("matches", "Matches", "", matches)}
{_section("guesses", "Guesses", GUESSES.capitalize(), guesses)}
</main>
</body>
</html>
"""


def _section(name: str, heading: str, note: str, cards: list[str]) -> str:
    if not cards:
        return ""
    return f"""<section id="{name}">
<div class="heading"><h2>{heading} <span>{len(cards)}</span></h2><p>{note}</p></div>
<div class="cards">{"".join(cards)}</div>
</section>"""


def _query_card(path: Path, box: Box | None, role: str) -> str:
    try:
        picture = read_picture(path, longest=(1, _THUMBNAIL_SIDE))
        view = _boxed(Image.fromarray(picture.pixels), picture.size, box, path.name)
    except PictureError as error:
        view = _placeholder(error)
    return f"""<figure class="{role.lower()}">
<div class="view">{view}</div>
<figcaption><b>{role}</b> <bdi>{_text(path.name)}</bdi></figcaption>
</figure>"""


def _hit_card(index: Index, rank: int, hit: Hit) -> str:
    name = short_name(hit.id)
    try:
        thumbnail = Image.fromarray(index.preview(hit.id, longest=_THUMBNAIL_SIDE).pixels)
        view, close_up = _boxed(thumbnail, hit.size, hit.box, name), _close_up(thumbnail, hit)
    except PictureError as error:
        view, close_up = _placeholder(error), ""
    return f"""<figure>
<div class="view">{view}<span class="rank">{rank}</span></div>
<figcaption>{close_up}<div>
<bdi title="{_text(name)}">{_text(Path(name).name or name)}</bdi>
<p>confidence <b>{hit.confidence:.2f}</b></p>
<p>box {box_text(hit.box)}</p>
</div></figcaption>
</figure>"""


def _boxed(thumbnail: Image.Image, size: tuple[int, int], box: Box | None, name: str) -> str:
    picture = f'<img src="{_data_url(thumbnail)}" alt="{_text(name)}">'
    if box is None:
        return picture
    (width, height), (x0, y0, x1, y1) = size, box
    # The drawing has the picture's shape and is fitted to the same frame, so the two coincide at any size.
    return f"""{picture}<svg viewBox="0 0 {width} {height}" aria-hidden="true">
<path d="M0 0H{width}V{height}H0Z M{x0:.1f} {y0:.1f}H{x1:.1f}V{y1:.1f}H{x0:.1f}Z"/>
<rect x="{x0:.1f}" y="{y0:.1f}" width="{x1 - x0:.1f}" height="{y1 - y0:.1f}"/>
</svg>"""


def _close_up(thumbnail: Image.Image, hit: Hit) -> str:
    x0, y0, x1, y1 = (round(edge * thumbnail.width / hit.size[0]) for edge in hit.box)
    crop = thumbnail.crop((x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)))
    crop.thumbnail((_CLOSE_UP_SIDE, _CLOSE_UP_SIDE))
    return f'<img src="{_data_url(crop)}" alt="What is inside the box">'


def _placeholder(error: PictureError) -> str:
    return f'<p class="missing">Cannot show this picture: {_text(error.reason)}.</p>'


def _data_url(image: Image.Image) -> str:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=82)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


def _text(text: str) -> str:
    return html.escape(printable(text))
