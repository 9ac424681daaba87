"""The interpreter and the python3 command of a WebAssembly sandbox. Line.java answers it.

This is compiled at every start, and slowly, so what few programs need is loaded later.
"""

import _ast
import _thread
import builtins
import io
import linecache
import os
import sys

from messages import Message, encode, sized

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LINE = 2
LARGEST = 16 << 20
LIBRARY = "/opt/wasi-python/"
NO_SOCKETS = "it has no sockets. Use urllib.request, which can do HTTP and HTTPS"
NO_PROCESSES = "it has no processes, threads or shell. Do the work in plain Python"
NO_PIP = "it has only most of Python's standard library, and no pip to install more"
REASONS = {
    **dict.fromkeys(("socket", "ssl", "requests", "httpx", "aiohttp", "urllib3"), NO_SOCKETS),
    **dict.fromkeys(("subprocess", "multiprocessing", "concurrent", "asyncio"), NO_PROCESSES),
}

_import = builtins.__import__
_write, _read, _exit = os.pwrite, os.pread, os._exit
_loaded: "dict[str, dict[str, Any]]" = {}


def ask(kind: str, **fields: "Any") -> Message:
    _write(LINE, sized(encode(kind, **fields)), 0)
    return Message(_read(LINE, int.from_bytes(_read(LINE, 4, 0), "big"), 0))


def load(name: str, **given: object) -> "dict[str, Any]":
    """Runs one of Cordon's own modules, under no name that a user's could have."""
    if name not in _loaded:
        scope = _loaded[name] = {"__name__": name, **given}
        exec(compile(ask("source", name=name).raw("data"), LIBRARY + name, "exec"), scope)
    return _loaded[name]


def load_functions() -> None:
    """Gives the usual library of host functions the line in place of its socket."""

    def exchange(request: bytes) -> bytes:
        return ask("call", data=request).raw("data")

    async def exchange_in_a_loop(request: bytes) -> bytes:
        return exchange(request)

    catalog = ask("source", name="catalog.json")
    if not catalog.has("data"):
        raise ModuleNotFoundError("This session has no host functions.", name="cordon")
    _loaded.pop("cordon.py", None)
    load(
        "cordon.py",
        __name__="cordon",
        __file__="cordon.py",
        __spec__=None,
        open=lambda *_, **__: io.StringIO(catalog.text("data")),
    ).update(exchange=exchange, exchange_in_a_loop=exchange_in_a_loop)


def refuse(name: str) -> ModuleNotFoundError:
    why = REASONS.get(name.partition(".")[0], NO_PIP)
    return ModuleNotFoundError(
        f"No module named {name!r} in this WebAssembly sandbox: {why}.", name=name
    )


def importing(
    name: str, globals: "Any" = None, locals: "Any" = None, fromlist: "Any" = (), level: int = 0
) -> "Any":
    """Says why an import cannot work. The standard library may import what it only mentions."""
    if level or str((globals or {}).get("__file__")).startswith(LIBRARY):
        module = _import(name, globals, locals, fromlist, level)
    elif name in ("socket", "asyncio"):
        raise refuse(name)
    else:
        if name == "cordon" and name not in sys.modules:
            load_functions()
        try:
            module = _import(name, globals, locals, fromlist, level)
        except ModuleNotFoundError as error:
            raise (error if "WebAssembly" in str(error) else refuse(error.name or name)) from None
    if "web" not in _loaded and hasattr(sys.modules.get("urllib.request"), "getproxies"):
        load("web", __file__=LIBRARY + "web")["install"](ask)
    return module


def start_thread(*_: object, **__: object) -> None:
    raise RuntimeError(f"No thread can start in this WebAssembly sandbox: {NO_PROCESSES}.")


def take_variables(request: Message) -> None:
    for name in request.texts("unset"):
        os.environ.pop(name, None)
    os.environ.update(entry.split("=", 1) for entry in request.texts("set"))  # type: ignore[misc]


