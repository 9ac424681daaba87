"""Finds the files that the workload has open for writing, through /proc."""

from __future__ import annotations

import os
import stat

from groups import read

# Where the workload is root, the /proc that has its processes by the supervisor's numbers.
outer_proc: int | None = None


class Writers:
    """What these processes, or with none the whole workload, have on one file system, by inode."""

    def __init__(self, device: int, pids: list[bytes], keep: bool = False) -> None:
        self._device = device
        self._keep = keep
        self.writing: set[int] = set()
        # Shared mappings, which may have been writable earlier.
        self.mapped: set[int] = set()
        # If asked to keep them, a descriptor for each open file, which outlasts its writer.
        self.kept: list[int] = []
        # Whether every process let itself be seen.
        self.complete = True
        here = os.open(".", os.O_PATH)
        os.chdir("/proc" if outer_proc is None else outer_proc)
        try:
            self._look_at_all(pids or [*filter(bytes.isdigit, os.listdir(b"."))])
        finally:
            os.chdir(here)
            os.close(here)

    def _look_at_all(self, pids: list[bytes]) -> None:
        for pid in pids:
            try:
                self._look(pid.decode())
            except (FileNotFoundError, ProcessLookupError):
                pass
            except OSError:
                self.complete = False

    def _look(self, folder: str) -> None:
        real, workload, _ = os.getresuid()
        # The process's name comes first, and gVisor lets it hold a line feed.
        status = read(folder + "/status").rpartition(b"\nState:\t")[2]
        ids = set(map(int, status.partition(b"\nUid:")[2].split()[:3]))
        # Root may have become any user, and Cordon's processes then have the highest ids.
        is_workloads = ids == {workload} if workload else max(ids) < real - 1
        if not is_workloads or status.startswith(b"Z"):
            return
        # The kernel shows descriptors only to the same real uid, which can then signal this.
        os.setresuid(workload, -1, -1)
        try:
            # gVisor gives fd the owner that the process had when it was first looked up, and a
            # command starts as the spawner's spare child. Its thread's folder is looked up afresh.
            self._add_open(f"{folder}/task/{folder}")
            self._add_mapped(folder)
        finally:
            os.setresuid(real, -1, -1)

    def _add_open(self, folder: str) -> None:
        for fd in os.listdir(folder + "/fd"):
            try:
                status = os.stat(path := f"{folder}/fd/{fd}")
                if status.st_dev != self._device or not stat.S_ISREG(status.st_mode):
                    continue
                flags = read(f"{folder}/fdinfo/{fd}").partition(b"flags:")[2].split()[0]
                if int(flags, 8) & os.O_ACCMODE != os.O_RDONLY:
                    if self._keep and status.st_ino not in self.writing:
                        self.kept.append(os.open(path, os.O_PATH))
                    self.writing.add(status.st_ino)
            except (FileNotFoundError, IndexError):
                pass

    def _add_mapped(self, folder: str) -> None:
        wanted = b"%02x:%02x" % (os.major(self._device), os.minor(self._device))
        for line in read(folder + "/maps").splitlines():
            # A line feed in a file's name makes a line that is no mapping.
            _, mode, _, device, inode = (*line.split(), b"", b"", b"", b"", b"")[:5]
            if device == wanted and mode.endswith(b"s") and inode.isdigit():
                (self.writing if b"w" in mode else self.mapped).add(int(inode))
