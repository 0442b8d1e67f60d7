"""From settings to a pipeline, with an error that names the source, the key and the known choices."""

import json
import re
from collections.abc import Mapping
from typing import Any, NoReturn, TypeVar

import pydantic

from ..base.errors import ConfigError, PluginError
from ..plugin import Component, Quantizer, Scorer
from ..plugin.components import Options
from ..plugin.points import FRAME
from .changes import override
from .keys import near
from .registry import Registry, describe
from .resolution import USUAL_SIDE, Resolution
from .sources import Sources
from .stages import Chain, Pipeline, Stage, is_for_query

Section = TypeVar("Section", bound=Options)
_PROMISES = {"distances": "distances", "decoding": "decode"}


class _Whole(Options):
    extends: None = None
    index: dict[str, Any]
    search: dict[str, Any]


class IndexHalf(Options):
    size: int | None = pydantic.Field(None, ge=32, le=4096)
    detail: float | None = pydantic.Field(None, ge=0.25, le=4)
    keep_descriptors: bool = False
    features: dict[str, Any] = pydantic.Field(default_factory=dict)
    fields: dict[str, Any]


class _FeatureChain(Options):
    extractor: Any = None
    quantizer: Any = None


class SearchHalf(Options):
    min_size: int = pydantic.Field(256, ge=1, le=4096)
    max_size: int | None = pydantic.Field(None, ge=32, le=4096)
    trim: bool = False
    features: dict[str, Any] = pydantic.Field(default_factory=dict)
    scorers: list[Any] = pydantic.Field(min_length=1)
    localizer: Any
    rerankers: list[Any] = pydantic.Field(default_factory=list)


