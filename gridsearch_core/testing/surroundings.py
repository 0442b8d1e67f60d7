"""A pipeline round one component, worked out from what the registered components need and provide."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from ..base.arguments import ConfigSource
from ..base.errors import GridSearchError, PluginError
from ..pipeline.builder import build_stage
from ..pipeline.config import load_pipeline
from ..pipeline.registry import STAGES, STORED_KINDS, Registry
from ..pipeline.stages import Pipeline, Stage
from .stand_ins import STAND_INS

STAND_IN = "stand-in"
_NAME = "trial"  # of the one field and its features

Routes = dict[frozenset[str], tuple[Stage[Any], ...]]
"""For each set of words, the first run of stages that was found to provide it."""


def surround(
    kind: str, component: type[Any], options: Mapping[str, Any], config: ConfigSource | None, registry: Registry
) -> dict[str, Any]:
    """The settings of a pipeline that holds the component, which is registered under the name of its class."""
    pipelines = [] if config is None else [load_pipeline(config, registry)]
    pipelines += _presets(registry)
    if kind not in STORED_KINDS:
        # A preset that uses it knows more than its needs can say, such as the stages that it adds to.
        for pipeline in pipelines:
            if config is not None or any(type(stage.component) is component for stage in pipeline.stages()):
                return _placed_in(pipeline, kind, component, options)
    subject = _linked(kind, component.__name__, component, options, registry)
    pool = [*(stage for pipeline in pipelines for stage in pipeline.stages()), *_with_defaults(registry)]
    others = [stage for stage in pool if type(stage.component) not in (component, *STAND_INS.values())]
    return _settings(_route_to(subject, others))


def _presets(registry: Registry) -> Iterator[Pipeline]:
    for name in sorted(registry.names("preset"), key=lambda name: name != "default"):
        with suppress(GridSearchError):
            yield load_pipeline(name, registry)


def _with_defaults(registry: Registry) -> Iterator[Stage[Any]]:
    for offer in registry.offers:
        if offer.kind in STAGES:
            with suppress(GridSearchError):  # it has an option that only its user can choose
                yield _linked(offer.kind, f"{offer.origin}:{offer.name}", offer.value, {}, registry)


def _linked(kind: str, name: str, component: type[Any], options: Mapping[str, Any], registry: Registry) -> Stage[Any]:
    """With the options that name its field or its features filled in."""
    fields, links = component.model_fields, {}
    if "field" in fields and kind not in STORED_KINDS:
        links["field"] = _NAME
    if kind == "regional_feature" and (fields["features"].default is not None or not component.uses_pixels):
        links["features"] = _NAME
    return build_stage(kind, {**links, **options, "use": name}, registry, "the contract test")


def _grown(routes: Routes, stages: Sequence[Stage[Any]]) -> Routes:
    grown: Routes = {}
    for words, route in routes.items():
        for stage in stages:
            if stage.words("needs") <= words:
                grown.setdefault(words | stage.words("provides"), (*route, stage))
    return grown


def _route_to(subject: Stage[Any], pool: Sequence[Stage[Any]]) -> tuple[Stage[Any], ...]:
    start: Routes = {frozenset(): ()}
    routes = start
    for kind in STAGES[: STAGES.index(subject.kind) + 1]:
        stages = [stage for stage in pool if stage.kind == kind]
        while kind == "reranker" and not (longer := _grown(routes, stages)).keys() <= routes.keys():
            routes = routes | {words: route for words, route in longer.items() if words not in routes}
        stages = [subject] if kind == subject.kind else stages
        if kind == "regional_feature":
            of_pixels = _grown(start, [stage for stage in stages if stage.component.features is None])
            routes = _grown(routes, [stage for stage in stages if stage.component.features is not None])
            routes |= {words: route for words, route in of_pixels.items() if words not in routes}
        else:
            routes = _grown(routes, stages)
    if not routes:
        raise PluginError(
            f"The {subject} needs {', '.join(sorted(subject.words('needs')))}, which no chain of known components "
            "provides: give the test a pipeline as config=, or more components as plugins=."
        )
    return next(iter(routes.values()))


def _settings(route: Sequence[Stage[Any]]) -> dict[str, Any]:
    """The route's last stage names the field or the features, and stand-ins complete the pipeline."""
    last = route[-1].settings()
    field = last.get("field", _NAME) if route[-1].kind not in STORED_KINDS else _NAME
    features = (last["features"] if route[-1].kind == "regional_feature" else None) or _NAME
    stages = {kind: {"use": STAND_IN} for kind in STAND_INS} | {stage.kind: stage.settings() for stage in route}
    index: dict[str, Any] = {"fields": {field: stages["regional_feature"]}}
    if "extractor" in stages:
        index["features"] = {features: {kind: stages[kind] for kind in ("extractor", "quantizer")}}
        stages["regional_feature"]["features"] = features
    rerankers = [stage.settings() for stage in route if stage.kind == "reranker"]
    for stage in (stages["localizer"], *rerankers):
        stage |= {"field": field} if "field" in stage else {}
    scorers = [stages["scorer"] | {"field": field}]
    return {"index": index, "search": {"scorers": scorers, "localizer": stages["localizer"], "rerankers": rerankers}}


def _placed_in(pipeline: Pipeline, kind: str, component: type[Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """In its own place, or else after the others of its kind. What comes later is dropped."""
    peers = [stage for stage in pipeline.stages() if stage.kind == kind]
    before = [stage.settings() for stage in takewhile(lambda stage: type(stage.component) is not component, peers)]
    own = {"field": pipeline.scorers[0].component.field} if kind == "scorer" else {}
    own = peers[len(before)].settings() if len(before) < len(peers) else own
    own = {**own, **options, "use": component.__name__}
    changes: dict[str, dict[str, Any]] = {
        "scorer": {"scorers": [*before, own], "localizer": STAND_IN, "rerankers": []},
        "localizer": {"localizer": own, "rerankers": []},
        "reranker": {"rerankers": [*before, own]},
    }
    settings = pipeline.settings()
    settings["search"] |= changes[kind]
    return settings
