"""Parses a cell: Python, with the lines that only a notebook understands."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

# The names under which the cell's code finds magics.py, and the stand-in for IPython.display.
MAGICS = "__cordon__"
DISPLAY = "__cordon_display__"

_CELL_MAGIC = re.compile(r"(\s*)%%(\w+)[ \t]*(.*)\n?((?s:.*))")
_MAGIC = re.compile(r"(\s*)((?:[\w.,()\[\] ]+=\s*)?)(!(?!=)|%(?=[A-Za-z])|(?=pip3? +install ))(.*)")
_FENCE = re.compile(r"```(\w*)\s*")
_NEED_A_LOOP = ("create_task", "ensure_future", "get_running_loop")


def parse(source: str, name: str) -> ast.Module:
    """Keeps each statement on its line, so that a traceback quotes what was written."""
    source = source.replace("\r\n", "\n")
    cell = _CELL_MAGIC.match(source) if "%%" in source else None
    if cell and cell[2] in ("time", "capture"):
        tree = parse(cell[1] + "\n" + cell[4], name)
        return _timed(tree) if cell[2] == "time" else tree
    if cell:
        source = "\n" * cell[1].count("\n") + f"{MAGICS}.cell_magic{cell.group(2, 3, 4)!r}"
    tree = _parse_message(source.split("\n"), name)
    if "IPython" in source:
        _redirect_display(tree)
    return tree


def _parse_message(lines: list[str], name: str) -> ast.Module:
    try:
        return _parse_lines(_dedent(lines), name)
    except SyntaxError:
        if sum(bool(_FENCE.fullmatch(line)) for line in lines) < 2:
            raise
    return _parse_lines(_fenced(lines), name)


def _fenced(lines: list[str]) -> list[str]:
    """Blanks the prose around Markdown blocks. An opening fence on the first line is gone."""
    first, second, *_ = (match[1] for line in lines if (match := _FENCE.fullmatch(line)))
    inside = bool(second) and not first
    kept = []
    for line in lines:
        fence = _FENCE.fullmatch(line)
        inside = inside != bool(fence)
        kept.append(line if inside and not fence else "")
    return kept


def _dedent(lines: list[str]) -> list[str]:
    first = next((line for line in lines if line.strip() and line.lstrip()[0] != "#"), "")
    margin = first[: len(first) - len(first.lstrip())]
    return [line.removeprefix(margin) for line in lines]


def _parse_lines(lines: list[str], name: str) -> ast.Module:
    # Only a line that Python refuses is rewritten, so a "!" or "%" in a string is left alone.
    while True:
        try:
            return ast.parse("\n".join(lines), name)
        except SyntaxError as error:
            at = (error.lineno or 0) - 1
            if not 0 <= at < len(lines) or not _MAGIC.fullmatch(lines[at]):
                raise
        last = at
        while lines[at].endswith("\\") and last + 1 < len(lines):
            last += 1
            lines[at], lines[last] = lines[at][:-1] + " " + lines[last], ""
        lines[at] = _rewrite(lines[at])


def _rewrite(line: str) -> str:
    match = _MAGIC.fullmatch(line)
    assert match is not None
    indent, target, sign, rest = match.groups()
    if sign == "!":
        return f"{indent}{target}{MAGICS}.command({rest!r}, {bool(target)})"
    word, _, rest = rest.partition(" ")
    if word != "time":
        word = "pip" if word == "pip3" else word
        return f"{indent}{target}{MAGICS}.line_magic({word!r}, {rest.strip()!r})"
    try:
        value = ast.unparse(ast.parse(rest.strip(), mode="eval"))
    except SyntaxError:
        statement = ast.unparse(ast.parse(rest.strip()))
        return f"{indent}__started = {MAGICS}.now(); {statement}; {MAGICS}.timed(__started)"
    return f"{indent}{target}{MAGICS}.timed({MAGICS}.now(), ({value}))"


def _timed(tree: ast.Module) -> ast.Module:
    start, stop = ast.parse(f"__started = {MAGICS}.now(); {MAGICS}.timed(__started)").body
    assert isinstance(stop, ast.Expr) and isinstance(stop.value, ast.Call)
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        tree.body.pop()
        stop.value.args.append(last.value)
    tree.body = [start, *tree.body, stop]
    return tree


def _redirect_display(tree: ast.Module) -> None:
    # A stand-in under IPython's own name would make libraries take this for IPython.
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            if node.module in ("IPython.display", "IPython.core.display"):
                node.module = DISPLAY
            elif node.module in ("IPython", "IPython.core.getipython") and all(
                alias.name in ("display", "get_ipython") for alias in node.names
            ):
                node.module = DISPLAY
                for alias in node.names:
                    if alias.name == "display":
                        alias.name, alias.asname = "module", alias.asname or "display"
        elif isinstance(node, ast.Import):
            for alias in node.names:
                if alias.name == "IPython.display" and alias.asname:
                    alias.name = DISPLAY


def needs_a_running_loop(tree: ast.Module) -> bool:
    """Says whether the cell starts a task outside any function, as it may in a notebook."""
    return any(
        isinstance(node, ast.Attribute)
        and node.attr in _NEED_A_LOOP
        and getattr(node.value, "id", "") == "asyncio"
        for node in _outside_functions(tree)
    )


def _outside_functions(tree: ast.AST) -> Iterator[ast.AST]:
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            pending.extend(ast.iter_child_nodes(node))