def _whole_numbers(value: Any) -> Any:
    """1e6 is a million, also where an integer is wanted."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


class _Builder:
    def __init__(self, registry: Registry, source: str) -> None:
        self.registry = registry
        self.source = source
        self.choices: dict[str, Mapping[str, object]] = {}
        """For each option that names a part of the index half, the parts that have been built."""

    def fail(self, key: str, problem: str) -> NoReturn:
        raise ConfigError(f"In {self.source}{key and ', at '}{key}: {problem}.") from None

    def section(self, model: type[Section], content: Any, key: str, owner: str = "") -> Section:
        if not isinstance(content, Mapping):
            self.fail(key, f"expected keys with values, not {content!r}")
        known = ", ".join(model.model_fields) or "none"
        for name in content:
            if name not in model.model_fields:
                self.fail(
                    key, f"unknown key '{name}'{owner}{near(name, model.model_fields)}; the known keys are {known}"
                )
        try:
            # Through JSON, which an index stores, and where a list may stand for a tuple.
            text = json.dumps({name: _whole_numbers(value) for name, value in content.items()})
        except (TypeError, ValueError) as error:
            self.fail(key, f"only what YAML can hold is allowed ({describe(error)})")
        try:
            return model.model_validate_json(text)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            place = ".".join(filter(None, [key, *map(str, first["loc"][:1])]))
            cause = first["msg"].removeprefix("Value error, ")
            cause = cause[0].lower() + cause[1:] + (f", not {first['input']!r}" if first["loc"] else "")
            if first["type"] == "missing":
                cause = "this key is missing"
                if choices := self.choices.get(str(first["loc"][-1])):
                    cause += f"; the index has {', '.join(choices)}"
                elif place in ("search", "index.fields", "search.scorers", "search.localizer"):
                    cause += "; to change only a part of a preset, add 'extends: default'"
            self.fail(place, cause)
        except Exception as error:  # from a plugin's own validator
            raise PluginError(f"In {self.source}, at {key}: the component failed: {describe(error)}.") from error

    def stage(self, kind: str, content: Any, key: str) -> Stage[Any]:
        options = dict(content) if isinstance(content, Mapping) else {"use": content}
        name = options.pop("use", None)
        if not isinstance(name, str) or not (offer := self.registry.find(kind, name)):
            words = kind.replace("_", " ")
            problem = f"'use' must name the {words}" if name is None else f"unknown {words} {name!r}"
            problem += near(name, self.registry.names(kind)) if name else ""
            choices = ", ".join(self.registry.names(kind))
            hint = "; a plugin's file must be given each time, with --plugin or plugins="
            if name is None:
                hint = ", as in {use: NAME, OPTION: VALUE}"
            elif others := [other.kind for other in self.registry.offers if other.name == name]:
                hint = f"; '{name}' is among the {others[0].replace('_', ' ')}s"
            self.fail(key, f"{problem}; the known ones are {choices}{self.registry.failures() or hint}")
        return Stage(kind, name, self.section(offer.value, options, key, f" of '{name}'"), offer.code)

    def named(self, section: Mapping[str, Any], key: str) -> dict[str, Any]:
        for name in section:
            if not re.fullmatch(r"[\w-]{1,64}", name):
                self.fail(key, f"the name '{name}' may only have up to 64 letters, digits, '_' and '-'")
        # A null drops what `extends` brought.
        return {name: content for name, content in section.items() if content is not None}

    def choose(self, name: str, known: Mapping[str, Any], what: str, key: str) -> None:
        if name not in known:
            self.fail(key, f"the index has no {what} '{name}'; it has {', '.join(known) or 'none'}")

    def fit(self, stage: Stage[Component], provided: set[str], key: str) -> set[str]:
        if lacking := stage.words("needs") - provided:
            missing, given = ", ".join(sorted(lacking)), ", ".join(sorted(provided)) or "nothing"
            if providers := self.registry.providers(lacking):
                given += f", so try {' or '.join(providers)}"
            self.fail(key, f"the {stage} needs {missing}, which no stage before it provides; they provide {given}")
        own = stage.words("provides")
        for word, method in _PROMISES.items() if stage.kind == "quantizer" else ():
            if word in own and getattr(type(stage.component), method) is getattr(Quantizer, method):
                raise PluginError(f"The {stage} provides {word}, so it must implement '{method}'.")
        return provided | own

    def field_words(self, stage: Stage[Component], by_field: Mapping[str, set[str]], key: str) -> set[str]:
        """What is provided by the field that a searching stage names, if it names one."""
        if not isinstance(field := getattr(stage.component, "field", None), str):
            return set()
        self.choose(field, by_field, "field", f"{key}.field")
        return by_field[field]

    def chain(self, name: str, content: Any, for_query: Any) -> Chain:
        stored = self.section(_FeatureChain, content, f"index.features.{name}")
        changes = self.section(_FeatureChain, for_query, f"search.features.{name}")
        stages = []
        for kind in ("extractor", "quantizer"):
            stage = self.stage(kind, getattr(stored, kind), f"index.features.{name}.{kind}")
            if (options := getattr(changes, kind)) not in (None, {}):
                key = f"search.features.{name}.{kind}"
                allowed = [option for option in type(stage.component).model_fields if is_for_query(option)]
                for option in options if isinstance(options, Mapping) else [options]:
                    if option not in allowed:
                        choices = ", ".join(allowed) or "nothing"
                        problem = f"a search cannot set '{option}' of the {stage}{near(option, allowed)}"
                        self.fail(key, f"{problem}; it can set {choices}")
                stage = self.stage(kind, override(stage.settings(), options), key)
            stages.append(stage)
        return Chain(*stages)

    def pipeline(self, content: Mapping[str, Any]) -> Pipeline:
        whole = self.section(_Whole, content, "")
        index = self.section(IndexHalf, whole.index, "index")
        search = self.section(SearchHalf, whole.search, "search")
        if index.size and index.detail:
            self.fail(
                "index.detail", f"it has no effect where every picture has the size {index.size}: set 'size: null'"
            )
        if search.min_size > (search.max_size or USUAL_SIDE):
            self.fail("search.min_size", f"{search.min_size} is more than max_size, {search.max_size or USUAL_SIDE}")
        features, by_features = {}, {}
        for name, chain in self.named(index.features, "index.features").items():
            features[name] = self.chain(name, chain, search.features.get(name) or {})
            extracted = self.fit(features[name].extractor, set(), f"index.features.{name}.extractor")
            by_features[name] = self.fit(features[name].quantizer, extracted, f"index.features.{name}.quantizer")
        for name in self.named(search.features, "search.features"):
            self.choose(name, features, "features", "search.features")
        self.choices["features"] = features

        # A field of pixels has no points, so it holds no check of frames back, unless another's points do.
        frames = set(FRAME).intersection(*by_features.values())
        fields, by_field = {}, {}
        for name, field in self.named(index.fields, "index.fields").items():
            key = f"index.fields.{name}"
            fields[name] = stage = self.stage("regional_feature", field, key)
            if stage.component.features is not None:
                self.choose(stage.component.features, features, "features", f"{key}.features")
            elif not stage.component.uses_pixels:
                self.fail(key, f"the {stage} would be given nothing: it needs 'features', or uses_pixels in its class")
            by_field[name] = self.fit(stage, by_features.get(stage.component.features, frames), key)
        self.choices["field"] = fields

        scorers: list[Stage[Scorer]] = []
        provided: set[str] = set()
        for number, scorer in enumerate(search.scorers):
            key = f"search.scorers[{number}]"
            scorers.append(stage := self.stage("scorer", scorer, key))
            provided |= self.fit(stage, self.field_words(stage, by_field, key), key)
            first, own = scorers[0].component.field, stage.component.field
            if fields[first].component.cell != fields[own].component.cell:
                self.fail(key, f"scores add up cell by cell, so the fields '{first}' and '{own}' need the same 'cell'")
        localizer = self.stage("localizer", search.localizer, key := "search.localizer")
        provided = self.fit(localizer, provided | self.field_words(localizer, by_field, key), key)
        rerankers = []
        for number, reranker in enumerate(search.rerankers):
            rerankers.append(stage := self.stage("reranker", reranker, key := f"search.rerankers[{number}]"))
            provided |= self.field_words(stage, by_field, key)
            for name in sorted(stage.words("further_fields")):
                self.choose(name, by_field, "field", key)
                provided |= by_field[name]
            provided = self.fit(stage, provided, key)
        stored = Resolution(index.size, index.detail or 1.0), index.keep_descriptors, features, fields
        return Pipeline(
            *stored,
            (search.min_size, search.max_size),
            search.trim,
            scorers,
            localizer,
            rerankers,
            Sources(self.registry),
        )


def build_stage(kind: str, settings: Mapping[str, Any], registry: Registry, source: str) -> Stage[Any]:
    return _Builder(registry, source).stage(kind, settings, str(settings["use"]))


def build_pipeline(settings: Mapping[str, Any], registry: Registry, source: str) -> Pipeline:
    return _Builder(registry, source).pipeline(settings)
