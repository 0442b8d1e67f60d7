"""Groups as a page and as a table."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

from gridsearch_core import Group, Member, PictureError, Progress, ProgressCallback
from gridsearch_core.base.cores import usable_cores
from gridsearch_core.base.system import path_of_any_system

from .export import csv_table
from .markup import data_url, document, escaped, placeholder
from .tiles import Previews
from .wording import CHANGED, box_text, counted, short_name

_COLUMNS = ("group", "id", "x0", "y0", "x1", "y1", "width", "height", "video", "time", "file", "page", "member")
CSV_SIGNATURE = csv_table(_COLUMNS, []).rstrip()

# A page must still open, so further members are only named.
_MOST_PICTURES, _MOST_IN_A_GROUP, _FEWEST_IN_A_GROUP = 4000, 40, 4
_SIDE, _QUALITY = 220, 70


def headline(groups: Sequence[Group], motifs: bool) -> str:
    if not groups:
        return "No motif recurs." if motifs else "No two pictures show the same thing."
    pictures = counted(len({member.id for group in groups for member in group.members}), "picture")
    return f"Found {counted(len(groups), 'motif' if motifs else 'group')} in {pictures}."


def groups_csv(groups: Sequence[Group]) -> str:
    """One row for each member. Groups are numbered from 1."""
    members = [(number, member) for number, group in enumerate(groups, 1) for member in group.members]
    keys = sorted({key for _, member in members for key in member.metadata})
    rows = (
        [number, m.id, *m.to_json()["box"], *m.size, m.video, m.time, m.file, m.page, m.member]
        + [m.metadata.get(key) for key in keys]
        + [m.changed]
        for number, m in members
    )
    return csv_table([*_COLUMNS, *(f"metadata.{key}" for key in keys), "changed"], rows)


def render_groups(
    previews: Previews, groups: Sequence[Group], motifs: bool, searched: int, progress: ProgressCallback
) -> str:
    most = min(max(_MOST_PICTURES // max(1, len(groups)), _FEWEST_IN_A_GROUP), _MOST_IN_A_GROUP)
    ids = list(dict.fromkeys(member.id for group in groups for member in group.members[:most]))[:_MOST_PICTURES]
    views, pool = {}, ThreadPoolExecutor(usable_cores())
    try:
        for picture_id, view in zip(ids, pool.map(lambda each: _view(previews, each), ids), strict=True):
            views[picture_id] = view
            progress(Progress("Drawing the report", len(views), len(ids)))
    finally:
        pool.shutdown(cancel_futures=True)
    sections = []
    for number, group in enumerate(groups, 1):
        tiles = [_tile(member, views[member.id]) for member in group.members[:most] if member.id in views]
        rest = [member for at, member in enumerate(group.members) if at >= most or member.id not in views]
        names = "".join(
            f"<p><bdi>{escaped(short_name(m.id))}</bdi>, box {box_text(m.box)}</p>{_warning(m)}" for m in rest
        )
        sections.append(
            f"""<section id="group-{number}" class="match">
<h2>{"Motif" if motifs else "Group"} {number} <span>{counted(len(group.members), "picture")}</span></h2>
<ul class="tiles">{"".join(tiles)}</ul>
{names and f"<details><summary>{len(rest):,} more</summary>{names}</details>"}
</section>"""
        )
    return document(
        title="Motifs" if motifs else "Groups",
        heading=headline(groups, motifs),
        summary=f"Compared {counted(searched, 'picture')}. A box marks what a picture shares with its group.",
        main=f'<div class="batch">{"".join(sections)}</div>',
    )


def _view(previews: Previews, picture_id: str) -> str:
    try:
        image = Image.fromarray(previews.preview(picture_id, _SIDE).pixels)
    except PictureError as error:
        return placeholder(error)
    return f'<img src="{data_url(image, _QUALITY)}" alt="" loading="lazy">'


def _tile(member: Member, view: str) -> str:
    (x0, y0, x1, y1), (width, height), name = member.box, member.size, short_name(member.id)
    return (
        f'<li title="{escaped(name)}, box {box_text(member.box)}"><div class="view">{view}'
        f'<svg viewBox="0 0 {width} {height}" aria-hidden="true">'
        f'<rect x="{x0:.0f}" y="{y0:.0f}" width="{x1 - x0:.0f}" height="{y1 - y0:.0f}"/></svg></div>'
        f"<bdi>{escaped(path_of_any_system(name).name or name)}</bdi><p>{width} &times; {height}</p>"
        f"{_warning(member)}</li>"
    )


def _warning(member: Member) -> str:
    return f'<p class="changed"><b>Out of date: {CHANGED}.</b></p>' if member.changed else ""
