"""The figures of an index."""

from ..base.results import IndexInfo
from ..indexing.vocabulary import SETTLED_FEATURES
from ..pipeline.stages import Pipeline
from ..search import questions
from ..search.members import Members

# Lists this many times as long as intended take as long to scan as all the rest of a search.
_OUTGROWN = 6


def summary(name: str, pipeline: Pipeline, members: Members) -> IndexInfo:
    figures = list(members.ask_all(questions.figures).values())
    counts = {count: sum(own.counts[count] for own in figures) for count in figures[0].counts}
    vocabulary = figures[0].vocabulary
    return IndexInfo(
        path=name,
        format_version=figures[0].format,
        vocabulary_bytes=vocabulary.file.size if vocabulary.file else 0,
        provisional=vocabulary.provisional,
        outgrown=counts["features"] > _OUTGROWN * max(vocabulary.learned_from, SETTLED_FEATURES),
        metadata_keys=sorted({key for own in figures for key in own.metadata_keys}),
        config=pipeline.settings(),
        **counts,
    )
