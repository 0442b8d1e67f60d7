"""What can a pipeline say? Components' options, described for people and, as a JSON Schema, for editors."""

import ast
import inspect
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import pydantic

from ..base.parsing import undisturbed
from .builder import IndexHalf, SearchHalf
from .changes import CHAIN
from .keys import LISTS
from .registry import STAGES, Offer, Registry
from .stages import is_for_query

Schema = dict[str, Any]
_BOUNDS = {"minimum": "at least", "exclusiveMinimum": "above", "maximum": "at most", "exclusiveMaximum": "below"}


@dataclass(frozen=True)
class Option:
    name: str
    type: str
    required: bool
    default: Any
    meaning: str


def options_of(model: type[pydantic.BaseModel]) -> list[Option]:
    schema = _schema_of(model, "")
    defaults = model.model_construct().model_dump(mode="json", warnings=False)
    return [
        Option(name, _in_words(part), name not in defaults, defaults.get(name), part.get("description", ""))
        for name, part in schema["properties"].items()
    ]


def _in_words(schema: Schema) -> str:
    if "anyOf" in schema or "enum" in schema:
        return " or ".join([*map(_in_words, schema.get("anyOf", ())), *map(str, schema.get("enum", ()))])
    if schema.get("type") == "array":
        return f"list of {_in_words(schema['items'])}" if schema.get("items") else "list"
    bounds = ", ".join(f"{words} {schema[key]:.10g}" for key, words in _BOUNDS.items() if key in schema)
    name = schema.get("type") or schema.get("$ref", "anything").rpartition("/")[2]
    return f"{name} ({bounds})" if bounds else str(name)


def _source_of(kind: type) -> ast.Module:
    return ast.parse(textwrap.dedent(inspect.getsource(kind)))


def _docstrings(model: type) -> dict[str, str]:
    """The string under each field. Pydantic's own reading, on import, would add 0.2 s to every command."""
    found = {}
    for base in reversed(model.__mro__[: model.__mro__.index(pydantic.BaseModel)]):
        with suppress(OSError, TypeError, SyntaxError):  # a class with no source
            (definition,) = undisturbed(partial(_source_of, base)).body
            for statements in pairwise(getattr(definition, "body", ())):
                match statements:
                    case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = " ".join(text.split())
    return found


def _schema_of(model: type[pydantic.BaseModel], key: str) -> Schema:
    """To be kept at `key` in the definitions. No option is required, since `extends` may bring it."""
    schema, meanings = model.model_json_schema(ref_template=f"#/definitions/{key}/$defs/{{model}}"), _docstrings(model)
    schema.pop("required", None)
    for name, part in schema["properties"].items():
        part.pop("title", None)
        if name in meanings:
            part.setdefault("description", meanings[name])
    return schema


def _reference(key: str) -> Schema:
    return {"$ref": f"#/definitions/{key}"}


def _only(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _or_null(schema: Schema) -> Schema:
    """A null drops what `extends` brought."""
    return {"if": {"type": "null"}, "else": schema}


def _by_name(schema: Schema) -> Schema:
    return {"type": "object", "additionalProperties": _or_null(schema)}


def _stage(kind: str, offers: list[Offer], registry: Registry, definitions: Schema) -> Schema:
    names, cases, options = [], [], set()
    by_name: Schema = {}
    for number, offer in enumerate(offers):
        own = [f"{offer.origin}:{offer.name}"]
        if registry.preferred(kind, offer.name) == [offer]:
            own.insert(0, offer.name)
        key = f"{kind}-{number}"
        schema = definitions[key] = _schema_of(offer.value, key)
        options |= set(schema["properties"])
        schema["properties"]["use"] = True
        names += [{"const": name, "description": offer.summary()} for name in own]
        replaced = {"anyOf": [{"type": "string"}, {"type": "object", "required": ["use"]}]}
        by_name |= dict.fromkeys(own, _or_null({"if": replaced, "then": _reference(kind), "else": _reference(key)}))
        cases.append({"if": {"properties": {"use": {"enum": own}}, "required": ["use"]}, "then": _reference(key)})
    # Without `use`, a mapping changes an inherited component, which can be any.
    inherited = {"if": {"required": ["use"]}, "else": _only(dict.fromkeys(sorted(options), True))}
    mapping = {"type": "object", "properties": {"use": {"anyOf": names}}, "allOf": [*cases, inherited]}
    if kind in CHAIN:
        definitions[f"{kind}-for-query"] = _only({name: True for name in sorted(options) if is_for_query(name)})
    if kind in LISTS.values():
        definitions[f"{kind}s-by-name"] = _only(by_name) | {
            "patternProperties": {"^[0-9]+$": _or_null(_reference(kind))}
        }
    return {"if": {"type": "string"}, "then": {"anyOf": names}, "else": mapping}


def pipeline_schema(plugins: Iterable[object] = ()) -> Schema:
    """It takes partial pipelines too, so it cannot tell whether one is complete, or whether its stages fit."""
    registry = Registry(plugins)
    definitions: Schema = {}
    for kind in STAGES:
        offers = [offer for offer in registry.offers if offer.kind == kind]
        definitions[kind] = _stage(kind, offers, registry, definitions)
    index, search = (_schema_of(half, "")["properties"] for half in (IndexHalf, SearchHalf))
    index["features"] = _by_name(_only({kind: _reference(kind) for kind in CHAIN}))
    index["fields"] = _by_name(_reference("regional_feature"))
    search["features"] = _by_name(_only({kind: _reference(f"{kind}-for-query") for kind in CHAIN}))
    for key, kind in LISTS.items():
        as_list = search[key] | {"items": _reference(kind)}
        search[key] = {"if": {"type": "object"}, "then": _reference(f"{kind}s-by-name"), "else": as_list}
    search["localizer"] = _reference("localizer")
    extends = {"type": "string", "description": "A preset, or a file.", "examples": registry.names("preset")}
    by_key = {"type": "object", "description": "Single settings by their dotted keys, such as verification.top."}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A gridsearch pipeline",
        **_only({"extends": extends, "index": _only(index), "search": _only(search), "set": by_key}),
        "definitions": definitions,
    }
