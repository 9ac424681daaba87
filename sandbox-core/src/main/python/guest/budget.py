"""Holds the workload to its limits from the inside, on a machine that Cordon cannot watch.

The kernel's memory limit lies above the workload's, since the kernel picks a victim by what is
mapped, and so would kill a bystander for what another command keeps in a memory file. The
supervisor samples and kills first, and the kernel catches what is too quick for that.
"""

from __future__ import annotations

import errno
import os
import resource

import appearance
import linux
from groups import Tree, read, write
from messages import Message

TOP = "/sys/fs/cgroup"
WORK = "/sandbox-work"
CONTROLLERS = ("pids", "memory", "cpu", "cpuacct")
PERIOD_MICROS = 100_000


def _counters(path: str) -> dict[str, int]:
    return {key: int(value) for key, value in map(str.split, read(path).decode().splitlines())}


def _files_size() -> int:
    disk = os.statvfs("/workspace")
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize


class Budget(Tree):
    """What is common to kernels. The rest of this class is gVisor's, which a pod's limits cap."""

    def __init__(self, own: dict[str, str], boot: Message) -> None:
        super().__init__(*(own[controller] + WORK for controller in CONTROLLERS))
        self._own = own
        self._limit = boot.number("memory")
        self._files_in_memory = boot.text("enclosure") == "CONTAINER"
        self._peak = 0
        for folder in self.folders:
            os.mkdir(folder, 0o755)
        most = boot.number("hardMemory")
        self._confine(
            most + (boot.number("disk") if self._files_in_memory else 0),
            boot.number("millicpus") * PERIOD_MICROS // 1000,
            boot.number("processes"),
        )

    def _confine(self, memory: int, quota: int, processes: int) -> None:
        # Runtimes such as the JVM size their heaps by this.
        write(self._own["memory"] + "/memory.limit_in_bytes", self._limit)

    def is_over_memory(self) -> bool:
        held = self._held()
        appearance.update_memory(self._limit, held)
        self._peak = max(self._peak, held)
        return held > self._limit

    def _held(self) -> int:
        return self.memory_of(self.memory) - (_files_size() if self._files_in_memory else 0)

    def usage(self) -> dict[str, int]:
        own = resource.getrusage(resource.RUSAGE_SELF)
        return {
            "cpu": int((own.ru_utime + own.ru_stime) * 1000) + self._cpu_millis(),
            "peak": self._peak + own.ru_maxrss * 1024,
            "throttled": self._throttled_periods() * PERIOD_MICROS // 1000,
        }

    def measure(self) -> dict[str, int]:
        return {"cpu": self.usage()["cpu"], "memory": max(0, self._held())}

    def _cpu_millis(self) -> int:
        return int(read(self._own["cpuacct"] + WORK + "/cpuacct.usage")) // 1_000_000

    def _throttled_periods(self) -> int:
        return 0


class Version1(Budget):
    owns_uid = False
    _ANONYMOUS, _SHARED, _EVENTS = "total_rss", "total_shmem", "memory.oom_control"

    def _confine(self, memory: int, quota: int, processes: int) -> None:
        write(self.pids + "/pids.max", processes)
        write(self.memory + "/memory.use_hierarchy", 1)
        write(self.memory + "/memory.limit_in_bytes", memory)
        if os.path.exists(swap := self.memory + "/memory.memsw.limit_in_bytes"):
            write(swap, memory)
        write(self._own["cpu"] + WORK + "/cpu.cfs_period_us", PERIOD_MICROS)
        write(self._own["cpu"] + WORK + "/cpu.cfs_quota_us", quota)

    def memory_of(self, folder: str) -> int:
        counts = _counters(folder + "/memory.stat")
        shared = counts[self._SHARED]
        if self._files_in_memory:
            # Files count as shared memory, of whichever process in the container wrote them.
            everyones = _counters(self._own["memory"] + "/memory.stat")[self._SHARED]
            shared = max(0, min(shared, everyones - _files_size()))
        return counts[self._ANONYMOUS] + shared

    def _held(self) -> int:
        return self.memory_of(self.memory)

    def was_starved(self, folder: str) -> bool:
        return _counters(f"{folder}/{self._EVENTS}").get("oom_kill", 0) > 0

    def _throttled_periods(self) -> int:
        # A container has the same quota, and may run out of it first.
        folders = (self._own["cpu"] + WORK, self._own["cpu"])
        return max(_counters(folder + "/cpu.stat").get("nr_throttled", 0) for folder in folders)


