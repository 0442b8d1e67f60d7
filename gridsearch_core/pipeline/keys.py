"""The dotted keys of a pipeline's settings, such as `search.rerankers.verification.top`."""

import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from ..base.errors import ConfigError

LISTS = {"scorers": "scorer", "rerankers": "reranker"}
"""The lists of the search half, and the kind of their components."""


def at(content: Any, *keys: str) -> Any:
    for key in keys:
        content = content.get(key) if isinstance(content, Mapping) else None
    return content


def use_of(component: Any) -> Any:
    return at(component, "use") if isinstance(component, Mapping) else component


def short_name(component: Any) -> str:
    """Without the distribution or file that offers it."""
    return str(use_of(component)).rpartition(":")[2]


def leaves(content: Any, key: str) -> dict[str, Any]:
    """Every value by its key. A component is its name, beside its options, and a list of them is their names."""
    if isinstance(content, Mapping):
        found = {key: content["use"]} if "use" in content else {}
        for name in content:
            found |= {} if name == "use" else leaves(content[name], f"{key}.{name}")
        return found
    if not isinstance(content, list | tuple):
        return {key: content}
    if key.removeprefix("search.") not in LISTS:
        return {key: list(content)}
    names = list(map(short_name, content))
    found = {key: names}
    for number, (name, component) in enumerate(zip(names, content, strict=True)):
        found |= leaves(component, f"{key}.{name if names.count(name) == 1 else number}")
    return found


def full_key(key: str, known: Collection[str]) -> list[str]:
    """The parts of the one known key that ends with `key`. One that starts from the top need not be known."""
    dotted = re.sub(r"\[(\d+)\]", r".\1", key)
    if dotted.partition(".")[0] in ("index", "search"):
        return dotted.split(".")
    match [each for each in known if each.endswith(f".{dotted}")]:
        case [only]:
            return only.split(".")
        case []:
            last = dotted.rpartition(".")[2]
            tails = {".".join(each.split(".")[-dotted.count(".") - 1 :]): each for each in known}
            close = [tails[tail] for tail in get_close_matches(dotted, tails, cutoff=0.75)]
            close = close or [each for each in known if each.endswith(f".{last}")]
            hint = f"; did you mean {' or '.join(close)}?" if close else "; 'gridsearch info' shows an index's own."
            raise ConfigError(f"the pipeline has no setting '{key}'{hint}")
        case several:
            raise ConfigError(f"'{key}' could be {' or '.join(several)}: write more of the key.")


def near(name: object, known: Iterable[str]) -> str:
    """What follows an unknown name in a message."""
    close = get_close_matches(str(name), list(known), n=1)
    return f" (did you mean '{close[0]}'?)" if close else ""
