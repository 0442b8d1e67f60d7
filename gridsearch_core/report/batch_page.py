"""The page of a folder of queries: the totals, a timeline for each video, and each query's matches."""

import sys
from collections.abc import Sequence

from gridsearch_core import BatchReport, Finding, Hit, Index, Shards
from gridsearch_core.api.named_examples import ICON_SIDE
from gridsearch_core.base.screen_time import by_video, finds, in_reading_order, seconds_shown, span

from .markup import document, escaped
from .page import by_picture, hit_card, pixels_view, previews_of, searched
from .wording import (
    CHANGED,
    CUT_SHORT,
    OWN_PICTURE,
    TOTALS,
    batch_verdict,
    box_text,
    clock,
    is_found,
    place_name,
    short_name,
    totals,
    verdict,
    when,
)

# A page for a hundred queries must still open, so further matches are rows of text.
_MOST_CARDS = 24
_CARD_SIDE = 440


def render_batch(index: Index | Shards, report: BatchReport, title: str) -> str:
    anchors = {name: f"query-{number}" for number, name in enumerate(report.queries, 1)}
    icons = {name: icon_of(finding) for name, finding in report.queries.items()}
    videos: dict[str, dict[str, list[Hit]]] = {}
    for name, hits in report.hits.items():
        for video, appearances in by_video(hits).items():
            videos.setdefault(video, {})[name] = appearances
    parts = [_totals(report, anchors, icons, len(TOTALS) if videos else 1)]
    parts += [_timeline(index, video, lanes, anchors) for video, lanes in sorted(videos.items())]
    if report.skipped:
        rows = [[text(short_name(each.path)), escaped(each.reason)] for each in report.skipped]
        parts.append(f'<section id="skipped"><h2>Skipped <span>{len(rows)}</span></h2>{table(rows)}</section>')
    parts += [
        _matches(index, name, finding, anchors[name], icons[name])
        for name, finding in report.queries.items()
        if finding.hits
    ]
    return document(
        title=title,
        heading=batch_verdict(report.queries.values()),
        summary=f"{searched(index, bool(videos))} The queries are in {text(title)}.",
        main=f'<div class="batch">{"".join(parts)}</div>',
    )


def text(name: str) -> str:
    return f"<bdi>{escaped(str(name))}</bdi>"


def table(rows: Sequence[Sequence[str]], header: Sequence[str] = ()) -> str:
    lines = [f"<tr>{''.join(f'<th>{cell}</th>' for cell in header)}</tr>"] if header else []
    lines += [f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows]
    return f'<div class="panel"><table>{"".join(lines)}</table></div>'


def _place(hit: Hit) -> str:
    return text(place_name(hit)) + f" <i>{OWN_PICTURE}</i>" * hit.is_query + f" <i>{CHANGED}</i>" * hit.changed


def icon_of(finding: Finding) -> str:
    view = pixels_view(finding._icon, "The query", ICON_SIDE) if finding._icon else ""
    return f'<div class="view icon">{view}</div>'


def _totals(report: BatchReport, anchors: dict[str, str], icons: dict[str, str], columns: int) -> str:
    rows = []
    for name, finding in sorted(report.queries.items(), key=lambda each: (-each[1].seconds, -len(finds(each[1].hits)))):
        label = f'<a href="#{anchors[name]}">{text(name)}</a>'
        label = label if is_found(finding) else f"<p>{text(name)} <i>not found</i></p>"
        figures = totals(finding.hits, finding.complete)[:columns]
        rows.append([f'<div class="place">{icons[name]}{label}</div>', *figures])
    return f'<section id="totals">{table(rows, ["Query", *TOTALS[:columns]])}</section>'


def _timeline(index: Index | Shards, video: str, lanes: dict[str, list[Hit]], anchors: dict[str, str]) -> str:
    frames = index.pictures(0, sys.maxsize, containing=video).pictures
    ends = [frame.until or 0 for frame in frames if frame.video == video]
    length = max(0.1, *ends, *(span(hit)[1] for hits in lanes.values() for hit in hits))
    rows = ""
    for name, hits in lanes.items():
        bars = "".join(
            f'<i style="left:{start / length:.3%};width:{(end - start) / length:.3%}" title="{when(hit)}"></i>'
            for hit, (start, end) in zip(hits, map(span, hits), strict=True)
        )
        link = f'<a href="#{anchors[name]}">{text(name)}</a>'
        rows += f'{link}<div class="lane">{bars}</div><b>{clock(seconds_shown(hits))}</b>'
    ticks = "".join(f"<span>{clock(length * share)}</span>" for share in (0, 0.5, 1))
    return f"""<section class="video"><h2>{text(short_name(video))}</h2>
<div class="panel timeline">{rows}<p class="ticks">{ticks}</p></div>
</section>"""


def _matches(index: Index | Shards, name: str, finding: Finding, anchor: str, icon: str) -> str:
    pictures = by_picture(finding.hits)
    best = set(list(pictures)[:_MOST_CARDS])
    ordered = in_reading_order(finding.hits)
    shown = dict.fromkeys(hit.id for hit in ordered if hit.id in best)
    cards = "".join(hit_card(previews_of(index), pictures[each], _CARD_SIDE) for each in shown)
    rest = [
        [_place(hit), when(hit), f"{hit.confidence:.2f}", box_text(hit.box)] for hit in ordered if hit.id not in best
    ]
    listing = table(rest, ["File", "Appears" * any(hit.video for hit in ordered), "Confidence", "Box"])
    return f"""<section id="{anchor}" class="match">
<div class="place">{icon}<div><h2>{text(name)}</h2>
<p>{verdict(finding.hits, finding.complete)} {"" if finding.complete else CUT_SHORT}</p></div></div>
<div class="cards">{cards}</div>
{f"<details><summary>{len(rest):,} more</summary>{listing}</details>" if rest else ""}
</section>"""
