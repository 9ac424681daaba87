"""Says which files of the workspace are new, at a cost that follows the changes and not its size.

A small workspace is walked each time, which spends none of a shared kernel's inotify instances. A
larger one is walked once, and from then on each folder has a watch.
"""

from __future__ import annotations

import os
import stat
import time

import changes
from lean import Iterator
from tracking import MODIFY, OF_A_FOLDER, Tracker

WORTH_WATCHING = changes.FEW
MOST_LOOKED_AT = 200_000
# The JVM waits for 15. A walk that it broke off would start again with every call.
MOST_SECONDS = 10
MOST_REMEMBERED = 20_000

Entry = tuple[bytes, os.stat_result]


class RecentFiles:
    def __init__(self, top: bytes) -> None:
        self._top = top
        self.tracker: Tracker | None = None
        # Every file that has changed since the horizon, by when it did.
        self._changed: dict[bytes, int] = {}
        self._horizon = 0

    def since(self, moment: int) -> Iterator[Entry]:
        if self.tracker is None:
            entries = [e for _, e in zip(range(WORTH_WATCHING), changes.walk(self._top))]
            if len(entries) < WORTH_WATCHING:
                return (entry for entry in entries if changes.is_new(entry[1], moment))
            self.tracker = Tracker(self._top, OF_A_FOLDER | MODIFY)
            self._horizon = moment
        names = self.tracker.take()
        if moment < self._horizon:
            # A call that began long ago, beside others.
            names, self._horizon = [b""], moment
        deadline = time.monotonic() + MOST_SECONDS
        for _, (name, status) in zip(range(MOST_LOOKED_AT), self._look_at(names)):
            if time.monotonic() > deadline:
                break
            if changes.is_new(status, self._horizon):
                self._changed[name] = status.st_ctime_ns
        found = [name for name, when in self._changed.items() if when >= moment]
        if len(self._changed) > MOST_REMEMBERED:
            self._changed, self._horizon = {}, changes.now()
        found.sort(key=lambda name: (name.count(b"/"), name))
        return (entry for entry in self._present(found) if changes.is_new(entry[1], moment))

    def _look_at(self, names: list[bytes]) -> Iterator[Entry]:
        for name, status in self._present(names):
            if not stat.S_ISDIR(status.st_mode):
                yield name, status
            elif not any(map(changes.is_noisy, name.split(b"/"))):
                yield from changes.walk(self._top, name, self._watch)

    def _present(self, names: list[bytes]) -> Iterator[Entry]:
        for name in names:
            try:
                yield name, os.lstat(os.path.join(self._top, name))
            except OSError:
                pass

    def _watch(self, folder: bytes) -> None:
        if self.tracker:
            self.tracker.watch(folder, os.lstat(os.path.join(self._top, folder)))
