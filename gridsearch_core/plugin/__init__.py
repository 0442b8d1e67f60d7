"""What does a plugin see? Everything that a component needs is imported from here."""

from ..arrays import Array, ranges, starts_of
from ..compiled import kernel
from ..errors import PluginError
from ..results import Box
from .collection import Collection, Field, PostingLists, Postings
from .components import (
    Component,
    Context,
    Extractor,
    Localizer,
    Model,
    Pairs,
    ParallelMap,
    Quantizer,
    RegionalFeature,
    Reranker,
    Scorer,
)
from .features import Codes, Features, Grid, Rows
from .hookspecs import hookimpl
from .points import Points
from .query import Candidate, Example, Query
from .scores import Matches, Scores

__all__ = [
    "Array",
    "Box",
    "Candidate",
    "Codes",
    "Collection",
    "Component",
    "Context",
    "Example",
    "Extractor",
    "Features",
    "Field",
    "Grid",
    "Localizer",
    "Matches",
    "Model",
    "Pairs",
    "ParallelMap",
    "PluginError",
    "Points",
    "PostingLists",
    "Postings",
    "Quantizer",
    "Query",
    "RegionalFeature",
    "Reranker",
    "Rows",
    "Scorer",
    "Scores",
    "hookimpl",
    "kernel",
    "ranges",
    "starts_of",
]
