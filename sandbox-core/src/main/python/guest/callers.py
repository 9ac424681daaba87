"""Connects the callers of host functions to the JVM, which decides on each call.

The JVM sends this module only to a session that has functions. A program connects to a socket. A
shell cannot, so it writes its process id to the door, and is given a named pipe each way.
"""

from __future__ import annotations

import os

import kinds
import machine
from channel import Channel, Stream
from lean import socket
from messages import Message, encode

FOLDER = machine.RUNTIME + "/functions"
MOST = 256
# A shell may be killed between asking for its pipes and using them.
SECONDS_TO_SPEAK = 60.0
EXTENDED = ("PYTHONPATH", "NODE_PATH", "NODE_OPTIONS")


class Callers:
    def __init__(self, channel: Channel, request: Message) -> None:
        self._channel = channel
        self._loop = channel.loop
        self._count = 0
        self._heard = b""
        self._silent: dict[int, tuple[int, int]] = {}
        for folder in ("", "/bin", "/shell"):
            os.mkdir(FOLDER + folder)
        machine.bind(request)
        os.chmod(FOLDER + "/bin/cordon", 0o755)
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(FOLDER + "/socket")
        os.chmod(FOLDER + "/socket", 0o666)
        self._listener.listen(1024)
        self._listener.setblocking(False)
        self._door = _pipe(FOLDER + "/door", os.O_RDWR, 0o622)
        self._add(0)

    def describe(self) -> bytes:
        """Tells the JVM of the image's variables that it is about to extend."""
        values = {name: os.environb.get(name.encode(), b"") for name in EXTENDED}
        if sum(map(len, values.values())) > 3900:
            raise OSError(f"The image's {', '.join(EXTENDED)} are too long to be extended")
        return encode(kinds.OK, listening=1, **values)

    def close(self) -> None:
        """In a copy of the machine, leaves nothing of the original's functions."""
        for pid, fds in list(self._silent.items()):
            self._give_up(pid, fds)
        self._loop.close(self._listener.detach())
        self._loop.close(self._door)
        for folder, _, files in os.walk(FOLDER, topdown=False):
            for name in files:
                os.unlink(f"{folder}/{name}")
            os.rmdir(folder)

    def _add(self, callers: int) -> None:
        """Further callers wait until one has left."""
        self._count += callers
        has_room = self._count < MOST
        self._loop.on_readable(self._listener.fileno(), self._accept if has_room else None)
        self._loop.on_readable(self._door, self._answer_door if has_room else None)

    def _open(self) -> Stream:
        stream = self._channel.open(encode(kinds.CALLER))
        stream.on_close = lambda: self._add(-1)
        return stream

    def _accept(self) -> None:
        try:
            fd = self._listener._accept()[0]  # type: ignore[attr-defined]
        except OSError:
            return
        self._add(1)
        self._open().carry(socket.socket(fileno=fd))

    def _answer_door(self) -> None:
        try:
            *lines, rest = (self._heard + os.read(self._door, 64)).split(b"\n")
        except BlockingIOError:
            return
        self._heard = rest[-16:]
        for pid in {int(line) for line in lines if line.isdigit()}.difference(self._silent):
            self._make_pipes(pid)

    def _make_pipes(self, pid: int) -> None:
        fds = (
            _pipe(f"{FOLDER}/shell/{pid}.in", os.O_RDONLY, 0o622),
            _pipe(f"{FOLDER}/shell/{pid}.out", os.O_RDWR, 0o644),
        )
        self._silent[pid] = fds
        self._add(1)
        self._loop.on_readable(fds[0], lambda: self._connect(pid))
        self._loop.later(SECONDS_TO_SPEAK, lambda: self._give_up(pid, fds))

    def _connect(self, pid: int) -> None:
        requests, replies = self._forget(pid)
        stream = self._open()
        stream.write_to(replies)
        stream.read_from(requests)

    def _give_up(self, pid: int, fds: tuple[int, int]) -> None:
        if self._silent.get(pid) is fds:
            for fd in self._forget(pid):
                self._loop.close(fd)
            self._add(-1)

    def _forget(self, pid: int) -> tuple[int, int]:
        for end in ("in", "out"):
            os.unlink(f"{FOLDER}/shell/{pid}.{end}")
        return self._silent.pop(pid)


def _pipe(path: str, access: int, mode: int) -> int:
    """It gets its name only once it is ready for others to open."""
    draft = FOLDER + "/.pipe"
    os.mkfifo(draft, 0o600)
    fd = os.open(draft, access | os.O_NONBLOCK)
    os.chmod(draft, mode)
    os.rename(draft, path)
    return fd
