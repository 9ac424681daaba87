"""One guest cgroup for each command. Unlike a process group, no descendant can leave it."""

from __future__ import annotations

import os

KILL = 9


def write(path: str, value: object) -> None:
    fd = os.open(path, os.O_WRONLY)
    try:
        os.write(fd, str(value).encode())
    finally:
        os.close(fd)


def read(path: str) -> bytes:
    # Python's own files take twice as many system calls.
    fd = os.open(path, os.O_RDONLY)
    try:
        return b"".join(iter(lambda: os.read(fd, 16384), b""))
    finally:
        os.close(fd)


def save(path: str, content: bytes | memoryview) -> None:
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    try:
        while content:
            content = content[os.write(fd, content) :]
    finally:
        os.close(fd)


class Tree:
    """The cgroups of a gVisor kernel, which keeps count in them and enforces next to nothing."""

    # Whether a limit on the workload's uid counts this sandbox's processes and no others.
    owns_uid = True

    def __init__(self, pids: str, memory: str, *others: str) -> None:
        self.pids = pids
        self.memory = memory
        self.folders = list(dict.fromkeys((pids, memory, *others)))

    def memory_of(self, folder: str) -> int:
        """Counts what a group made the kernel allocate, which covers memory files too."""
        return int(read(folder + "/memory.usage_in_bytes"))

    def was_starved(self, folder: str) -> bool:
        """Says whether the kernel has killed a process of the group for memory."""
        return False

    def is_over_memory(self) -> bool:
        """Says so where nothing outside the machine is watching."""
        return False

    def usage(self) -> dict[str, int]:
        """Returns the totals that nothing outside the machine can tell the JVM."""
        return {}

    def measure(self) -> dict[str, int]:
        """Returns the present figures of that kind."""
        return {}


class Group:
    def __init__(self, tree: Tree, number: int) -> None:
        self._tree = tree
        self._folders = [f"{folder}/task-{number}" for folder in tree.folders]
        self._pids = f"{tree.pids}/task-{number}"
        self._memory = f"{tree.memory}/task-{number}"
        self._count: int | None = None

    def create(self) -> list[int]:
        """Returns descriptors to which a process writes its id in order to join."""
        for folder in self._folders:
            os.mkdir(folder, 0o755)
        return [os.open(folder + "/cgroup.procs", os.O_WRONLY) for folder in self._folders]

    def admit_thread(self, thread: int) -> None:
        """Creates the group with one thread in it, which only cgroups v1 can."""
        for folder in self._folders:
            os.mkdir(folder, 0o755)
            write(folder + "/tasks", thread)

    def cap(self, processes: int) -> None:
        write(self._pids + "/pids.max", processes)

    def size(self) -> int:
        """Counts processes and threads."""
        # Kept open, since gVisor traces each open. The kernel counts afresh for each read.
        if self._count is None:
            self._count = os.open(self._pids + "/pids.current", os.O_RDONLY)
        return int(os.pread(self._count, 32, 0))

    def memory(self) -> int:
        try:
            return self._tree.memory_of(self._memory)
        except FileNotFoundError:
            return 0

    def was_starved(self) -> bool:
        try:
            return self._tree.was_starved(self._memory)
        except FileNotFoundError:
            return False

    def kill(self) -> None:
        # gVisor checks this at only some forks, so the caller repeats until the group is empty.
        self.cap(0)
        for pid in self.members():
            try:
                os.kill(pid, KILL)
            except ProcessLookupError:
                pass

    def remove(self) -> bool:
        """Removes the group if it is empty, and says whether it was."""
        if self.size():
            return False
        if self._count is not None:
            os.close(self._count)
            self._count = None
        # The one that is counted in goes last.
        for folder in reversed(self._folders):
            try:
                os.rmdir(folder)
            except FileNotFoundError:
                pass
            except OSError:
                return False
        return True

    def members(self) -> list[int]:
        return [pid for pid in map(int, read(self._pids + "/cgroup.procs").split()) if pid > 1]