def run(source: str, name: str, scope: "dict[str, Any]") -> object:
    """Returns the value of the last expression."""
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    try:
        tree: Any = compile(source, name, "exec", _ast.PyCF_ONLY_AST)
    except SyntaxError as error:
        if (error.text or "").lstrip().startswith(("!", "%", "pip ")):
            error.msg = "This WebAssembly sandbox has no shell, no magics and no pip"
        raise
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], _ast.Expr) else None
    exec(compile(tree, name, "exec"), scope)
    return eval(compile(_ast.Expression(last.value), name, "eval"), scope) if last else None


def shortened(error: BaseException) -> BaseException:
    """Drops the middle of a deep traceback, each frame of which is slow to describe."""
    frames = []
    frame = error.__traceback__
    while frame:
        frames.append(frame)
        frame = frame.tb_next
    if len(frames) > 30:
        frames[14].tb_next = frames[-15]
    return error


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except Exception:
            pass


def serve(scope: "dict[str, Any]") -> None:
    count = 0
    while True:
        request = ask("next")
        count += 1
        failure = {}
        try:
            take_variables(request)
            value = run(request.text("code"), f"<cell {count}>", scope)
            if value is not None:
                scope["_"] = value
                ask("value", type="text/plain", content=repr(value)[: LARGEST // 4])
        except BaseException as error:
            failure = load("errors")["describe"](shortened(error))
        value = None
        flush()
        ask("done", **failure)


def command(arguments: "list[str]", scope: "dict[str, Any]") -> None:
    while arguments and arguments[0] in ("-I", "-S", "-B", "-E", "-s", "-u"):
        del arguments[0]
    first = arguments[0] if arguments else "-"
    sys.argv = arguments
    if first in ("-V", "--version"):
        print("Python", sys.version.split()[0])
    elif first == "-c" and arguments[1:]:
        run(arguments.pop(1), "<string>", scope)
    elif first == "-m" and arguments[1:]:
        del arguments[0]
        _import("runpy").run_module(arguments[0], run_name="__main__", alter_sys=True)
    elif first == "-":
        run(sys.stdin.read(), "<stdin>", scope)
    elif first.startswith("-"):
        sys.exit("usage: python3 [-c CODE | -m MODULE | FILE | -] [ARGUMENT...]")
    else:
        scope["__file__"] = first
        sys.path[0] = os.path.dirname(os.path.abspath(first))
        with open(first, encoding="utf-8") as file:
            run(file.read(), first, scope)


def stream(fd: int, mode: str) -> "Any":
    return open(fd, mode, 1, "utf-8", "backslashreplace", closefd=False)


def main() -> None:
    start = ask("start")
    os.environ.clear()
    take_variables(start)
    os.chdir(start.text("cwd"))
    sys.stdin, sys.stdout, sys.stderr = stream(0, "r"), stream(1, "w"), stream(2, "w")
    sys.path[:] = ["", *(folder for folder in sys.path if folder != "/guest")]
    # Every sandbox starts from the same memory, which has what Trino needed.
    for name in ("guest", "messages", "trino", "random", "threading"):
        sys.modules.pop(name, None)
    vars(_thread).update(start_new_thread=start_thread, start_joinable_thread=start_thread)
    builtins.__import__ = importing
    module = sys.modules["__main__"] = type(sys)("__main__")
    if not start.has("arg"):
        serve(vars(module))
    code: object = 0
    try:
        command(start.texts("arg")[1:], vars(module))
    except SystemExit as leaving:
        code = leaving.code or 0
    except BaseException as error:
        while error.__traceback__ and error.__traceback__.tb_frame.f_globals is globals():
            error.__traceback__ = error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        code = 1
    if not isinstance(code, int):
        print(code, file=sys.stderr)
    _import("atexit")._run_exitfuncs()
    flush()
    _exit(code if isinstance(code, int) else 1)


main()
