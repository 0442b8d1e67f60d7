"""All that can be said of a component or a preset without running it."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass

from ..base.errors import InputError
from ..base.results import ComponentInfo
from .registry import Offer, Registry
from .schema import Option, options_of
from .stages import Stage


@dataclass(frozen=True)
class ComponentDetails(ComponentInfo):
    text: str
    """A component's docstring, or a preset's YAML."""
    options: list[Option]
    words: dict[str, list[str]]
    """What it `needs` and `provides` by default. Empty if that rests on an option that has no default."""


def component_details(name: str, plugins: Iterable[object] = ()) -> list[ComponentDetails]:
    """One for each component or preset of this name."""
    registry = Registry(plugins)
    if not (offers := [offer for offer in registry.in_order() if offer.answers_to(name)]):
        raise InputError(
            f"There is no component or preset '{name}': 'gridsearch plugins' lists them{registry.failures()}."
        )
    return list(map(_details, offers))


def _details(offer: Offer) -> ComponentDetails:
    info = offer.kind, offer.name, offer.origin, offer.summary()
    if offer.kind == "preset":
        return ComponentDetails(*info, offer.value.read_text("utf-8"), [], {})
    options, words = options_of(offer.value), {}
    if all(option.name in ("field", "features") for option in options if option.required):
        stage = Stage(offer.kind, offer.name, offer.value.model_construct(field="", features=""))
        words = {"needs": sorted(stage.words("needs")), "provides": sorted(stage.words("provides"))}
    return ComponentDetails(*info, inspect.cleandoc(offer.value.__doc__ or ""), options, words)
