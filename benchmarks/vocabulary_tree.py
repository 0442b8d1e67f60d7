"""The `vocabulary-tree` preset by norm and by the number of levels that are scored, all on one tree."""

from common import FEATURES, FIELD, extracting_once, load, parser_for, report
from reencoding import figures, reencoded

from gridsearch_core.store.snapshot import Snapshot
from gridsearch_core.store.trained import models_of


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--levels", nargs="+", type=int, default=[1, 2, 3])
    parser.set_defaults(set="objects", preset="default")  # whose descriptors the tree's preset shares
    args = parser.parse_args()
    dataset, rows = load(args, args.set), []
    with extracting_once():
        with reencoded(args, "vocabulary-tree", {"extends": "vocabulary-tree"}) as index:
            model = models_of(Snapshot.latest(index.path))[FEATURES]
            figures(index, dataset, rerankers=[])
            rows.append({"levels": "the preset, with its reranker", **figures(index, dataset)})
        for levels in args.levels:
            config = {
                "extends": "vocabulary-tree",
                "index": {"features": {FEATURES: {"quantizer": {"levels": levels}}}},
            }
            with reencoded(args, f"vocabulary-tree-{levels}", config, model) as index:
                for norm in ("l1", "l2"):
                    scorers = [{"use": "tf_idf", "field": FIELD, "norm": norm}]
                    rows.append(
                        {"levels": levels, "norm": norm, **figures(index, dataset, scorers=scorers, rerankers=[])}
                    )
    print("Branching and depth:", model["tree"][:2])
    report(args.work, f"vocabulary-tree-{args.set}", rows)


if __name__ == "__main__":
    main()
