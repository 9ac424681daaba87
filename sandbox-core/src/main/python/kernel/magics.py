"""What `!command` and `%magic` lines do."""

from __future__ import annotations

import ast
import os
import re
import sys
import time
from typing import Any

import cells
import packages

# They set up what is already so here, or what has no meaning here.
IGNORED = ("matplotlib", "config", "load_ext", "reload_ext", "autoreload", "precision")
AS_COMMANDS = ("ls", "cat", "mkdir", "rm", "cp", "mv")


class UsageError(Exception):
    pass


class Lines(list[str]):
    """The output of `x = !command`."""

    @property
    def n(self) -> str:
        return "\n".join(self)

    @property
    def s(self) -> str:
        return " ".join(self)


def _callers_names() -> dict[str, Any]:
    frame = sys._getframe(2)
    while frame.f_globals is globals() and frame.f_back:
        frame = frame.f_back
    return {**frame.f_globals, **frame.f_locals}


def _expand(line: str, names: dict[str, Any]) -> str:
    """Fills in {expression} and $name. What is not Python's is left for the shell."""

    def fill(match: re.Match[str]) -> str:
        if match[2] is not None:
            return str(names.get(match[2], match[0]))
        try:
            value = eval(match[1], names)
        except Exception:
            return match[0]
        # Neither {a,b} nor awk's {print} is meant for Python.
        return match[0] if isinstance(value, tuple) or callable(value) else str(value)

    return re.sub(r"(?<![${])\{([^{}]+)\}|\$([A-Za-z]\w*)", fill, line)


def _shell(script: str, capture: bool = False) -> tuple[int, str]:
    import subprocess

    sys.stdout.flush()
    done = subprocess.run(
        ["bash" if os.path.exists("/bin/bash") else "sh", "-c", "--", script],
        stdout=subprocess.PIPE if capture else None,
        stderr=subprocess.STDOUT if capture else None,
        check=False,
    )
    return done.returncode, (done.stdout or b"").decode(errors="replace")


def command(line: str, capture: bool) -> Lines | None:
    output = _shell(_expand(line, _callers_names()), capture)[1]
    return Lines(output.splitlines()) if capture else None


def line_magic(name: str, rest: str) -> object:
    names = _callers_names()
    if name == "pip":
        import shlex

        _shell(f"{shlex.quote(sys.executable)} -m pip {_expand(rest, names)}")
        packages.NEW.look()
    elif name in AS_COMMANDS:
        _shell(f"{name} {_expand(rest, names)}")
    elif name == "cd":
        os.chdir(os.path.expanduser(_expand(rest, names).strip("'\"") or "~"))
        print(os.getcwd())
    elif name == "pwd":
        return os.getcwd()
    elif name == "env":
        key, *value = re.split(r"\s*=\s*|\s+", _expand(rest, names), maxsplit=1)
        if not value:
            return os.environ[key] if key else dict(os.environ)
        os.environ[key] = value[0]
    elif name == "timeit":
        _timeit(rest, names)
    elif name not in IGNORED:
        raise UsageError(f"%{name} is not supported here. Write it as Python, or as !command.")
    return None


def cell_magic(name: str, rest: str, body: str) -> None:
    if name in ("bash", "sh"):
        if status := _shell(body)[0]:
            raise ChildProcessError(f"The script exited with code {status}.")
    elif name == "writefile":
        path = rest.removeprefix("-a ").strip("'\" ")
        with open(path, "a" if rest.startswith("-a ") else "w") as file:
            file.write(body if body.endswith("\n") else body + "\n")
        print("Writing " + path)
    elif name == "timeit":
        _timeit(rest + "\n" + body, _callers_names())
    else:
        raise UsageError(f"%%{name} is not supported here. Write the cell as Python.")


class InteractiveShell:
    """What get_ipython() returns: the calls that an exported notebook makes."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.user_ns = self.user_global_ns = names
        self.config: dict[str, Any] = {}

    def system(self, line: str) -> None:
        command(line, capture=False)

    def getoutput(self, line: str) -> Lines | None:
        return command(line, capture=True)

    def magic(self, line: str) -> object:
        name, _, rest = line.lstrip("%").partition(" ")
        return self.run_line_magic(name, rest)

    def run_line_magic(self, magic_name: str, line: str) -> object:
        if magic_name == "time":
            return self.run_cell_magic("time", "", line)
        return line_magic(magic_name, line.strip())

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> object:
        return self.run_cell(f"%%{magic_name} {line}\n{cell}")

    def run_cell(self, raw_cell: str) -> object:
        tree = cells.parse(raw_cell, "<string>")
        last = tree.body[-1] if tree.body else None
        value = ast.Expression(last.value) if isinstance(last, ast.Expr) else None
        if value:
            tree.body.pop()
        exec(compile(tree, "<string>", "exec"), self.user_ns)
        return eval(compile(value, "<string>", "eval"), self.user_ns) if value else None


def _timeit(statement: str, names: dict[str, Any]) -> None:
    import timeit

    statement = re.sub(r"^(\s*-[nr]\s*\d+)*\s*", "", statement)
    loops, seconds = timeit.Timer(statement, globals=names).autorange()
    print(f"{seconds / loops:.3g} s per loop ({loops} loops)")


def timed(started: float, value: object = None) -> object:
    print(f"Wall time: {now() - started:.3g} s")
    return value


def now() -> float:
    return time.perf_counter()
