"""One thread's readiness loop. asyncio would add more to each start than all of Cordon takes."""

from __future__ import annotations

import os
import select
import time
from _collections_abc import Callable
from _heapq import heappop, heappush


class Loop:
    def __init__(self) -> None:
        self._epoll = select.epoll()
        self._readers: dict[int, Callable[[], None]] = {}
        self._writers: dict[int, Callable[[], None]] = {}
        self._masks: dict[int, int] = {}
        self._timers: list[tuple[float, int, Callable[[], None]]] = []
        self._timers_set = 0

    def on_readable(self, fd: int, action: Callable[[], None] | None) -> None:
        self._set(self._readers, fd, action)

    def on_writable(self, fd: int, action: Callable[[], None] | None) -> None:
        self._set(self._writers, fd, action)

    def close(self, fd: int) -> None:
        self.on_readable(fd, None)
        self.on_writable(fd, None)
        os.close(fd)

    def later(self, seconds: float, action: Callable[[], None]) -> None:
        self._timers_set += 1
        heappush(self._timers, (time.monotonic() + seconds, self._timers_set, action))

    def turn(self) -> None:
        """Waits for something to happen and handles it. An action may be called needlessly."""
        wait = min(max(0.0, self._timers[0][0] - time.monotonic()), 3600) if self._timers else -1
        for fd, events in self._epoll.poll(wait):
            if events != select.EPOLLOUT and fd in self._readers:
                self._readers[fd]()
            if events != select.EPOLLIN and fd in self._writers:
                self._writers[fd]()
        now = time.monotonic()
        while self._timers and self._timers[0][0] <= now:
            heappop(self._timers)[2]()

    def _set(
        self, actions: dict[int, Callable[[], None]], fd: int, action: Callable[[], None] | None
    ) -> None:
        if action is None:
            actions.pop(fd, None)
        else:
            actions[fd] = action
        mask = select.EPOLLIN if fd in self._readers else 0
        mask |= select.EPOLLOUT if fd in self._writers else 0
        before = self._masks.pop(fd, 0)
        if mask:
            self._masks[fd] = mask
        if mask == before:
            return
        # A descriptor left in with no events would still report a hang-up at every turn.
        if not mask:
            self._epoll.unregister(fd)
        elif before:
            self._epoll.modify(fd, mask)
        else:
            self._epoll.register(fd, mask)


class Outbox:
    """Bytes on their way to a descriptor that must never block the loop."""

    def __init__(self, loop: Loop, fd: int, on_broken: Callable[[], None]) -> None:
        self._loop = loop
        self._fd = fd
        self._on_broken = on_broken
        self.pending: list[bytes | memoryview] = []
        os.set_blocking(fd, False)

    def keep(self) -> None:
        """Copies the newest entries that are views, whose buffer is about to be used again."""
        for index in reversed(range(len(self.pending))):
            entry = self.pending[index]
            if isinstance(entry, bytes) or entry.readonly:
                break
            self.pending[index] = bytes(entry)

    def flush(self) -> int:
        """Writes what the descriptor will take, and returns how much that was."""
        if not self.pending:
            return 0
        try:
            written = left = self._write()
        except BlockingIOError:
            written = left = 0
        except OSError:
            self.pending.clear()
            self._loop.on_writable(self._fd, None)
            self._on_broken()
            return 0
        whole = 0
        while whole < len(self.pending) and len(self.pending[whole]) <= left:
            left -= len(self.pending[whole])
            whole += 1
        del self.pending[:whole]
        if left:
            self.pending[0] = memoryview(self.pending[0])[left:]
        self._loop.on_writable(self._fd, self.resume if self.pending else None)
        return written

    def _write(self) -> int:
        return os.writev(self._fd, self.pending[:512])

    def resume(self) -> None:
        self.flush()
