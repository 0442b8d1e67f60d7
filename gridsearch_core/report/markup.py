"""What every page is made of. A page is self-contained: no script, and nothing to fetch."""

import base64
import html
import io
from importlib.resources import files

from PIL import Image

from .destination import SIGNATURE
from .wording import printable


def document(*, title: str, heading: str, summary: str, main: str, beside: str = "") -> str:
    """`title` is text, and the rest is HTML."""
    return f"""{SIGNATURE}
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escaped(title)} · gridsearch</title>
<style>{files(__package__).joinpath("page.css").read_text(encoding="utf-8")}</style>
</head>
<body>
<header>
<div class="summary">
<p class="brand">gridsearch</p>
<h1>{heading}</h1>
<p>{summary}</p>
</div>
{beside}
</header>
<main>
{main}
</main>
</body>
</html>
"""


def data_url(image: Image.Image, quality: int = 82) -> str:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=quality)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


def escaped(text: str) -> str:
    return html.escape(printable(text))
