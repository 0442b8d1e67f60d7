"""Run a set's queries on an open index, and time them."""

import json
import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from time import perf_counter

from gridsearch_core import Index, PictureError, Progress, ProgressCallback, QueryError
from gridsearch_core.base.arguments import ConfigSource

from .metrics import DEPTH, unboxed
from .sets import Answer, EvaluationSet, Query


@dataclass(frozen=True)
class QueryRun:
    """Everything is by query name."""

    answers: dict[str, list[Answer]] = field(default_factory=dict)
    unanswered: dict[str, str] = field(default_factory=dict)
    """Why each of the other queries could not be searched for."""
    search_seconds: dict[str, float] = field(default_factory=dict)
    """Without the query's decoding and feature extraction."""
    end_to_end_seconds: dict[str, float] = field(default_factory=dict)

    def to_jsonl(self) -> str:
        return "".join(
            json.dumps({"query": name, "hits": [asdict(answer) for answer in answers]}) + "\n"
            for name, answers in self.answers.items()
        )


def run_queries(
    index: Index,
    dataset: EvaluationSet,
    config: ConfigSource | None = None,
    *,
    progress: ProgressCallback | None = None,
) -> QueryRun:
    """`config` swaps the index's search half. A picture from outside the set keeps its id, and so counts as wrong."""
    # A list, because two names may be links to one file, which the index holds once.
    names = defaultdict(list)
    for image in dataset.images:
        names[os.path.realpath(dataset.folder / image)].append(image)

    def search(query: Query) -> tuple[list[Answer], float, float]:
        truth = dataset.truth_for(query)
        top = DEPTH + len(truth.junk) + len(unboxed(truth))
        start = perf_counter()
        hits = index.search(dataset.folder / query.image, box=query.box, top=top, config=config)
        seconds = perf_counter() - start
        answers = [Answer(image, hit.box, hit.match) for hit in hits for image in names.get(hit.id, [hit.id])]
        return answers, seconds - hits.timings["extract"], seconds

    # The first search loads or compiles the kernels, which says nothing about the searches after it.
    for query in dataset.queries:
        with suppress(PictureError, QueryError):
            search(query)
            break

    run = QueryRun()
    for done, query in enumerate(dataset.queries, 1):
        try:
            run.answers[query.name], run.search_seconds[query.name], run.end_to_end_seconds[query.name] = search(query)
        except (PictureError, QueryError) as error:
            run.unanswered[query.name] = str(error)
        if progress:
            progress(Progress("Searching", done, len(dataset.queries)))
    return run
