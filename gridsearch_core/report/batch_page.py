"""The page of a folder of queries: the totals, a timeline for each video, and each query's matches."""

from collections.abc import Sequence

from gridsearch_core import BatchReport, Finding, Hit, ProgressCallback
from gridsearch_core.api.breakdown import Keys
from gridsearch_core.api.named_examples import ICON_SIDE
from gridsearch_core.base.screen_time import by_video, finds, in_reading_order, seconds_shown, span

from .markup import document, escaped
from .page import by_picture, hit_card, pixels_view, previews_of
from .tiles import Previews, Tiles
from .totals_table import MEANINGS, TotalsTable
from .wording import CUT_SHORT, GUESSES, batch_verdict, clock, is_found, scope, short_name, verdict, when

# A card takes ten times the bytes of a tile, so the objects share this many, within these bounds for each.
_CARDS, _FEWEST_CARDS, _MOST_CARDS = 200, 4, 24
_CARD_SIDE = 440


def render_batch(
    previews: Previews, report: BatchReport, title: str, by: Keys = None, progress: ProgressCallback | None = None
) -> str:
    """`title` says where the objects are from."""
    listed = {name: finding for name, finding in report.queries.items() if finding.hits or finding.guesses}
    anchors = {name: f"query-{number}" for number, name in enumerate(report.queries, 1) if name in listed}
    icons = {name: icon_of(finding) for name, finding in report.queries.items()}
    videos: dict[str, dict[str, list[Hit]]] = {}
    for name, hits in report.hits.items():
        for video, appearances in by_video(hits).items():
            videos.setdefault(video, {})[name] = appearances
    parts = [_totals(report, anchors, icons), breakdown(report, by)]
    parts += [_timeline(video, report.durations.get(video, 0), own, anchors) for video, own in sorted(videos.items())]
    if report.skipped:
        rows = [[text(short_name(each.path)), escaped(each.reason)] for each in report.skipped]
        parts.append(f'<section id="skipped"><h2>Skipped <span>{len(rows)}</span></h2>{table(rows)}</section>')

    count = min(max(_FEWEST_CARDS, _CARDS // max(1, sum(map(bool, report.hits.values())))), _MOST_CARDS)
    carded = {name: set(list(by_picture(finding.hits))[:count]) for name, finding in listed.items()}
    rest = {name: in_reading_order(hit for hit in listed[name].hits if hit.id not in carded[name]) for name in listed}
    tiles = Tiles(previews, [hit for name in listed for hit in (*rest[name], *listed[name].guesses)], progress)
    for name, finding in sorted(listed.items(), key=lambda each: not each[1].hits):
        pictures = by_picture(finding.hits)
        shown = dict.fromkeys(hit.id for hit in in_reading_order(finding.hits) if hit.id in carded[name])
        cards = "".join(hit_card(previews_of(previews), pictures[each], _CARD_SIDE) for each in shown)
        body = (cards and f'<div class="cards">{cards}</div>') + tiles.more(rest[name]) + _guesses(finding, tiles)
        parts.append(_object(name, finding, anchors[name], icons[name], body))
    return document(
        title=title,
        heading=batch_verdict(report.queries.values()),
        summary=f"{scope(report)} The objects are in {text(title)}.",
        main=f'<div class="batch">{"".join(parts)}</div>',
    )


def text(name: str) -> str:
    return f"<bdi>{escaped(str(name))}</bdi>"


def table(rows: Sequence[Sequence[str]], header: Sequence[str] = ()) -> str:
    lines = [f"<tr>{''.join(f'<th>{cell}</th>' for cell in header)}</tr>"] if header else []
    lines += [f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows]
    return f'<div class="panel"><table>{"".join(lines)}</table></div>'


def icon_of(finding: Finding) -> str:
    view = pixels_view(finding._icon, "The query", ICON_SIDE) if finding._icon else ""
    return f'<div class="view icon">{view}</div>'


def _totals(report: BatchReport, anchors: dict[str, str], icons: dict[str, str]) -> str:
    totals, rows = TotalsTable(report), []
    seen = {name: (finding.seconds, len(finds(finding.hits))) for name, finding in report.queries.items()}
    for name, _, figures in sorted(totals.rows, key=lambda row: seen[row.name], reverse=True):
        label = f'<a href="#{anchors[name]}">{text(name)}</a>' if name in anchors else text(name)
        label = label if is_found(report.queries[name]) else f"<p>{label} <i>not found</i></p>"
        rows.append([f'<div class="place">{icons[name]}{label}</div>', *figures])
    return f'<section id="totals" class="totals">{table(rows, ["Query", *totals.headings])}<p>{MEANINGS}</p></section>'


def breakdown(report: BatchReport, by: Keys) -> str:
    """Empty without keys, or if nothing was found."""
    if not by or not (totals := TotalsTable(report, by)).rows:
        return ""
    keys = " and ".join(map(text, totals.keys))
    rows = [[f"<b>{text(name)}</b> {' · '.join(map(text, values))}", *figures] for name, values, figures in totals.rows]
    return f'<section id="by" class="totals"><h2>By {keys}</h2>{table(rows, ["Query", *totals.headings])}</section>'


def _timeline(video: str, duration: float, lanes: dict[str, list[Hit]], anchors: dict[str, str]) -> str:
    length = max(0.1, duration, *(span(hit)[1] for hits in lanes.values() for hit in hits))
    rows = ""
    for name, hits in lanes.items():
        bars = "".join(
            f'<i style="left:{start / length:.3%};width:{(end - start) / length:.3%}" title="{when(hit)}"></i>'
            for (start, end), hit in {span(hit): hit for hit in hits}.items()
        )
        link = f'<a href="#{anchors[name]}">{text(name)}</a>'
        rows += f'{link}<div class="lane">{bars}</div><b>{clock(seconds_shown(hits))}</b>'
    ticks = "".join(f"<span>{clock(length * share)}</span>" for share in (0, 0.5, 1))
    return f"""<section class="video"><h2>{text(short_name(video))}</h2>
<div class="panel timeline">{rows}<p class="ticks">{ticks}</p></div>
</section>"""


def _guesses(finding: Finding, tiles: Tiles) -> str:
    if not finding.guesses:
        return ""
    heading = f'<div class="heading"><h3>Guesses to review</h3><p>{GUESSES.capitalize()}</p></div>'
    return f'<div class="guess review">{heading}{tiles.of(finding.guesses)}</div>'


def _object(name: str, finding: Finding, anchor: str, icon: str, body: str) -> str:
    return f"""<section id="{anchor}" class="match">
<div class="place">{icon}<div><h2>{text(name)}</h2>
<p>{verdict(finding.hits, finding.complete)} {"" if finding.complete else CUT_SHORT}</p></div></div>
{body}
</section>"""
