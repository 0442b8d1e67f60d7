"""Indexes made from descriptors that are already extracted, and their figures."""

import argparse
from collections.abc import Mapping
from time import process_time
from typing import Any

from common import FEATURES, Row, writer_of
from descriptors import raw_records

from gridsearch_core import Index
from gridsearch_core.evaluation import EvaluationSet, run_queries, score
from gridsearch_core.indexing.vocabulary import _sample
from gridsearch_core.indexing.workers import Workers
from gridsearch_core.pipeline.config import load_pipeline
from gridsearch_core.pipeline.features import encoded_record
from gridsearch_core.pipeline.registry import Registry
from gridsearch_core.plugin import Model
from gridsearch_core.store.records import Column, Record


def reencoded(args: argparse.Namespace, name: str, config: Mapping[str, Any], model: Model | None = None) -> Index:
    """The descriptors of `args.preset` on `args.set`, under this pipeline. Kept in the work folder as SET-NAME."""
    index = Index.open_or_create(args.work / f"{args.set}-{name}", config)
    if len(index):
        return index
    pipeline, records = load_pipeline(config, Registry(())), raw_records(args, args.set)
    quantizer, total = pipeline.features[FEATURES].quantizer.component, sum(r.rows_of(Column.POINTS) for r in records)
    with writer_of(index) as writer, Workers() as workers:
        model = model or quantizer.train(_sample(records, FEATURES, quantizer.sample_size(total)), total, workers.map)
        trained = {f"{FEATURES}/{key}": array for key, array in model.items()}
        vocabulary = writer.write_vocabulary(trained, provisional=False, learned_from=total)
        encoded = workers.map(lambda record: encoded_record(pipeline, record, {FEATURES: model}), records)
        writer.rewrite(map(Record.without_descriptors, encoded), vocabulary)
    return index


def figures(index: Index, dataset: EvaluationSet, **search: object) -> Row:
    """With these changes to the search half. Under `extracting_once`, a first call's time includes extraction."""
    start = process_time()
    run = run_queries(index, dataset, {"search": search})
    return {**score(dataset, run.answers), "CPU ms": 1000 * (process_time() - start) / (len(dataset.queries) + 1)}
