"""The Python interpreter: runs cells one after another in a real __main__ module."""

from __future__ import annotations

import ast
import builtins
import io
import linecache
import os
import signal
import sys
from typing import Any

import cells
import changes
import errors
import libraries
import magics
import outputs
import packages
import threads
import wire
import workfiles
from messages import Message, encode

CO_COROUTINE = 0x80
CO_FUTURE_ANNOTATIONS = 0x1000000
OWN_MODULES = (
    "messages eventloop changes wire charts outputs fonts libraries magics cells errors threads"
    " packages workfiles notebook"
)


def _no_input(prompt: object = "") -> str:
    if sys.stdin is sys.__stdin__:
        raise EOFError("Nobody can answer input() here. Put the value in the code.")
    return _input(prompt)


_input = builtins.input


class Notebook:
    def __init__(self, line: wire.Wire, names: dict[str, Any]) -> None:
        self._line = line
        self._names = names
        self.screen = outputs.Screen(line)
        self._shell = magics.InteractiveShell(names)
        self._files = workfiles.WorkFiles()
        self._count = 0
        self._flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._loop: Any = None
        self._running = False
        self._interrupted = False
        self._streams: dict[int, Any] = {}

    def get_ipython(self) -> magics.InteractiveShell:
        return self._shell

    def serve(self) -> None:
        while True:
            # Set anew for each call, since the code may have put a handler of its own there.
            signal.signal(signal.SIGINT, self._interrupt)
            request = self._line.receive()
            self._interrupted = False
            earlier_threads = threads.running()
            began = workfiles.clock(changes.FILE_CLOCK)
            error = self._attempt(request)
            if self._interrupted:
                threads.stop_all_but(earlier_threads)
            self._flush("stdout", 1)
            self._flush("stderr", 2)
            if not self._line.is_owner:
                os._exit(1 if error else 0)
            self._line.end_errors()
            self._line.finish(encode("done", **error, **self._unless_files_changed(began)))

    def _unless_files_changed(self, since: int) -> dict[str, str]:
        try:
            return {"unchanged": "1"} if self._files.are_unchanged(since) else {}
        except Exception:
            # The code has replaced something that this needs.
            return {}

    def _flush(self, name: str, fd: int) -> None:
        """Also mends a stream that the code has closed, which a script could afford to do."""
        stream = getattr(sys, name, None)
        # A wrapper that is collected closes the buffer that the next wrapper shares.
        self._streams[id(stream)] = stream
        try:
            self._streams[id(stream)].flush()
        except Exception:
            raw = io.FileIO(fd, "w", closefd=False)
            setattr(sys, name, io.TextIOWrapper(raw, "utf-8", "replace", write_through=True))

    def _interrupt(self, number: int, frame: object) -> None:
        if self._running:
            self._interrupted = True
            raise KeyboardInterrupt

    def _attempt(self, request: Message) -> dict[str, str]:
        try:
            try:
                self._running = True
                if not request.has("begun"):
                    self._line.send(encode("begun"))
                wire.update(os.environb, request)
                if request.has("set") or request.has("unset"):
                    packages.NEW.read_variables()
                if request.has("restored"):
                    libraries.after_a_snapshot()
                packages.NEW.begin_cell()
                libraries.FONTS.try_again()
                self._run(request.raw("code").decode(errors="replace"))
            finally:
                self._running = False
        except SystemExit as request_to_exit:
            if not self._line.is_owner and isinstance(request_to_exit.code, int):
                os._exit(request_to_exit.code)
            return errors.describe(request_to_exit) if request_to_exit.code else {}
        except BaseException as error:
            return errors.describe(error)
        finally:
            self._clear()
        return {}

    def _clear(self) -> None:
        try:
            self.screen.clear()
        except Exception:
            # An import of pyplot was interrupted halfway.
            pass

    def _run(self, source: str) -> None:
        self._count += 1
        name = f"{errors.CELL}{self._count}>"
        lines = [line + "\n" for line in source.split("\n")]
        linecache.cache[name] = (len(source), None, lines, name)
        if "get_ipython" in source:
            # Not a built-in, by which libraries would take this for IPython.
            self._names.setdefault("get_ipython", self.get_ipython)
        tree = cells.parse(source, name)
        in_loop = "asyncio" in source and cells.needs_a_running_loop(tree)
        last = tree.body[-1] if tree.body and not source.rstrip().endswith(";") else None
        parts: list[ast.Module | ast.Expression] = [tree]
        if isinstance(last, ast.Expr):
            tree.body.pop()
            parts = [*(parts if tree.body else []), ast.Expression(last.value)]
        # All is compiled first, so that a cell with a mistake in it does nothing.
        codes = [self._compile(part, name) for part in parts]
        try:
            value = [self._evaluate(code, in_loop) for code in codes][-1]
            if value is not None:
                self._names["_"] = value
                self.screen.show_value(value)
        except (Exception, SystemExit):
            self._show_figures_after_a_failure()
            raise
        self.screen.show_figures()

    def _show_figures_after_a_failure(self) -> None:
        try:
            self.screen.show_figures()
        except Exception:
            pass

    def _compile(self, part: ast.Module | ast.Expression, name: str) -> Any:
        mode = "exec" if isinstance(part, ast.Module) else "eval"
        code = compile(part, name, mode, self._flags, dont_inherit=True)
        self._flags |= code.co_flags & CO_FUTURE_ANNOTATIONS
        return code

    def _evaluate(self, code: Any, in_loop: bool) -> object:
        # A loop runs only for a cell that needs one, so that asyncio.run() works in the others.
        if not in_loop and not code.co_flags & CO_COROUTINE:
            return eval(code, self._names)
        import asyncio

        async def evaluate() -> object:
            value = eval(code, self._names)
            return await value if code.co_flags & CO_COROUTINE else value

        if self._loop is None or self._loop.is_closed():
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        task = self._loop.create_task(evaluate())
        try:
            return self._loop.run_until_complete(task)
        finally:
            # Or an interrupted cell would go on during the next one that awaits.
            task.cancel()


def main() -> None:
    module = type(sys)("__main__")
    notebook = Notebook(wire.Wire(), module.__dict__)
    libraries.fit(notebook.screen)
    packages.NEW.install()
    display = outputs.display_module(notebook.screen.display)
    display.module = display
    display.get_ipython = notebook.get_ipython
    for name in OWN_MODULES.split():
        del sys.modules[name]
    sys.modules.update({"__main__": module, cells.DISPLAY: display})
    # A built-in and not the module's own, which would send multiprocessing to look for the file.
    script = "/workspace/main.py"
    extras = {"display": notebook.screen.display, "input": _no_input, "__file__": script}
    vars(builtins).update(extras, exit=sys.exit, quit=sys.exit, **{cells.MAGICS: magics})
    module.__dict__["__builtins__"] = builtins
    sys.argv = [script]
    sys.path.insert(0, "")
    notebook.serve()
