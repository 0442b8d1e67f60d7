"""A pipeline: components with checked options, which are known to fit together."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, TypeVar

from ..base.errors import GridSearchError, PluginError
from ..plugin import Component, Extractor, Localizer, Quantizer, RegionalFeature, Reranker, Scorer
from ..plugin.points import FRAME
from .code_digests import SAME_CODE
from .registry import describe
from .resolution import USUAL_SIDE, Resolution
from .sources import Sources

_WORTH_TILES = 1.5 * USUAL_SIDE

Kind = TypeVar("Kind", bound=Component, covariant=True)


@dataclass(frozen=True)
class Stage(Generic[Kind]):
    kind: str
    name: str
    component: Kind
    code: str | None = None
    """As in `Offer`."""

    def __str__(self) -> str:
        return f"{self.kind.replace('_', ' ')} '{self.name}'"

    def settings(self) -> dict[str, Any]:
        return {"use": self.name, **self.component.model_dump(mode="json")}

    def words(self, method: Literal["needs", "provides", "lacks", "further_fields"]) -> frozenset[str]:
        """An extractor also provides what it does not lack."""
        with self.running() as component:
            words = getattr(component, method)()
        if not (isinstance(words, set | frozenset) and all(isinstance(word, str) for word in words)):
            raise PluginError(f"The {self} must return a set of strings from '{method}', but returned {words!r}.")
        if method == "lacks" and not words <= FRAME:
            raise PluginError(f"The {self} can lack only 'scale' and 'angle', but 'lacks' returned {words!r}.")
        if method == "provides" and self.kind == "extractor":
            return (FRAME | words) - self.words("lacks")
        return frozenset(words)

    @contextmanager
    def running(self) -> Iterator[Kind]:
        """Whatever goes wrong inside is put down to this component."""
        try:
            yield self.component
        except (GridSearchError, MemoryError):
            raise
        except Exception as error:
            file = getattr(sys.modules.get(type(self.component).__module__), "__file__", None)
            raise PluginError(f"The {self} failed: {describe(error, file)}.") from error


@dataclass(frozen=True)
class Chain:
    extractor: Stage[Extractor]
    quantizer: Stage[Quantizer]

    def stages(self) -> tuple[Stage[Component], ...]:
        return self.extractor, self.quantizer


@dataclass(frozen=True)
class Pipeline:
    resolution: Resolution
    keep_descriptors: bool
    features: Mapping[str, Chain]
    """With the search half's `query_` options applied."""
    fields: Mapping[str, Stage[RegionalFeature]]
    query_sizes: tuple[int, int | None]
    trims_queries: bool
    scorers: list[Stage[Scorer]]
    localizer: Stage[Localizer]
    rerankers: list[Stage[Reranker]]
    sources: Sources

    def query_longest(self, width: float, height: float) -> float:
        """The longer side of a query's box in working pixels. A large one keeps its detail where stored pictures do."""
        least, most = self.query_sizes
        own = 0 if self.resolution.size else self.resolution.longest(width, height)
        return max(least, min(max(width, height), most or (own if own >= _WORTH_TILES else USUAL_SIDE)))

    def settings(self) -> dict[str, Any]:
        """The pipeline with every default written out."""

        def chains(for_query: bool) -> dict[str, Any]:
            return {
                name: {
                    stage.kind: {key: v for key, v in stage.settings().items() if is_for_query(key) == for_query}
                    for stage in chain.stages()
                }
                for name, chain in self.features.items()
            }

        return {
            "index": {
                **self.resolution.settings(),
                "keep_descriptors": self.keep_descriptors,
                "features": chains(for_query=False),
                "fields": {name: stage.settings() for name, stage in self.fields.items()},
            },
            "search": {
                "min_size": self.query_sizes[0],
                "max_size": self.query_sizes[1],
                "trim": self.trims_queries,
                "features": chains(for_query=True),
                "scorers": [stage.settings() for stage in self.scorers],
                "localizer": self.localizer.settings(),
                "rerankers": [stage.settings() for stage in self.rerankers],
            },
        }

    def stages(self) -> list[Stage[Any]]:
        chains = (stage for chain in self.features.values() for stage in chain.stages())
        return [*chains, *self.fields.values(), *self.scorers, self.localizer, *self.rerankers]

    def weighing(self) -> list[Stage[Scorer | Reranker]]:
        """The stages that may need the statistics of all shards."""
        return [*self.scorers, *self.rerankers]

    def versions(self) -> dict[str, int]:
        stages = [*(stage for chain in self.features.values() for stage in chain.stages()), *self.fields.values()]
        return {str(stage): stage.component.version for stage in stages}

    def code(self) -> dict[str, str]:
        return {str(stage): stage.code for stage in self.stages() if stage.code}

    def check_code(self, recorded: Mapping[str, str], user: str) -> None:
        """`user` names what was made with the `recorded` code."""
        if edited := {name: code for name, code in self.code().items() if recorded.get(name, code) != code}:
            same = {code: recorded[name] for name, code in edited.items()}
            raise PluginError(
                f"The code of the {' and the '.join(edited)} has been edited since {user} was made, and old and new "
                "features must not mix: undo the edit, or index the pictures again in a new folder. If the edit "
                f"changes nothing that is stored, end the plugin's file with {SAME_CODE} = {same}, or add to that dict."
            )

    def identities(self) -> dict[str, str]:
        found = {}
        for name, chain in self.features.items():
            with chain.extractor.running() as extractor:
                if (identity := extractor.identity()) is not None:
                    found[name] = str(identity)
        return found

    def first_slow(self) -> int:
        """How many rerankers come before the first slow one. All, if none is slow."""
        return next((n for n, stage in enumerate(self.rerankers) if stage.component.is_slow), len(self.rerankers))

    @property
    def is_slow(self) -> bool:
        return self.first_slow() < len(self.rerankers)

    def quick(self) -> "Pipeline":
        """Without the slow rerankers, nor those that need what only they provide."""
        if not self.is_slow:
            return self
        quick = replace(self, rerankers=self.rerankers[: self.first_slow()])
        provided = {word for stage in quick.stages() for word in stage.words("provides")}
        for stage in self.rerankers[self.first_slow() :]:
            if not stage.component.is_slow and stage.words("needs") <= provided:
                quick.rerankers.append(stage)
                provided |= stage.words("provides")
        return quick

    def query_fields(self) -> list[str]:
        """Those for which an example needs rows."""
        further = (name for stage in self.rerankers for name in sorted(stage.component.further_fields()))
        return list(dict.fromkeys([*(stage.component.field for stage in self.scorers), *further]))

    def for_queries(self) -> "Pipeline":
        """Without the features whose fields no searching stage names, which need not be extracted."""
        named = {getattr(stage.component, "field", None) for stage in (*self.scorers, self.localizer, *self.rerankers)}
        named.update(self.query_fields())
        read = {stage.component.features for name, stage in self.fields.items() if name in named}
        return replace(self, features={name: chain for name, chain in self.features.items() if name in read})


def is_for_query(option: object) -> bool:
    return str(option).startswith("query_")
