"""Draws map against search time as SVG, from the JSON that earlier runs left in `--work`. It measures nothing.

The times are those of the last speed.py, which may have taken a sample of the queries. Each map is that of the
engine's last run on all of them, by speed.py, accuracy.py, one_vector.py or colmap_peer.py.
"""

import argparse
import json
import math
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

import colmap_peer
import one_vector
from sets import record_path

Rectangle = tuple[float, float, float, float]

_WIDTH, _HEIGHT = 640, 380
_LEFT, _TOP, _RIGHT, _BOTTOM = 58, 18, 620, 326
_LETTER, _LINE, _DOT = 8, 16, 5  # pixels: more than a letter's mean width, a label's height, and a dot's radius
_PEERS = {colmap_peer.NAME: "COLMAP", one_vector.NAME: "One SigLIP vector"}
# The picture has its own ground, so it reads even on a page whose theme is not the system's.
_STYLE = """
svg { --ground: #fff; --ink: #1f2328; --grid: #dfe3e8; --ours: #0969da; --peer: #59636e; font: 13px sans-serif }
@media (prefers-color-scheme: dark) {
  svg { --ground: #0d1117; --ink: #e6edf3; --grid: #2a313c; --ours: #58a6ff; --peer: #aab3bf }
}
rect { fill: var(--ground) }
path { stroke: var(--grid) }
text { fill: var(--ink); text-anchor: middle; dominant-baseline: central }
g { fill: currentColor; color: var(--ours); font-weight: bold }
g.peer { color: var(--peer); font-weight: normal }
g.peer circle { fill: var(--ground); stroke: currentColor; stroke-width: 2 }
g path { stroke: currentColor }
g text { fill: currentColor; stroke: var(--ground); stroke-width: 4; paint-order: stroke }
"""


class Result(NamedTuple):
    engine: str
    ms: float
    map: float


def results_in(work: Path, name: str) -> Iterator[Result]:
    if not (speed := work / f"speed-{name}.json").exists():
        raise SystemExit(f"There is no {speed}. Run speed.py first.")
    for row in json.loads(speed.read_text()):
        if not (whole := record_path(work, name, row["engine"])).exists():
            raise SystemExit(f"There is no {whole}. Run {row['engine']} on all the queries, without --every.")
        yield Result(row["engine"], row["median ms"], json.loads(whole.read_text())["map"])


def overlap(a: Rectangle, b: Rectangle) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def free_place(x: float, y: float, width: float, taken: Sequence[Rectangle]) -> Rectangle:
    """The nearest place for the label of the dot at (x, y) that is within the axes and covers nothing."""
    for gap in range(_DOT + 3, _HEIGHT, 6):
        for across, down in ((0, -1), (1, 0), (-1, 0), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)):
            left = x - width / 2 + across * (gap + width / 2)
            top = y - _LINE / 2 + down * (gap + _LINE / 2)
            place = left, top, left + width, top + _LINE
            inside = left >= _LEFT and top >= 0 and place[2] <= _WIDTH and place[3] <= _BOTTOM
            if inside and not any(overlap(place, other) for other in taken):
                return place
    raise SystemExit("The plot has no room for so many labels.")


def drawing(results: Sequence[Result], name: str) -> Iterator[str]:
    low, high = math.log10(min(each.ms for each in results) / 3), math.log10(max(each.ms for each in results) * 3)

    def x_of(ms: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (math.log10(ms) - low) / (high - low), 1)

    def y_of(share: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * share, 1)

    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" viewBox="0 0 {_WIDTH} {_HEIGHT}">'
    yield f'<style>{_STYLE}</style><rect width="100%" height="100%" rx="6"/>'
    for power in range(math.ceil(low), math.floor(high) + 1):
        x, label = x_of(10**power), f"{10**power:g} ms" if power < 3 else f"{10 ** (power - 3):g} s"
        yield f'<path d="M{x} {_TOP}V{_BOTTOM}"/><text x="{x}" y="{_BOTTOM + 14}">{label}</text>'
    for share in (0, 0.2, 0.4, 0.6, 0.8, 1):
        yield f'<path d="M{_LEFT} {y_of(share)}H{_RIGHT}"/><text x="{_LEFT - 17}" y="{y_of(share)}">{share:.1f}</text>'
    yield f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_HEIGHT - 16}">Median search time on one core</text>'
    yield f'<text transform="translate(14 {y_of(0.5)}) rotate(-90)">map on {escape(name)}</text>'

    dots = [(x_of(each.ms), y_of(each.map)) for each in results]
    taken = [(x - _DOT - 2, y - _DOT - 2, x + _DOT + 2, y + _DOT + 2) for x, y in dots]
    for each, (x, y) in zip(results, dots, strict=True):
        label = _PEERS.get(each.engine, each.engine)
        taken.append(place := free_place(x, y, _LETTER * len(label) + 4, taken))
        left, top, right, bottom = place
        yield '<g class="peer">' if each.engine in _PEERS else "<g>"
        if math.dist((x, y), nearest := (min(max(x, left), right), min(max(y, top), bottom))) > 2 * _DOT:
            yield f'<path d="M{x} {y}L{nearest[0]:.1f} {nearest[1]:.1f}"/>'
        yield f'<circle cx="{x}" cy="{y}" r="{_DOT}"/>'
        yield f'<text x="{(left + right) / 2:.1f}" y="{(top + bottom) / 2:.1f}">{escape(label)}</text></g>'
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, required=True, help="has the JSON")
    parser.add_argument("--set", default="logos")
    parser.add_argument("file", type=Path, help="the SVG to write")
    args = parser.parse_args()
    lines = list(drawing(list(results_in(args.work, args.set)), args.set))
    args.file.parent.mkdir(parents=True, exist_ok=True)
    args.file.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
