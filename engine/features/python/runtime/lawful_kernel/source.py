"""Compiles cells, and remembers the statement that made each of their functions and classes."""

import ast
import builtins
import contextlib
import io
import linecache
from collections import deque
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

from .attributes import attributes_of

CELL_PREFIX = "<cell "
# Tracebacks quote the lines of this many cells.
MAX_CACHED_CELLS = 1000
RECORD_HOOK = "__lawful_defined__"


class Definition(NamedTuple):
    name: str
    file: str
    # Of the whole cell, so that a traceback has the same lines after a restore.
    source: str
    line: int
    column: int


def _defined_by(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda()):
            return name
    return None


def _definitions_in(block: list[Any]) -> Iterator[tuple[list[Any], ast.stmt, str]]:
    """Those that bind a global name, under an `if` or a `try` too, each with the block that holds it."""
    for statement in block[:]:
        if (name := _defined_by(statement)) is not None:
            yield block, statement, name
        elif hasattr(statement, "body") or isinstance(statement, ast.Match):
            for part in ("body", "handlers", "orelse", "finalbody", "cases"):
                yield from _definitions_in(getattr(statement, part, []))


def _parse(source: str, file: str) -> ast.Module:
    tree = compile(source, file, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    assert isinstance(tree, ast.Module)
    return tree


def _compile(tree: ast.Module | ast.Expression | str, file: str) -> CodeType:
    mode = "exec" if isinstance(tree, ast.Module) else "eval"
    code: CodeType = compile(tree, file, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    return code


class Sources:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._cached_files: deque[str] = deque()
        self._latest = ("", "")
        self._made: dict[str, tuple[object, Definition]] = {}
        self.first_attributes: dict[str, dict[str, Any]] = {}
        setattr(builtins, RECORD_HOOK, self._record_definition)

    def _record_definition(self, name: str, line: int, column: int) -> None:
        made = self._namespace.get(name)
        self._made[name] = (made, Definition(name, *self._latest, line, column))
        self.first_attributes[name] = attributes_of(made)

    def _remember(self, source: str, file: str) -> None:
        if file not in linecache.cache:
            self._cached_files.append(file)
        if len(self._cached_files) > MAX_CACHED_CELLS:
            linecache.cache.pop(self._cached_files.popleft(), None)
        lines = io.StringIO(source + "\n", newline=None).readlines()
        linecache.cache[file] = (len(source), None, lines, file)
        self._latest = (file, source)

    def compile_cell(self, source: str, number: int) -> list[CodeType]:
        """The parts to evaluate in order. The value of the last is the cell's."""
        file = f"{CELL_PREFIX}{number}>"
        self._remember(source, file)
        if "\n" not in source:
            # One line is often one expression, which needs no tree.
            with contextlib.suppress(SyntaxError):
                return [_compile(source, file)]
        tree = _parse(source, file)
        last = tree.body[-1] if tree.body else None
        for block, statement, name in _definitions_in(tree.body):
            note = ast.parse(f"{RECORD_HOOK}({name!r}, {statement.lineno}, {statement.col_offset})").body[0]
            block.insert(block.index(statement) + 1, ast.increment_lineno(note, statement.lineno - 1))
        if not isinstance(last, ast.Expr):
            return [_compile(tree, file)]
        tree.body.pop()
        before = [_compile(tree, file)] if tree.body else []
        return [*before, _compile(ast.Expression(last.value), file)]

    def definitions(self) -> dict[int, Definition]:
        """By the id of what each made, where its name still holds that."""
        made = self._made.items()
        return {id(value): how for name, (value, how) in made if self._namespace.get(name) is value}

    def define_again(self, how: Definition) -> None:
        """Runs that one statement of its cell."""
        self._remember(how.source, how.file)
        tree = _parse(how.source, how.file)
        futures: list[ast.stmt] = [
            each for each in tree.body if isinstance(each, ast.ImportFrom) and each.module == "__future__"
        ]
        for _, statement, _ in _definitions_in(tree.body):
            if (statement.lineno, statement.col_offset) == (how.line, how.column):
                module = ast.Module([*futures, statement], [])
                exec(compile(module, how.file, "exec", dont_inherit=True), self._namespace)
                self._record_definition(how.name, how.line, how.column)
