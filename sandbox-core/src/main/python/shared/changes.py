"""Finds the files that have changed since some moment, within a bounded effort."""

from __future__ import annotations

import os
import stat
from _collections_abc import Iterator

MOST_LOOKED_AT = 20_000
# Tools fill these with files that nobody asked to hear about.
NOISY = (b"node_modules", b"__pycache__", b"site-packages")


def since(top: bytes, nanoseconds: int) -> Iterator[tuple[bytes, os.stat_result]]:
    """Yields regular files by their paths below the top, the shallowest first."""
    folders = [b""]
    looked_at = 0
    for folder in folders:
        try:
            with os.scandir(os.path.join(top, folder)) as entries:
                for entry in entries:
                    looked_at += 1
                    if looked_at > MOST_LOOKED_AT:
                        return
                    path = os.path.join(folder, entry.name)
                    try:
                        status = entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    if stat.S_ISDIR(status.st_mode):
                        if not entry.name.startswith(b".") and entry.name not in NOISY:
                            folders.append(path)
                    # Unlike the time of modification, no program can set this one back.
                    elif stat.S_ISREG(status.st_mode) and status.st_ctime_ns >= nanoseconds:
                        yield path, status
        except OSError:
            pass
