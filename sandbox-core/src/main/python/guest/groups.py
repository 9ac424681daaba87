"""One guest cgroup for each command. Unlike a process group, no descendant can leave it."""

from __future__ import annotations

import os
import signal

ROOT = "/sys/fs/cgroup/pids"
MEMORY_ROOT = "/sys/fs/cgroup/memory"


def write(path: str, text: str) -> None:
    fd = os.open(path, os.O_WRONLY)
    try:
        os.write(fd, text.encode())
    finally:
        os.close(fd)


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


class Group:
    def __init__(self, task: int) -> None:
        self._path = f"{ROOT}/task-{task}"
        self._memory_path = f"{MEMORY_ROOT}/task-{task}"

    def create(self) -> None:
        os.mkdir(self._path, 0o755)
        os.mkdir(self._memory_path, 0o755)

    def join(self) -> None:
        for path in (self._path, self._memory_path):
            write(path + "/cgroup.procs", str(os.getpid()))

    def size(self) -> int:
        """Counts processes and threads."""
        return int(_read(self._path + "/pids.current"))

    def memory(self) -> int:
        """Counts what the command made the kernel allocate, which covers memory files too."""
        try:
            return int(_read(self._memory_path + "/memory.usage_in_bytes"))
        except FileNotFoundError:
            return 0

    def kill(self) -> None:
        # gVisor checks this at only some forks, so the caller repeats until the group is empty.
        write(self._path + "/pids.max", "0")
        for pid in self.members():
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass

    def remove(self) -> bool:
        """Removes the group if it is empty, and says whether it was."""
        if self.size():
            return False
        try:
            if os.path.isdir(self._memory_path):
                os.rmdir(self._memory_path)
            os.rmdir(self._path)
        except OSError:
            return False
        return True

    def members(self) -> list[int]:
        return [pid for pid in map(int, _read(self._path + "/cgroup.procs").split()) if pid > 1]
