"""Results in a notebook's cell: the cards of the pages, fewer of them, and styles that reach nothing else."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import islice

from gridsearch_core import BatchReport, Comparison, Detection, Detections, Finding, Hit, Picture, SearchResult
from gridsearch_core.api.hit_pictures import HitPictures
from gridsearch_core.base.errors import some_of

from .batch_page import icon_of, table, text
from .markup import data_url, escaped
from .page import by_picture, hit_card, pixels_view
from .wording import TOTALS, batch_verdict, box_text, counted, is_found, short_name, totals, verdict

# A notebook saves what it shows, so its size must not follow the number of hits.
_MOST_HITS, _MOST_OF_A_QUERY, _MOST_QUERIES, _MOST_ROWS = 20, 4, 6, 40
_CARD_SIDE, _SINGLE_SIDE = 360, 640
# Doubled, so that it outweighs the notebook's own rules for paragraphs, pictures and tables.
_SCOPE = ".gridsearch-output.gridsearch-output"
# MathJax would take the text between two dollar signs in a name for a formula.
_CLASSES = "gridsearch-output tex2jax_ignore mathjax_ignore"


def notebook_html(result: object) -> str:
    pictures = HitPictures()
    match result:
        case SearchResult():
            missing = result.missing and f"<p>Searched without {text(some_of(result.missing))}.</p>"
            body = _hits(result, result.complete, pictures, _MOST_HITS) + (missing or "")
        case Finding():
            body = _hits(result.hits, result.complete, pictures, _MOST_HITS)
        case Hit():
            body = f"<div><b>{text(result.name)}</b></div>" if isinstance(result, Detection) else ""
            body += f'<div class="single">{hit_card(pictures.read, {1: result}, _SINGLE_SIDE, alone=True)}</div>'
        case BatchReport():
            body = _batch(result, pictures)
        case Detections():
            body = _batch(result.by_object(), pictures)
        case Comparison():
            body = _comparison(result)
        case Picture():
            body = _picture(result)
        case _:
            raise NotImplementedError(type(result))
    return f'<div class="{_CLASSES}"><style>{_styles()}</style>{body}</div>'


@cache
def _styles() -> str:
    """The pages' rules, less those for a whole page, with each selector confined to the output."""
    page, own = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "notebook.css"))
    rules = re.findall(r"([^{}]+)\{([^{}]*)\}", re.sub(r"/\*.*?\*/", "", page + own))
    return "".join(
        ",".join(f"{_SCOPE} {each.strip()}".replace(" :scope", "") for each in selectors.split(","))
        + f"{{{' '.join(declarations.split())}}}"
        for selectors, declarations in rules
        if not re.match(r"\s*(:root|body|\.batch)", selectors)
    )


def _hits(hits: Sequence[Hit], complete: bool, pictures: HitPictures, most: int, name: str = "") -> str:
    cards = "".join(hit_card(pictures.read, ranked, _CARD_SIDE) for ranked in by_picture(hits[:most]).values())
    guesses = " Dashed boxes are guesses." * any(not hit.match for hit in hits[:most])
    heading = f"<div><b>{name}{verdict(hits, complete)}</b>{guesses}</div>"
    return heading + (cards and f'<div class="cards">{cards}</div>') + _left_out(len(hits) - most, "more hit")


def _left_out(count: int, noun: str) -> str:
    return f"<p>Not shown: {counted(count, noun)}.</p>" if count > 0 else ""


def _batch(report: BatchReport, pictures: HitPictures) -> str:
    columns = len(TOTALS) if any(hit.video for hits in report.hits.values() for hit in hits) else 1
    ordered = sorted(report.queries.items(), key=lambda each: not is_found(each[1]))
    rows = [
        [f'<div class="place">{icon_of(finding)}{text(name)}</div>', *totals(finding.hits, finding.complete)[:columns]]
        for name, finding in ordered[:_MOST_ROWS]
    ]
    parts = [f"<div><b>{batch_verdict(report.queries.values())}</b></div>"]
    parts += [table(rows, ["Query", *TOTALS[:columns]]), _left_out(len(ordered) - _MOST_ROWS, "more row")]
    found = [(name, finding) for name, finding in ordered if finding.hits]
    for name, finding in islice(found, _MOST_QUERIES):
        parts.append(_hits(finding.hits, finding.complete, pictures, _MOST_OF_A_QUERY, f"{text(name)}: "))
    if len(found) > _MOST_QUERIES:
        parts.append(f"<p>Only the pictures of the first {_MOST_QUERIES} objects are shown.</p>")
    if report.skipped:
        skipped = [[text(short_name(each.path)), escaped(each.reason)] for each in report.skipped[:_MOST_ROWS]]
        parts += [table(skipped, ["Skipped", "Cause"]), _left_out(len(report.skipped) - _MOST_ROWS, "more row")]
    return "".join(parts)


def _comparison(comparison: Comparison) -> str:
    box = f"<p>box {box_text(comparison.box)}</p>" if comparison.box else ""
    return f'<img class="compared" src="{data_url(comparison.picture())}" alt="{comparison.verdict}">{box}'


def _picture(picture: Picture) -> str:
    height, width = picture.pixels.shape[:2]
    shown = round(max(1, width * min(1, _SINGLE_SIDE / max(width, height))))
    return f"""<div class="single" style="width:{shown}px;--shape:{width}/{height}">
<div class="view">{pixels_view(picture, "A picture", _SINGLE_SIDE)}</div></div>
<p>{width} x {height} pixels, from a picture of {picture.size[0]} x {picture.size[1]}</p>"""
