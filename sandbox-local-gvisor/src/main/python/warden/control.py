"""Runs runsc's commands on a live sandbox, one at a time and without ever waiting for one."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable

import bundle
from eventloop import Loop
from messages import Message


class Control:
    def __init__(self, loop: Loop, launch: Message, folder: str, launcher: int) -> None:
        self._loop = loop
        self._prefix = bundle.control_command(launch, folder, launcher)
        self._steps: list[Callable[[], None]] = []
        self._running = False

    def then(self, step: Callable[[], None]) -> None:
        """Takes a step once every earlier one, and any command that it started, is over."""
        self._steps.append(step)
        self._proceed()

    def _proceed(self) -> None:
        while self._steps and not self._running:
            self._steps.pop(0)()

    def start(self, arguments: list[str], on_end: Callable[[str], None]) -> None:
        """Calls back with what went wrong, or with nothing. Only a step may call this."""
        try:
            process = subprocess.Popen(
                [*self._prefix, *arguments, bundle.CONTAINER],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env={},
            )
        except OSError as error:
            on_end(f"{error}. nsenter comes with util-linux")
            return
        assert process.stderr is not None
        errors, said = process.stderr, bytearray()
        self._running = True

        def read() -> None:
            more = os.read(errors.fileno(), 65536)
            said.extend(more)
            if not more:
                self._loop.on_readable(errors.fileno(), None)
                errors.close()
                finish()

        def finish() -> None:
            if process.poll() is None:
                self._loop.later(0.001, finish)
                return
            self._running = False
            text = said[-1000:].decode(errors="replace") or f"exit code {process.returncode}"
            on_end(text if process.returncode else "")
            self._proceed()

        self._loop.on_readable(errors.fileno(), read)
