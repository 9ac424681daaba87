"""Host cgroups, v1 or v2, for one sandbox each."""

from __future__ import annotations

import binascii
import os

PERIOD_MICROS = 100_000
PREFIX = "cordon-"


def read(path: str) -> str:
    with open(path) as file:
        return file.read()


def write(path: str, value: object) -> None:
    fd = os.open(path, os.O_WRONLY)
    try:
        os.write(fd, str(value).encode())
    finally:
        os.close(fd)


def _counter(path: str, name: str) -> int:
    return int(dict(line.split() for line in read(path).splitlines()).get(name, 0))


class Cgroup:
    """The folders of one sandbox's cgroup, by controller. Under v2 they are all the same."""

    def __init__(self, version: int, parents: dict[str, str], name: str) -> None:
        self._v1 = version == 1
        self._of = {key: f"{parent}/{PREFIX}{name}" for key, parent in parents.items()}
        self.folders = sorted(set(self._of.values()))

    def create(self, memory: int) -> None:
        for folder in self.folders:
            os.mkdir(folder)
        if self._v1:
            write(self._of["memory"] + "/memory.limit_in_bytes", memory)
            swap, most = self._of["memory"] + "/memory.memsw.limit_in_bytes", memory
        else:
            write(self._of["memory"] + "/memory.max", memory)
            swap, most = self._of["memory"] + "/memory.swap.max", 0
        if os.path.exists(swap):
            write(swap, most)

    def limit_cpu(self, cpus: float) -> None:
        quota = int(cpus * PERIOD_MICROS)
        if self._v1:
            write(self._of["cpu"] + "/cpu.cfs_period_us", PERIOD_MICROS)
            write(self._of["cpu"] + "/cpu.cfs_quota_us", quota)
        else:
            write(self._of["cpu"] + "/cpu.max", f"{quota} {PERIOD_MICROS}")

    def join(self) -> None:
        """Moves the calling process in. It must have one thread."""
        for folder in self.folders:
            write(folder + ("/tasks" if self._v1 else "/cgroup.procs"), 0)

    def processes(self) -> set[int]:
        return set(map(int, read(self._of["memory"] + "/cgroup.procs").split()))

    def cpu_seconds(self) -> float:
        if self._v1:
            return int(read(self._of["cpuacct"] + "/cpuacct.usage")) / 1e9
        return _counter(self._of["cpu"] + "/cpu.stat", "usage_usec") / 1e6

    def throttled_periods(self) -> int:
        return _counter(self._of["cpu"] + "/cpu.stat", "nr_throttled")

    def ran_out_of_memory(self) -> bool:
        """Says whether the kernel has killed a process in it for want of memory."""
        events = "/memory.oom_control" if self._v1 else "/memory.events"
        return _counter(self._of["memory"] + events, "oom_kill") > 0

    def reached_its_cap(self) -> bool:
        """Tells its own limit from that of a cgroup above it, which v1 cannot."""
        return self._v1 or _counter(self._of["memory"] + "/memory.events", "oom") > 0


def remove(folders: list[str]) -> bool:
    """Removes empty cgroups of ours, and says whether all are gone."""
    for folder in folders:
        if os.path.basename(folder).startswith(PREFIX):
            try:
                os.rmdir(folder)
            except OSError:
                pass
    return not any(map(os.path.exists, folders))


class Hierarchy:
    """Where this user may make cgroups."""

    def __init__(self, version: int, parents: dict[str, str]) -> None:
        self.version = version
        self._parents = parents

    def child(self, state_folder: str, name: str) -> Cgroup:
        """The name begins with a checksum, which ties the cgroup to its state folder."""
        owner = binascii.crc32(os.fsencode(state_folder))
        return Cgroup(self.version, self._parents, f"{owner:08x}-{name}")


def memberships() -> dict[str, str]:
    """Returns this process's cgroup by controller. That of v2 is under the empty name."""
    own = {}
    for line in read("/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        own.update(dict.fromkeys(controllers.split(","), path))
    return own


def mounts() -> list[tuple[str, list[str], str, str]]:
    """Lists each mount's kind, its options, its place, and the folder that it shows there."""
    lines = [line.split() for line in read("/proc/self/mountinfo").splitlines()]
    return [(fields[-3], fields[-1].split(","), fields[4], fields[3]) for fields in lines]


def under(mount: str, root: str, path: str) -> str:
    return os.path.normpath(os.path.join(mount, os.path.relpath(path, root)))


def version_1() -> Hierarchy | None:
    """Returns this process's own cgroups, if the host keeps memory and CPU under v1."""
    own = memberships()
    found = {
        controller: under(mount, root, own[controller])
        for kind, options, mount, root in mounts()
        if kind == "cgroup"
        for controller in {"memory", "cpu", "cpuacct"}.intersection(options, own)
    }
    return Hierarchy(1, found) if len(found) == 3 else None
