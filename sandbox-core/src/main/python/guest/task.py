"""What the supervisor knows of one command."""

from __future__ import annotations

import os

from channel import Stream
from groups import Group
from rootfs import DISK


class Task:
    """A command, from its request until its last descendant is gone."""

    def __init__(self, stdout: Stream, stderr: Stream, resident: bool) -> None:
        self.id = stdout.id
        self.stdin: Stream | None = None
        self.stdout = stdout
        self.stderr = stderr
        # Known once a process has taken the request.
        self.group: Group | None = None
        self.pid = 0
        self.code: int | None = None
        self.reported = False
        self.doomed = False
        self.limits: set[str] = set()
        self.had_disk = has_disk()
        # An interpreter, and the processes that it had when its current call began.
        self.resident = resident
        self.elders: set[int] = set()

    def is_busy(self) -> bool:
        return not self.resident or (not self.is_alone() and len(self.members()) > 1)

    def is_alone(self) -> bool:
        """Says whether it is one thread, which is quicker than to list its members."""
        return self.group is not None and self.group.size() == 1

    def members(self) -> list[int]:
        return self.group.members() if self.group else []

    def started_since_mark(self) -> set[int]:
        """Leaves out the descendants of earlier calls' processes, such as a server's workers."""
        spared = self.elders - {self.pid}
        parents = {pid: _parent(pid) for pid in set(self.members()) - self.elders - {self.pid}}
        while heirs := [pid for pid, parent in parents.items() if parent in spared]:
            for pid in heirs:
                spared.add(pid)
                del parents[pid]
        return set(parents)


def _parent(pid: int) -> int:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return int(file.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return 0


def disk_room() -> int:
    disk = os.statvfs(DISK)
    return disk.f_bavail * disk.f_frsize


def disk_used() -> int:
    disk = os.statvfs(DISK)
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize


def has_disk() -> bool:
    disk = os.statvfs(DISK)
    # ext4 refuses a write while it still shows a few blocks, and gVisor counts no inodes.
    return disk.f_bavail > 4 and (disk.f_favail > 0 or disk.f_files == 0)
