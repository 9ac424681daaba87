"""Hears when one of a stopped sandbox's processes is killed, which none of the others can."""

from __future__ import annotations

import os
import resource
from collections.abc import Callable

from eventloop import Loop
from meter import is_dead


class Deaths:
    def __init__(self, loop: Loop, on_death: Callable[[], None]) -> None:
        self._loop = loop
        self._on_death = on_death
        self._descriptors: dict[int, int] = {}

    def has_any(self, pids: set[int]) -> bool:
        """Looks at those of these that are not being watched."""
        return any(map(is_dead, pids.difference(self._descriptors)))

    def watch(self, pids: set[int]) -> None:
        for pid in pids.difference(self._descriptors):
            try:
                fd = os.pidfd_open(pid)
            except (AttributeError, OSError):
                # It has gone, or Linux is older than 5.3. So it is looked at each time.
                continue
            if fd > resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2:
                # The rest are for what cannot do without.
                os.close(fd)
                return
            self._descriptors[pid] = fd
            self._loop.on_readable(fd, self._check)

    def _check(self) -> None:
        if any(map(is_dead, self._descriptors)):
            self._on_death()

    def forget(self) -> None:
        while self._descriptors:
            self._loop.close(self._descriptors.popitem()[1])
