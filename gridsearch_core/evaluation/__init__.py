"""Measure pipelines on a set of pictures with known answers."""

from .comparison import Evaluation, Measurement, evaluate
from .formats import load_set
from .metrics import score
from .queries import QueryRun, run_queries
from .sets import Answer, EvaluationSet, Query, Truth

__all__ = [
    "Answer",
    "Evaluation",
    "EvaluationSet",
    "Measurement",
    "Query",
    "QueryRun",
    "Truth",
    "evaluate",
    "load_set",
    "run_queries",
    "score",
]
