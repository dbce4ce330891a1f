"""A computation as a formula, and as the lines of the package's source that do it."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from latex2mathml.converter import convert

from viz_transformer.ui.components.blocks import Block

mathml = cache(convert)


@dataclass(frozen=True)
class Formula(Block):
    """It reaches the page as markup, so `latex` must never hold a user's text."""

    kind = "formula"
    latex: str

    def attributes(self) -> dict[str, object]:
        return {"parts": [mathml(part, display="block") for part in self.latex.split(r"\quad")]}


@dataclass(frozen=True)
class Quote:
    place: str
    code: str


@cache
def quote(function: Callable[..., Any], *marks: str) -> Quote:
    """The statements that contain one of `marks`, with their comments. No mark: all of them.

    If an edit has removed the marks, the whole body is quoted.
    """
    source = textwrap.dedent(inspect.getsource(function))
    lines, tree = source.splitlines(), ast.parse(source).body[0]
    statements = sorted(filter(is_simple_statement, ast.walk(tree)), key=first_line)
    chosen = [s for s in statements if any(mark in text_of(s, lines) for mark in marks)]
    if chosen:
        code = "\n".join(textwrap.dedent(with_comments(s, lines)) for s in chosen)
    else:
        code = textwrap.dedent("\n".join(lines[body_start(tree) :]))
    file = function.__module__.partition(".")[2].replace(".", "/")
    return Quote(f"{file}.py · {function.__qualname__}", code)


def is_simple_statement(node: ast.AST) -> bool:
    return isinstance(node, ast.Assign | ast.AugAssign | ast.Return)


def first_line(node: Any) -> int:
    return node.lineno - 1


def body_start(function: Any) -> int:
    return first_line(function.body[1 if ast.get_docstring(function) else 0])


def text_of(statement: Any, lines: list[str]) -> str:
    return "\n".join(lines[first_line(statement) : statement.end_lineno])


def with_comments(statement: Any, lines: list[str]) -> str:
    start = first_line(statement)
    while lines[start - 1].lstrip().startswith("#"):
        start -= 1
    return "\n".join(lines[start : statement.end_lineno])
