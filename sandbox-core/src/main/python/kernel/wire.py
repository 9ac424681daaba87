"""An interpreter's line to the JVM. Records.java describes it."""

from __future__ import annotations

import _thread
import os
from _collections_abc import Iterator
from select import select

from messages import Message

FIRST, LAST = 1, 2
# With its header, a record stays within the size that a pipe writes in one piece.
LARGEST_PART = 4000
REST_SECONDS = 0.003


class Wire:
    def __init__(self) -> None:
        # Copies that no program inherits, so that the code may do as it likes with 0, 1 and 2.
        self._requests = open(os.dup(0), "rb")  # noqa: SIM115
        self._stdout = os.dup(1)
        self._stderr = os.dup(2)
        null = os.open(os.devnull, os.O_RDONLY)
        os.dup2(null, 0)
        os.close(null)
        self._lock = _thread.allocate_lock()
        # Whether this is the interpreter, and not a fork of it.
        self.is_owner = True
        os.register_at_fork(after_in_child=lambda: setattr(self, "is_owner", False))
        self._marker = b""
        self._held: list[bytes] = []
        self.is_in_a_call = False

    def receive(self) -> Message:
        head = self._requests.read(4)
        if len(head) < 4:
            os._exit(0)
        request = Message(self._requests.read(int.from_bytes(head, "big")))
        self._marker = request.raw("marker")
        self.is_in_a_call = True
        return request

    def send(self, message: bytes) -> None:
        with self._lock:
            for record in self._with_held(message):
                _write(self._stdout, record)

    def send_with_the_next(self, message: bytes) -> None:
        """For when the call is about to end, since each write wakes the supervisor and the JVM."""
        with self._lock:
            self._held += self._records(message)

    def end_errors(self) -> None:
        """Ends a call on the error stream, to be passed on while the last message is made."""
        if self.is_in_a_call:
            self.is_in_a_call = False
            _write(self._stderr, self._record(FIRST | LAST, b""))

    def finish(self, message: bytes) -> None:
        """Ends a call on both streams."""
        self.end_errors()
        self.send(message)
        # gVisor is quick for one process at a time, and now it is the supervisor's turn.
        select([self._requests], [], [], REST_SECONDS)
        for fd in (self._stdout, self._stderr):
            # A child such as Node may have left the pipe that it shared non-blocking.
            os.set_blocking(fd, True)

    def _with_held(self, message: bytes) -> list[bytes]:
        records, self._held = [*self._held, *self._records(message)], []
        return [b"".join(records)] if sum(map(len, records)) <= LARGEST_PART else records

    def _records(self, message: bytes) -> Iterator[bytes]:
        for at in range(0, len(message), LARGEST_PART):
            part = message[at : at + LARGEST_PART]
            yield self._record((at == 0) * FIRST | (at + len(part) == len(message)) * LAST, part)

    def _record(self, flags: int, part: bytes) -> bytes:
        return self._marker + bytes([flags]) + len(part).to_bytes(2, "big") + part


def _write(fd: int, record: bytes) -> None:
    """A pipe takes so little whole or not at all."""
    while True:
        try:
            os.write(fd, record)
            return
        except BlockingIOError:
            os.set_blocking(fd, True)


def update(environment: dict[bytes, bytes] | os._Environ[bytes], request: Message) -> None:
    """Applies what a later bind has changed, such as a new stand-in token."""
    for name in request.all("unset"):
        environment.pop(name, None)
    for entry in request.all("set"):
        name, value = entry.split(b"=", 1)
        environment[name] = value
