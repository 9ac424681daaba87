"""Measures one sandbox's host processes through /proc, which needs no cgroup and no privilege."""

from __future__ import annotations

import os
import time

from cgroups import Cgroup, read

TICKS = os.sysconf("SC_CLK_TCK")
PAGE = os.sysconf("SC_PAGE_SIZE")


def _status(pid: int) -> list[str]:
    """Returns the fields of /proc/PID/stat from the state on."""
    with open(f"/proc/{pid}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].decode().split()


def lineage(pid: int) -> list[int]:
    """Lists a process and its ancestors, as far as they can be seen."""
    line = []
    try:
        while pid:
            parent = int(_status(pid)[1])
            line.append(pid)
            pid = parent
    except (OSError, IndexError):
        pass
    return line


def is_dead(pid: int) -> bool:
    try:
        return _status(pid)[0] in "ZX"
    except (FileNotFoundError, ProcessLookupError, IndexError):
        return True


class Process:
    def __init__(self, pid: int, status: list[str]) -> None:
        self.pid = pid
        self.state = status[0]
        self.threads = int(status[17])
        # Neither stopped nor dead.
        self.is_moving = self.state not in "TtZX"


class Census:
    """Every process's parent, roughly. Only newcomers are read, so that asking often is cheap."""

    def __init__(self) -> None:
        self._parents: dict[int, int] = {}
        self._children: dict[int, list[int]] = {}
        self._taken = 0.0

    def descendants(self, ancestor: int, oldest: float) -> list[int]:
        """Answers from a census that is at most so many seconds old."""
        if time.monotonic() - self._taken >= oldest:
            self._refresh()
        found = [ancestor]
        for pid in found:
            found += [child for child in self._children.get(pid, []) if child != ancestor]
        return found[1:]

    def _refresh(self) -> None:
        age = time.monotonic() - self._taken
        # After a pause, a number may belong to another process.
        known = self._parents if age < 1 else {}
        self._taken = time.monotonic()
        self._parents = {}
        self._children = {}
        alive = {int(name) for name in os.listdir("/proc") if name.isdigit()} | {0}
        for pid in alive - {0}:
            try:
                self._parents[pid] = known[pid] if known.get(pid) in alive else int(_status(pid)[1])
            except (OSError, IndexError):
                continue
            self._children.setdefault(self._parents[pid], []).append(pid)


class Meter:
    def __init__(self, census: Census | Cgroup, launcher: int) -> None:
        self._census = census
        self._launcher = launcher
        self.kernel = 0
        # The processes that last as long as a sound sandbox does, once its kernel is found.
        self.vital: set[int] = set()
        self._memory_file = ""
        self._ticks: dict[int, int] = {}
        self._spaces: list[int] = []
        self._tables = 0
        self._tables_at = 0.0

    def processes(self) -> list[int]:
        return [process.pid for process in self.survey(0.02)]

    def survey(self, oldest: float = 0) -> list[Process]:
        """Lists the sandbox's processes, each checked afresh, since they may be sent signals."""
        found = []
        self._spaces = []
        for pid, status in self._descendants(oldest):
            found.append(Process(pid, status))
            self._ticks[pid] = max(int(status[11]) + int(status[12]), self._ticks.get(pid, 0))
            if int(status[1]) == self.kernel:
                self._spaces.append(pid)
        return found

    def _descendants(self, oldest: float) -> list[tuple[int, list[str]]]:
        """Lists the launcher's descendants with their status, each after its parent."""
        if isinstance(self._census, Census):
            pids = set(self._census.descendants(self._launcher, oldest))
        else:
            # Unlike a census, this takes no longer on a host with thousands of processes.
            pids = self._census.processes()
        children: dict[int, list[tuple[int, list[str]]]] = {}
        for pid in pids:
            try:
                status = _status(pid)
                children.setdefault(int(status[1]), []).append((pid, status))
            except (OSError, IndexError):
                continue
        found = children.pop(self._launcher, [])
        for pid, _ in found:
            found += children.pop(pid, [])
        return found

    def find_kernel(self) -> bool:
        """Finds the process that is the sandbox's kernel, and the file that is its memory."""
        self.vital = {self._launcher}
        found = False
        for pid in self.processes():
            try:
                command = read(f"/proc/{pid}/cmdline")
                if command.startswith(("runsc-gofer\0", "cat\0")):
                    self.vital.add(pid)
                elif not found and command.startswith("runsc-sandbox"):
                    found = self._find_memory(pid)
            except (OSError, ValueError):
                continue
        return found

    def _find_memory(self, pid: int) -> bool:
        for fd in os.listdir(f"/proc/{pid}/fd"):
            path = f"/proc/{pid}/fd/{fd}"
            if os.readlink(path).startswith("/memfd:runsc-memory"):
                self.kernel, self._memory_file = pid, path
                self.vital.add(pid)
                return True
        return False

    def memory(self) -> tuple[int, int]:
        """Returns the bytes that the guest's processes hold, and those that its kernel holds."""
        _, resident, shared, *_ = map(int, read(f"/proc/{self.kernel}/statm").split())
        return os.stat(self._memory_file).st_blocks * 512, (
            resident - shared
        ) * PAGE + self._page_tables()

    def _page_tables(self) -> int:
        """Each guest address space is a child of the kernel, with page tables on the host."""
        if time.monotonic() - self._tables_at > 0.5:
            self._tables_at = time.monotonic()
            self._tables = 0
            for pid in self._spaces:
                try:
                    self._tables += int(read(f"/proc/{pid}/status").split("VmPTE:")[1].split()[0])
                except (OSError, IndexError, ValueError):
                    continue
        return self._tables * 1024

    def cpu_seconds(self) -> float:
        self.processes()
        return sum(self._ticks.values()) / TICKS
