"""Tells when a cell has surely changed no file, which saves the JVM asking a file worker."""

from __future__ import annotations

import os
import stat
import time

import changes

TOP = b"/workspace"

clock = time.clock_gettime_ns


class WorkFiles:
    def __init__(self) -> None:
        # As of the last walk. There are no others for as long as no folder has changed.
        self._paths = [TOP]
        self._walked_at = 0
        self._is_large = False

    def are_unchanged(self, since: int) -> bool:
        """Gives up for good on a workspace that is not small, which a worker then watches."""
        if self._is_large:
            return False
        try:
            for path in self._paths:
                status = os.lstat(path)
                if changes.is_new(status, since):
                    return False
                if stat.S_ISDIR(status.st_mode) and status.st_ctime_ns >= self._walked_at:
                    break
            else:
                return True
        except OSError:
            pass
        return self._walk(since)

    def _walk(self, since: int) -> bool:
        began = clock(changes.FILE_CLOCK)
        entries = [entry for _, entry in zip(range(changes.FEW), changes.walk(TOP))]
        self._is_large = len(entries) == changes.FEW
        self._paths = [TOP, *(os.path.join(TOP, name) for name, _ in entries)]
        self._walked_at = began
        return not self._is_large and not any(changes.is_new(s, since) for _, s in entries)
