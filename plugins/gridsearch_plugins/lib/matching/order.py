"""The order in which a reranker returns its hits."""

from collections.abc import Sequence
from dataclasses import replace

from gridsearch_core.plugin import Candidate


def matches_first(hits: Sequence[Candidate]) -> list[Candidate]:
    """Scores must not rise down the list, so those of the matches are lifted."""
    lift = max((hit.score for hit in hits if not hit.match), default=0.0)
    lift -= min((hit.score for hit in hits if hit.match), default=0.0)
    lifted = (replace(hit, score=hit.score + lift) if hit.match and lift > 0 else hit for hit in hits)
    return sorted(lifted, key=lambda hit: (not hit.match, -hit.score))