class Version2(Version1):
    _ANONYMOUS, _SHARED, _EVENTS = "anon", "shmem", "memory.events"

    def _confine(self, memory: int, quota: int, processes: int) -> None:
        write(self.pids + "/pids.max", processes)
        write(self.memory + "/memory.max", memory)
        if os.path.exists(swap := self.memory + "/memory.swap.max"):
            write(swap, 0)
        write(self.pids + "/cpu.max", f"{quota} {PERIOD_MICROS}")
        write(self.pids + "/cgroup.subtree_control", "+pids +memory")

    def _cpu_millis(self) -> int:
        return _counters(self.pids + "/cpu.stat")["usage_usec"] // 1000


def mount(root: str, in_container: bool) -> dict[str, str]:
    """Mounts the cgroups below a new root. Returns the workload's parent for each controller."""
    names = _memberships()
    unified = "" in names and "pids" not in names
    # A machine's own v2 cgroup may be shared with others, and so could not take controllers.
    if in_container or not unified:
        try:
            linux.unshare(linux.NEW_CGROUPS)
        except OSError as error:
            # gVisor has no such namespace, and nothing above the sandbox to hide.
            if error.errno != errno.EINVAL:
                raise
    if unified:
        linux.mount("cgroup2", root + TOP, "cgroup2", 0, _unified_options())
        _delegate(root + TOP)
        return dict.fromkeys(CONTROLLERS, TOP)
    own = {}
    for controller in CONTROLLERS:
        hierarchy = names.get(controller, (controller, ""))[0]
        if not os.path.isdir(folder := f"{root}{TOP}/{hierarchy}"):
            os.mkdir(folder)
            linux.mount("cgroup", folder, "cgroup", 0, hierarchy)
        own[controller] = f"{TOP}/{hierarchy}{_memberships()[controller][1].rstrip('/')}"
    return own


def _unified_options() -> str:
    """A mount without these would turn them off for the whole machine."""
    mounts = [line.split() for line in read("/proc/self/mountinfo").decode("latin-1").splitlines()]
    options = next((fields[-1] for fields in mounts if fields[-3] == "cgroup2"), "")
    return ",".join(name for name in options.split(",") if name.startswith(("nsd", "memory_")))


def _memberships() -> dict[str, tuple[str, str]]:
    """Returns each controller's hierarchy, and this process's path in it."""
    found = {}
    for line in read("/proc/self/cgroup").decode().splitlines():
        _, hierarchy, path = line.split(":", 2)
        found.update(dict.fromkeys(hierarchy.split(","), (hierarchy, path)))
    return found


def _delegate(top: str) -> None:
    """Hands the controllers down, which a v2 cgroup can only do once it holds no process."""
    for attempts_left in reversed(range(20)):
        try:
            write(top + "/cgroup.subtree_control", "+pids +memory +cpu")
            return
        except OSError as error:
            if error.errno not in (errno.EBUSY, errno.EOPNOTSUPP) or not attempts_left:
                raise OSError(f"Cannot use cgroups for pids, memory and CPU: {error}") from None
        os.makedirs(top + "/sandbox-rest", exist_ok=True)
        for pid in map(int, read(top + "/cgroup.procs").split()):
            try:
                write(top + "/sandbox-rest/cgroup.procs", pid)
            except ProcessLookupError:
                pass


def impose(own: dict[str, str], boot: Message) -> Tree:
    if os.path.exists(own["pids"] + "/cgroup.controllers"):
        return Version2(own, boot)
    is_linux = os.path.exists(own["memory"] + "/memory.oom_control")
    return (Version1 if is_linux else Budget)(own, boot)
