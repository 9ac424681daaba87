"""Finds the files that have changed since some moment, within a bounded effort."""

from __future__ import annotations

import os
import stat
import time
from _collections_abc import Callable, Iterator

# CLOCK_REALTIME_COARSE, which stamps files.
FILE_CLOCK = 5
# A walk of this many entries costs about as much as asking a process that watches them.
FEW = 100
# Tools fill these with files that nobody asked to hear about.
NOISY = (b"node_modules", b"__pycache__", b"site-packages")


def now() -> int:
    """Returns a time that is after the stamp of every past change, and of no later one."""
    start = time.time_ns()
    # Not for ever, since the clocks may be set back.
    for _ in range(100):
        if (stamp := time.clock_gettime_ns(FILE_CLOCK)) >= start:
            break
        time.sleep(0.001)
    return stamp


def is_noisy(folder_name: bytes) -> bool:
    return folder_name.startswith(b".") or folder_name in NOISY


def walk(
    top: bytes, start: bytes = b"", entering: Callable[[bytes], object] = len
) -> Iterator[tuple[bytes, os.stat_result]]:
    """Yields entries by their paths below the top, the shallowest first."""
    folders = [start]
    for folder in folders:
        try:
            entering(folder)
            with os.scandir(os.path.join(top, folder)) as entries:
                for entry in entries:
                    path = os.path.join(folder, entry.name)
                    try:
                        status = entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    if stat.S_ISDIR(status.st_mode) and not is_noisy(entry.name):
                        folders.append(path)
                    yield path, status
        except OSError:
            pass


def is_new(status: os.stat_result, since: int) -> bool:
    # Unlike the time of modification, no program can set this one back.
    return stat.S_ISREG(status.st_mode) and status.st_ctime_ns >= since
