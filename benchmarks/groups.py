"""`Index.groups`: its accuracy, its time beside indexing, and its growth in simulated collections.

Pairs: two pictures count as found if some group has both, and as true if they have a label in common.
Motifs: a group's brand is the commonest among its members. The set also shows brands that it does not label, so purity
is the share of labelled members that have their group's brand. A brand appears if it has a group of at least 10
members, of which at least 80% are labelled with it.

Times are CPU seconds of all threads. The simulated collections are those of simulation.py.
"""

import argparse
from collections import Counter, defaultdict
from csv import DictReader
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from common import Row, in_child, kept_index, load, parser_for, positive, report
from simulation import showing_distractors, simulated

from gridsearch_core import Group, Index

_FEWEST, _PURE = 10, 0.8


def labels_of(args: argparse.Namespace, name: str) -> dict[str, set[str]]:
    """By file name. The landmarks have a label for each query, such as all_souls_1, and count by building."""
    labels = defaultdict[str, set[str]](set)
    with (args.data / name / "truth.csv").open(newline="") as file:
        for row in DictReader(file):
            labels[Path(row["image"]).name].add(row["label"].rsplit("_", 1)[0] if name == "landmarks" else row["label"])
    return dict(labels)


def names_in(group: Group) -> list[str]:
    return sorted(Path(member.id).name for member in group.members)


def pairs(args: argparse.Namespace) -> list[Row]:
    rows = []
    for name in ("objects", "landmarks"):
        with kept_index(args, name, "default") as index:
            groups, labels = index.groups(), labels_of(args, name)
        true = {(a, b) for a, b in combinations(sorted(labels), 2) if labels[a] & labels[b]}
        found = {pair for group in groups for pair in combinations(names_in(group), 2)}
        right = len(found & true)
        rows.append({"set": name, "groups": len(groups), "recall": right / len(true), "precision": right / len(found)})
    return rows


def logos(args: argparse.Namespace) -> list[Row]:
    labels, paths = labels_of(args, "logos"), load(args, "logos").paths[:: args.sample]
    with TemporaryDirectory(dir=args.work) as folder, Index.create(folder) as index:
        start = process_time()
        index.add(paths)
        indexing = 1000 * (process_time() - start) / len(paths)
    rows: list[Row] = [{"job": "indexing", "CPU ms a picture": indexing}]
    with kept_index(args, "logos", "default") as index:
        for motifs in (False, True):
            start = process_time()
            groups = index.groups(motifs=motifs)
            spent, right, labelled, brands = 1000 * (process_time() - start) / len(index), 0, 0, set()
            for names in map(names_in, groups):
                for brand, count in Counter(b for name in names for b in labels.get(name, ())).most_common(1):
                    right, labelled = right + count, labelled + sum(name in labels for name in names)
                    if len(names) >= _FEWEST and count >= _PURE * len(names):
                        brands.add(brand)
            figures = {"groups": len(groups), "purity": right / labelled, "brands": len(brands)}
            figures["members labelled"] = labelled / sum(len(group.members) for group in groups)
            job = "motifs" if motifs else "groups"
            rows.append({"job": job, "CPU ms a picture": spent, "x indexing": spent / indexing, **figures})
    return rows


def timed(args: argparse.Namespace, path: Path) -> float:
    with Index.open(path) as index, showing_distractors(args):
        start = process_time()
        index.groups()
        return process_time() - start


def growth(args: argparse.Namespace) -> list[Row]:
    args.preset, args.set, args.others = "default", "covers", ["landmarks", "objects"]
    rows: list[Row] = []
    for pictures in sorted(args.pictures):
        seconds, memory = in_child(1, timed, args, simulated(args, pictures))
        rows.append({"pictures": pictures, "CPU s": seconds, "peak private MB": memory})
        rows[-1] |= {"x time of the row above": seconds / rows[-2]["CPU s"]} if len(rows) > 1 else {}
    return rows


def main() -> None:
    parts = {"pairs": pairs, "logos": logos, "growth": growth}
    parser = parser_for(__doc__, one_set=False, queries=False)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--pictures", nargs="+", type=positive, default=[400, 4000], help="sizes to simulate")
    parser.add_argument("--sample", type=positive, default=1, metavar="N", help="time indexing on every Nth picture")
    args = parser.parse_args()
    args.every = 1
    for name in args.parts:
        report(args.work, f"groups-{name}", parts[name](args))


if __name__ == "__main__":
    main()
