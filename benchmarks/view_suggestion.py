"""After a first query of `views` fails, how often a second succeeds: from the suggested turn, and from a random one.

A query succeeds if its first hit shows the right place. The second query is the other photo of that place that lies
nearest to the first one's true angle plus the turn. `random turn` is the exact mean over all turns but zero.
"""

from statistics import fmean

import numpy as np
from common import Row, extracting_once, open_kept, parser_for, report

from gridsearch_core import Hit, check_config
from gridsearch_core.evaluation import load_set

TURNS = range(45, 360, 45)


def place_of(query: str) -> str:
    return query.split("-")[0]


def angle_of(query: str) -> int:
    return int(query.split("-")[2])


def apart(one: float, other: float) -> float:
    return abs((one - other + 180) % 360 - 180)


def figures(first_hits: dict[str, Hit]) -> Row:
    right = {query: hit.metadata["place"] == place_of(query) for query, hit in first_hits.items()}

    def second_try(query: str, turn: float) -> bool:
        others = (other for other in right if place_of(other) == place_of(query) and other != query)
        return right[min(others, key=lambda other: apart(angle_of(other), angle_of(query) + turn))]

    failed = [query for query in right if not right[query]]
    suggested = np.array([second_try(query, first_hits[query].notes["turn"]) for query in failed])
    random = np.array([fmean(second_try(query, turn) for turn in TURNS) for query in failed])
    # Queries of one place share their second tries, so whole places are resampled.
    place = np.unique([place_of(query) for query in failed], return_inverse=True)[1]
    draws = np.random.default_rng(0).integers(place.max() + 1, size=(10_000, place.max() + 1))
    gains = np.bincount(place, suggested - random)[draws].sum(axis=1) / np.bincount(place)[draws].sum(axis=1)
    return {
        "angle within 45": fmean(apart(hit.notes["angle"], angle_of(query)) <= 45 for query, hit in first_hits.items()),
        "failed": len(failed),
        "suggested turn": suggested.mean(),
        "random turn": random.mean(),
        "gain, 95% interval": "{:+.3f} to {:+.3f}".format(*np.quantile(gains, [0.025, 0.975])),
    }


def main() -> None:
    parser = parser_for(__doc__, one_set=False, queries=False)
    parser.add_argument("--preset", default="products")
    args = parser.parse_args()
    dataset, rerankers = load_set(args.data / "views"), check_config(args.preset)["search"]["rerankers"]
    rows = []
    with open_kept(args.work / f"views-{args.preset}", args.preset) as index, extracting_once():
        index.add(dataset.paths, metadata=dataset.folder / "metadata.csv")
        for predictor in ("classifier", "matching", "both"):
            config = {"search": {"rerankers": [*rerankers, {"use": "view_suggestion", "predictor": predictor}]}}
            hits = {q.name: index.search(dataset.folder / q.image, top=1, config=config)[0] for q in dataset.queries}
            rows.append({"predictor": predictor, **figures(hits)})
    report(args.work, f"view-suggestion-{args.preset}", rows)


if __name__ == "__main__":
    main()
