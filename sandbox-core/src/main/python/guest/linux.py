"""The system calls that Python 3.9 has no function for."""

from __future__ import annotations

import fcntl
import os

import libc
from lean import signal, struct
from libc import LIBC

NEW_MOUNTS, NEW_CGROUPS, NEW_NAME, NEW_IPC = 0x20000, 0x2000000, 0x4000000, 0x8000000
NEW_USERS, NEW_PIDS, NEW_NETWORK = 0x10000000, 0x20000000, 0x40000000
READ_ONLY, NO_SETUID, NO_DEVICES, REMOUNT, BIND = 1, 2, 4, 32, 4096
SEALED = READ_ONLY | NO_SETUID | NO_DEVICES
RECURSIVE, DETACH = 1 << 14, 2
ALL_PRIVATE = 1 << 18 | RECURSIVE
DIE_WITH_PARENT, DUMPABLE, NO_NEW_PRIVILEGES = 1, 4, 38
CORE_SIZE, PROCESSES = 4, 6
FIONREAD = 0x541B
SYS_ADMIN = 21
# The numbers of setresuid and setresgid.
_SET_IDS = {"x86_64": (117, 119), "aarch64": (147, 149)}.get(os.uname().machine, (-1, -1))
_CAPABILITIES_HEADER = struct.pack("2I", 0x20080522, 0)


def _call(doing: str, function: str, *arguments: object) -> None:
    words = [libc.Word(value) if isinstance(value, int) else value for value in arguments]
    if getattr(LIBC, function)(*words):
        number = libc.errno()
        raise OSError(number, f"Cannot {doing}: {os.strerror(number)}")


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    paths = os.fsencode(source), os.fsencode(target)
    _call(f"mount {target}", "mount", *paths, kind.encode(), flags, options.encode() or None)


def mount_points() -> set[str]:
    with open("/proc/self/mountinfo", "rb") as mounts:
        escaped = [line.split()[4] for line in mounts]
    return {os.fsdecode(path.decode("unicode_escape").encode("latin-1")) for path in escaped}


def seal(target: str) -> None:
    mount("", target, "", REMOUNT | BIND | SEALED)


def unmount(target: str) -> None:
    _call(f"unmount {target}", "umount2", os.fsencode(target), DETACH)


def pivot_root(new: str, place_for_old: str) -> None:
    _call("change the root", "pivot_root", os.fsencode(new), os.fsencode(place_for_old))


def enter_mounts(namespace: int) -> None:
    _call("enter a mount namespace", "setns", namespace, NEW_MOUNTS)


def unshare(kinds: int) -> None:
    _call("make namespaces, which takes root with CAP_SYS_ADMIN", "unshare", kinds)


def prctl(option: int, value: int) -> None:
    _call(f"set prctl {option}", "prctl", option, value, 0, 0, 0)


def limit(resource: int, most: int) -> None:
    _call(f"set resource limit {resource}", "setrlimit", resource, struct.pack("2Q", most, most))


def set_real_uid_of_thread(uid: int) -> None:
    _call("change a thread's uid", "syscall", _SET_IDS[0], uid, 0, 0)


def set_real_gid_of_thread(gid: int) -> None:
    _call("change a thread's gid", "syscall", _SET_IDS[1], gid, 0, 0)


def signal_descriptor(number: int) -> int:
    """Returns where a signal can be read, which this thread and its new ones now block."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [number])
    fd: int = LIBC.signalfd(-1, (1 << number - 1).to_bytes(128, "little"), os.O_CLOEXEC)
    if fd < 0:
        raise OSError(libc.errno(), "Cannot open a signalfd")
    return fd


def unread(fd: int) -> int:
    return int(struct.unpack("i", fcntl.ioctl(fd, FIONREAD, bytes(4)))[0])


def close_all_but(*kept: int) -> None:
    for fd in map(int, os.listdir("/proc/self/fd")):
        if fd not in kept:
            os.closerange(fd, fd + 1)


def return_free_memory() -> None:
    # Only glibc has this. musl returns free memory by itself.
    if trim := getattr(LIBC, "malloc_trim", None):
        trim(0)


def filter_calls(program: bytes) -> None:
    steps = libc.memory(program)
    header = struct.pack("HP", len(program) // 8, libc.address_of(steps))
    _call("install a seccomp filter", "prctl", 22, 2, header)


def keep_capabilities(numbers: tuple[int, ...]) -> None:
    """Drops all others for good. It fails if the process lacks one of these."""
    mask = sum(1 << number for number in numbers)
    set_capabilities(mask, mask)


def set_capabilities(effective: int, permitted: int) -> None:
    sets = struct.pack("6I", effective, permitted, 0, 0, 0, 0)
    _call("keep the capabilities that the supervisor needs", "capset", _CAPABILITIES_HEADER, sets)


def capabilities() -> int:
    """Returns those of the first 32 that are permitted."""
    sets = libc.memory(bytes(24))
    _call("read the capabilities", "capget", _CAPABILITIES_HEADER, sets)
    return int(struct.unpack("6I", sets.raw)[1])
