"""What does a plugin see? Everything that a component needs is imported from here."""

from ..base.arrays import Array, ranges, starts_of
from ..base.errors import PluginError
from ..base.installation import needing_extra
from ..base.kernels import kernel
from ..base.results import Box
from .collection import Collection, Field
from .components import Component
from .features import Codes, Features, Grid, Rows
from .hookspecs import hookimpl
from .index_components import Extractor, Model, Pairs, ParallelMap, Quantizer, RegionalFeature
from .points import Points
from .postings import PostingLists, Postings
from .query import Candidate, Example, Query
from .scores import Matches, Scores
from .search_components import Context, Localizer, Reranker, Scorer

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
    "needing_extra",
    "ranges",
    "starts_of",
]
