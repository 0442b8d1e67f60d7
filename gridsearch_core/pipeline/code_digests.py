"""A digest of the code that one component of a loose file runs, by which an index notices an edit."""

import ast
from collections.abc import Iterator
from functools import lru_cache

import xxhash

from ..base.parsing import undisturbed

SAME_CODE = "gridsearch_same_code"
"""A dict in the file, from a digest to the earlier one whose results its author says that it has."""


@lru_cache(maxsize=64)
def code_digest(source: bytes, name: str) -> str:
    """Of the statements that the top-level `name` rests on. Comments, docstrings and layout do not count."""
    statements = list(_statements(undisturbed(lambda: ast.parse(source))))
    names, used = {name}, set[int]()
    while found := {n for n, (sets, _) in enumerate(statements) if sets is None or sets & names} - used:
        used |= found
        names = names.union(*((statements[n][0] or set()) | _names_in(statements[n][1]) for n in found))
    parts = [statements[n][1] for n in sorted(used)]
    imports = sorted(repr(_plain(part)) for part in parts if isinstance(part, ast.Import | ast.ImportFrom))
    others = [_plain(part) for part in parts if not isinstance(part, ast.Import | ast.ImportFrom)]
    return xxhash.xxh3_64_hexdigest(ascii([imports, others]).encode())


def _statements(module: ast.Module) -> Iterator[tuple[set[str] | None, ast.stmt]]:
    """Each with the names whose values it can set or change. None stands for any."""
    for node in module.body:
        match node:
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                for alias in aliases:
                    single = (
                        ast.Import([alias]) if isinstance(node, ast.Import) else ast.ImportFrom(node.module, [alias], 0)
                    )
                    yield None if alias.name == "*" else {alias.asname or alias.name.partition(".")[0]}, single
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield {name}.union(*(part.names for part in ast.walk(node) if isinstance(part, ast.Global))), node
            case ast.Assign(targets):
                yield set().union(*map(_names_in, targets)), node
            case ast.AnnAssign(target) | ast.AugAssign(target):
                yield _names_in(target), node
            case ast.Expr(ast.Constant()) | ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()]), _, []):
                pass
            case _:
                yield None, node


def _names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _plain(node: object) -> object:
    """Without empty fields, since each version of Python adds some."""
    if isinstance(node, list):
        return [
            _plain(part) for part in node if not (isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant))
        ]
    if isinstance(node, ast.AST):
        fields = ((key, _plain(value)) for key, value in ast.iter_fields(node))
        return type(node).__name__, [(key, value) for key, value in fields if value is not None and value != []]
    return node
