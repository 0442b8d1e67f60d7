"""Frozen dataclasses of which a search makes hundreds."""

from dataclasses import MISSING, fields
from functools import update_wrapper
from inspect import signature
from typing import Any, TypeVar

Kind = TypeVar("Kind", bound=type[Any])


def quickly_made(kind: Kind) -> Kind:
    """Gives it a constructor that sets all fields at once. The usual one calls `object.__setattr__` for each.

    It is not for a class with slots, keyword-only fields or `__post_init__`.
    """
    usual, values = kind.__init__, dict[str, str]()
    scope: dict[str, Any] = {"_set": object.__setattr__}
    for field in fields(kind):
        values[field.name] = name = field.name
        if field.default_factory is not MISSING:
            scope |= {f"_new_{name}": field.default_factory, f"_no_{name}": signature(usual).parameters[name].default}
            values[name] = f"_new_{name}() if {name} is _no_{name} else {name}"
    items = ", ".join(f"{name!r}: {value}" for name, value in values.items())
    exec(f"def __init__(self, {', '.join(values)}): _set(self, '__dict__', {{{items}}})", scope)
    scope["__init__"].__defaults__ = usual.__defaults__
    kind.__init__ = update_wrapper(scope["__init__"], usual)
    return kind
