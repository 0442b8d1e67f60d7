"""Each spatial check as the only reranker of a preset."""

from common import extracting_once, kept_index, load, parser_for, report
from reencoding import figures

CHECKS = ("shift_consistency", "scale_consistency", "ransac", "homography")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="paper")
    args = parser.parse_args()
    dataset = load(args, args.set)
    with extracting_once(), kept_index(args, args.set, args.preset) as index:
        figures(index, dataset, rerankers=[])
        rows = [{"check": "none", **figures(index, dataset, rerankers=[])}]
        rows += [{"check": check, **figures(index, dataset, rerankers=[check])} for check in CHECKS]
    report(args.work, f"spatial-checks-{args.set}-{args.preset}", rows)


if __name__ == "__main__":
    main()
