"""Follows which paths of a folder may have changed, so that a sync need not read the rest.

Each file has an inotify watch of its own, which fires whatever name it is written through. A write
through mmap raises no event and moves no timestamp. It is found because closing such a file does
raise one, and because writers.py says which are still open.
"""

from __future__ import annotations

import os
import select
import stat

from lean import struct
from libc import LIBC

MODIFY, ATTRIB, CLOSE_WRITE, MOVE, CREATE, DELETE = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200
IGNORED, DONT_FOLLOW, IS_FOLDER, ONESHOT = 0x8000, 0x2000000, 0x40000000, 0x80000000
OF_A_FOLDER = ATTRIB | CLOSE_WRITE | MOVE | CREATE | DELETE | DONT_FOLLOW
OF_A_FILE = MODIFY | ATTRIB | CLOSE_WRITE | ONESHOT | DONT_FOLLOW
# The folder itself, which stands for all that it holds.
EVERYTHING = b""
MOST_CHANGED = 50_000
# Events are taken in batches, so that a busy workload does not wake this process for each.
REST_SECONDS = 0.2


class Tracker:
    def __init__(self, root: bytes, of_a_folder: int = OF_A_FOLDER) -> None:
        self._of_a_folder = of_a_folder
        self._root = root
        self._fd: int = LIBC.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._folders: dict[int, bytes] = {}
        # A file's inode, and its names.
        self._files: dict[int, tuple[int, tuple[bytes, ...]]] = {}
        self._changed = {EVERYTHING}
        # The files that have been closed after writing, from when this is set.
        self.closed: set[bytes] | None = None
        # Likewise the folders whose own mode or times have changed, which are not noted.
        self.touched: set[bytes] | None = None

    def watch(self, name: bytes, status: os.stat_result) -> None:
        """Is called before a path is read. One that cannot be watched always counts as changed."""
        is_folder = stat.S_ISDIR(status.st_mode)
        mask = self._of_a_folder if is_folder else OF_A_FILE
        watch = LIBC.inotify_add_watch(self._fd, os.path.join(self._root, name), mask)
        if watch < 0:
            self.note(name)
        elif is_folder:
            self._folders[watch] = name
        else:
            known = self._files.get(watch, (0, ()))[1] if status.st_nlink > 1 else ()
            # With very many names for one file, it is cheaper to look at them each time.
            if len(known) > 100:
                self.note(name)
            else:
                self._files[watch] = status.st_ino, known if name in known else (*known, name)

    def filled(self) -> None:
        """Says that every path has been given to watch."""
        if len(self._changed) < MOST_CHANGED and self._folders:
            self._changed.discard(EVERYTHING)

    def note(self, name: bytes) -> None:
        self._changed.add(name if len(self._changed) < MOST_CHANGED else EVERYTHING)

    def note_inodes(self, inodes: set[int]) -> None:
        for inode, names in self._files.values() if inodes else ():
            if inode in inodes:
                for name in names:
                    self.note(name)

    def take(self) -> list[bytes]:
        """Returns what has changed since the last call, with no path that is below another."""
        self.catch_up()
        changed, self._changed = self._changed, set()
        return [name for name in changed if not _is_below(name, changed)]

    def follow_until_readable(self, fd: int) -> None:
        """Keeps the kernel's queue short, which gVisor lets grow without limit."""
        while self._fd >= 0 and fd not in select.select([fd, self._fd], [], [])[0]:
            self.catch_up()
            select.select([fd], [], [], REST_SECONDS)

    def catch_up(self) -> None:
        size = 1 << 18
        # A read that is not nearly full has emptied the queue, which may be filling again.
        while self._fd >= 0 and size > (1 << 18) - 512:
            try:
                events = os.read(self._fd, 1 << 18)
            except BlockingIOError:
                return
            at, size = 0, len(events)
            while at < size:
                watch, mask, _, length = struct.unpack_from("iIII", events, at)
                self._hear(watch, mask, events[at + 16 : at + 16 + length].rstrip(b"\0"))
                at += 16 + length

    def _hear(self, watch: int, mask: int, child: bytes) -> None:
        if watch < 0:
            # The queue overflowed.
            self.note(EVERYTHING)
        elif watch in self._files:
            for name in self._files.pop(watch)[1]:
                self.note(name)
        elif mask & IGNORED:
            self._folders.pop(watch, None)
        elif watch in self._folders:
            name = os.path.join(self._folders[watch], child) if child else self._folders[watch]
            if not (mask & ATTRIB and self._is_readable_folder(name)):
                self.note(name)
            elif self.touched is not None:
                self.touched.add(name)
            if mask & CLOSE_WRITE and self.closed is not None:
                self.closed.add(name)

    def _is_readable_folder(self, name: bytes) -> bool:
        """A new time or mode on such a folder is no reason to read all that is in it."""
        try:
            mode = os.lstat(os.path.join(self._root, name)).st_mode
        except OSError:
            return False
        return stat.S_ISDIR(mode) and mode & 0o500 == 0o500


def _is_below(name: bytes, others: set[bytes]) -> bool:
    while name:
        name = name.rpartition(b"/")[0]
        if name in others:
            return True
    return False
