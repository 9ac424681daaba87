"""The supervisor's line to the spawner, on which it never waits."""

from __future__ import annotations

import os

import kinds
from eventloop import Loop
from lean import Callable, socket, struct
from messages import Message


class Requests:
    def __init__(self, loop: Loop, line: socket.socket, hear: Callable[[Message], None]) -> None:
        self._loop = loop
        self._line = line
        self._hear = hear
        self._serial = 0
        self._spares = 0
        self._unsent: list[tuple[int, list[int]]] = []
        line.setblocking(False)
        loop.on_readable(line.fileno(), self._read)

    def send(self, raw: bytes, stdio: list[int]) -> int:
        """Takes over the descriptors. Returns the number by which reports name this request."""
        self._serial += 1
        request = os.memfd_create("request")
        os.pwrite(request, raw, 0)
        self._unsent.append((self._serial, [request, *stdio]))
        self._flush()
        return self._serial

    def has_spare(self) -> bool:
        return self._spares > self._serial

    def _flush(self) -> None:
        while self._unsent:
            serial, fds = self._unsent[0]
            rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack(f"{len(fds)}i", *fds)
            try:
                self._line.sendmsg([b"%d" % serial], [rights])
            except BlockingIOError:
                break
            del self._unsent[0]
            for fd in fds:
                os.close(fd)
        self._loop.on_writable(self._line.fileno(), self._flush if self._unsent else None)

    def _read(self) -> None:
        try:
            data = self._line.recv(4096)
        except BlockingIOError:
            return
        if not data:
            raise SystemExit("The spawner died.")
        report = Message(data)
        if report.kind == kinds.SPARE:
            self._spares += 1
        else:
            self._hear(report)
