"""Makes the machine look as large as its limits, since runtimes size heaps and pools by it."""

from __future__ import annotations

import os

import libc
import linux
from groups import read, save
from libc import LIBC
from messages import Message

MEMORY, TIMES = "/proc/meminfo", "/proc/stat"
ONLINE, DESCRIBED = "/sys/devices/system/cpu/online", "/proc/cpuinfo"
REAL_TIMES = "/run/cordon/.real/stat"
OWN_NAME = "program_invocation_name"

# How many CPUs are shown, if that is fewer than the kernel has.
_cpus = 0


def shorten_command_line() -> None:
    """Keeps the bootstrap's source out of ps, for this process and its forks."""
    line = read("/proc/self/cmdline")
    if not hasattr(LIBC, OWN_NAME):
        return
    address, name = (kind.in_dll(LIBC, OWN_NAME).value for kind in (libc.Word, libc.Text))
    # A loader that was run by name comes before the program's own.
    area = (libc.Byte * len(line)).from_address(address - line.find(name + b"\0"))
    if area.raw == line:
        # With no NUL at the very end, the kernel stops at the first one.
        area.raw = b"cordon\0".ljust(len(line))


def count_cpus(boot: Message, is_gvisor: bool) -> None:
    global _cpus
    count = -(-boot.number("millicpus") // 1000)
    if count >= (os.cpu_count() or 1):
        return
    _cpus = count
    if is_gvisor:
        # There an affinity is only for show, while Linux would pin the workload.
        os.sched_setaffinity(0, range(count))
    _draft(ONLINE, b"0-%d\n" % (count - 1) if count > 1 else b"0\n")
    _draft(DESCRIBED, b"\n\n".join([*read(DESCRIBED).split(b"\n\n")[:count], b""]))
    os.mkdir(os.path.dirname(REAL_TIMES), 0o700)
    os.close(os.open(REAL_TIMES, os.O_CREAT))
    linux.mount(TIMES, REAL_TIMES, "", linux.BIND)
    _draft(TIMES, _times())


def cover_cpus() -> None:
    for path in filter(os.path.exists, (ONLINE, DESCRIBED, TIMES) if _cpus else ()):
        linux.mount(_copy_of(path), path, "", linux.BIND)


def update_times() -> None:
    if _cpus:
        _update(TIMES, _times())


def _times() -> bytes:
    shown = (b"cpu ", *(b"cpu%d " % number for number in range(_cpus)))
    lines = read(REAL_TIMES).splitlines(keepends=True)
    return b"".join(line for line in lines if line.startswith(shown) or line[:3] != b"cpu")


def show_memory(limit: int) -> None:
    """For an enclosure, whose kernel would tell of the whole machine."""
    _draft(MEMORY, _memory(limit, 0))
    linux.mount(_copy_of(MEMORY), MEMORY, "", linux.BIND)


def update_memory(limit: int, held: int) -> None:
    _update(MEMORY, _memory(limit, held))


def _memory(limit: int, held: int) -> bytes:
    free = max(0, limit - held)
    sizes = {"MemTotal": limit, "MemFree": free, "MemAvailable": free}
    unused = "Buffers Cached SwapCached Active Inactive SwapTotal SwapFree Shmem SReclaimable"
    sizes.update(dict.fromkeys(unused.split(), 0))
    return "".join(f"{name + ':':14}{size >> 10:11} kB\n" for name, size in sizes.items()).encode()


def _copy_of(path: str) -> str:
    return "/run/cordon/." + os.path.basename(path)


def _draft(path: str, content: bytes) -> None:
    save(_copy_of(path), content)


def _update(path: str, content: bytes) -> None:
    # In place, so that no reader finds it empty.
    with open(_copy_of(path), "r+b", buffering=0) as file:
        file.write(content)
        file.truncate(len(content))
