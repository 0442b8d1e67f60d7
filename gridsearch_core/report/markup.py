"""What every page is made of. A page is self-contained: it fetches nothing, and runs no script but its own."""

import base64
import hashlib
import html
import io
from importlib.resources import files

from PIL import Image

from gridsearch_core import PictureError

from .destination import SIGNATURE
from .wording import printable


def document(*, title: str, heading: str, summary: str, main: str, beside: str = "", script: str = "") -> str:
    """`title` is text, and the rest is HTML. The page's policy names `script` by its digest, so no other can run."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    policy += script and f"; script-src 'sha256-{digest}'"
    return f"""{SIGNATURE}
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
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
</main>{script and f"<script>{script}</script>"}
</body>
</html>
"""


def data_url(image: Image.Image, quality: int = 82) -> str:
    kind = "webp" if image.mode == "RGBA" else "jpeg"
    image.save(file := io.BytesIO(), kind, quality=quality)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def escaped(text: str) -> str:
    return html.escape(printable(text))


def placeholder(error: PictureError) -> str:
    return f'<p class="missing">Cannot show this picture: {escaped(error.reason)}.</p>'
