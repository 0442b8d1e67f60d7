"""A YAML file as plain data, with the scalars of YAML 1.2 and limits on what a file can cost."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from ..base.errors import ConfigError
from .small_files import read_limited

MAX_YAML_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 10_000
"""Counted with every alias expanded."""

_PLAIN = "plain"
_STANDARD_TAGS = {
    yaml.ScalarNode: "tag:yaml.org,2002:str",
    yaml.SequenceNode: "tag:yaml.org,2002:seq",
    yaml.MappingNode: "tag:yaml.org,2002:map",
}
# PyYAML follows YAML 1.1, where `1e6` is text, `010` is eight and `no` is false.
_SCALARS: dict[str, Callable[[str], object]] = {
    r"|~|null|Null|NULL": lambda text: None,
    r"true|True|TRUE|false|False|FALSE": lambda text: text.lower() == "true",
    r"[-+]?[0-9]+(_[0-9]+)*": int,
    r"0x[0-9a-fA-F]+|0o[0-7]+": lambda text: int(text, 0),
    r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?": float,
    r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)": lambda text: float(text.replace(".", "")),
}


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a file whose top level is a mapping. Keys are always text. Raises ConfigError with the file and line."""
    content = read_limited(path, MAX_YAML_BYTES, ConfigError)
    try:
        root = _Composer(content).get_single_node()
        if not isinstance(root, yaml.MappingNode):
            found = "nothing" if root is None else "a list" if isinstance(root, yaml.SequenceNode) else "one value"
            line = root.start_mark.line + 1 if root else 1
            raise ConfigError(f"{path}, line {line}: expected a mapping of `key: value` lines, but found {found}.")
        return _Builder().mapping(root, 0)
    except yaml.MarkedYAMLError as error:
        raise ConfigError(f"{path}, {_explain(error)}.") from None
    except yaml.reader.ReaderError as error:
        raise ConfigError(f"{path} is not plain text ({error.reason} at {error.position}); save it as UTF-8.") from None


def parse_value(text: str, name: str) -> Any:
    """One value as it would be read from a file. `name` is what a message calls it."""
    try:
        root = _Composer(text).get_single_node()
        return None if root is None else _Builder().value(root, 0)
    except yaml.YAMLError as error:
        raise ConfigError(f"{name} is not a YAML value: {getattr(error, 'problem', 'it is not plain text')}.") from None


def _explain(error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    if r"'\t'" in str(error.problem):
        return f"line {line}: YAML does not allow a tab here; use spaces"
    context = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
    return f"line {line}: {error.problem}{context}"


def _refusal(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _check_limits(depth: int, values: int, mark: Any) -> None:
    if depth > MAX_DEPTH:
        raise _refusal(f"nested more than {MAX_DEPTH} levels deep", mark)
    if values > MAX_VALUES:
        raise _refusal(f"more than {MAX_VALUES:,} values, with aliases expanded", mark)


class _Composer(yaml.BaseLoader):
    """Parses into nodes, leaves unquoted scalars undecided, and stops as soon as a limit is passed."""

    depth = 0
    values = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        self.values += 1
        _check_limits(self.depth, self.values, self.get_mark())
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return _PLAIN if kind is yaml.ScalarNode and implicit[0] else _STANDARD_TAGS[kind]


class _Builder:
    """Turns nodes into values. Each alias becomes a copy, so changing one place never changes another."""

    values = 0

    def value(self, node: yaml.Node, depth: int) -> Any:
        self.values += 1
        _check_limits(depth, self.values, node.start_mark)
        if node.tag == _PLAIN:
            return _scalar(node)
        if node.tag != _STANDARD_TAGS[type(node)]:
            raise _refusal(f"the tag {node.tag!r} is not supported", node.start_mark)
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        return node.value

    def mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        result: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key, value_node in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _refusal("a key must be a name, not a list or a mapping", key.start_mark)
            if key.value in lines:
                raise _refusal(f"the key {key.value!r} is repeated from line {lines[key.value]}", key.start_mark)
            lines[key.value] = key.start_mark.line + 1
            value = self.value(value_node, depth + 1)
            if (key.tag, key.value) != (_PLAIN, "<<"):
                result[key.value] = value
                continue
            for defaults in value if isinstance(value, list) else [value]:
                if not isinstance(defaults, dict):
                    raise _refusal("`<<` merges only mappings", key.start_mark)
                result = defaults | result
        return result


def _scalar(node: yaml.Node) -> object:
    convert = next((convert for pattern, convert in _SCALARS.items() if re.fullmatch(pattern, node.value)), str)
    try:
        return convert(node.value)
    except ValueError:
        raise _refusal("the number has too many digits", node.start_mark) from None
