"""The namespaces, root, user and limits in which QEMU runs. The numbers are those of x86-64."""

from __future__ import annotations

import ctypes
import errno
import os
import resource
import struct
from typing import TypedDict
from urllib.parse import unquote_to_bytes

NEW_USERS = 0x10000000
# Mounts, cgroups, the host name, IPC, PIDs and the network.
OTHER_NAMESPACES = 0x20000 | 0x2000000 | 0x4000000 | 0x8000000 | 0x20000000 | 0x40000000
# Read-only, with no setuid programs and no devices. mount and mount_setattr have the same bits.
SEALED = 1 | 2 | 4
NO_PROGRAMS, BIND, RECURSIVE, PRIVATE, DETACH = 8, 1 << 12, 1 << 14, 1 << 18, 2
PIVOT_ROOT, MOUNT_SETATTR, AT_RECURSIVE = 155, 442, 0x8000
DIE_WITH_PARENT, SECCOMP, NO_NEW_PRIVILEGES = 1, 22, 38
KEYCTL, GET_KEYRING_ID, JOIN_SESSION_KEYRING, SESSION_KEYRING = 250, 0, 1, -3
# The start of a range that neither distributions nor systemd give out.
FIRST_UID = 0x70000000
NOBODY = 65534
LIBC = ctypes.CDLL(None, use_errno=True)


class Order(TypedDict):
    """What QemuMachine.java asks for. The host's paths have percent escapes, as in a URL."""

    command: list[str]
    memory: int
    cpus: float
    disk: int
    draft: str
    devices: list[str]
    binds: list[tuple[str, str]]
    start: str


def _call(doing: str, function: str, *arguments: object) -> None:
    words = [ctypes.c_ulong(value) if isinstance(value, int) else value for value in arguments]
    if getattr(LIBC, function)(*words):
        raise OSError(f"Cannot {doing}: {os.strerror(ctypes.get_errno())}")


def _mount(source: bytes, target: bytes, kind: bytes, flags: int, options: bytes = b"") -> None:
    _call(f"mount {os.fsdecode(target)}", "mount", source, target, kind, flags, options)


def _write(path: bytes, content: bytes) -> None:
    with open(path, "wb") as file:
        file.write(content)


def devices_of(order: Order) -> list[bytes]:
    return [unquote_to_bytes(path) for path in order["devices"]]


def choose_user() -> int | None:
    """Gives root's machine a user of its own, unless a container has too few."""
    if os.geteuid():
        return None
    own = FIRST_UID + os.getpid()
    with open("/proc/self/uid_map") as ranges:
        known = any(int(a) <= own < int(a) + int(count) for a, _, count in map(str.split, ranges))
    return own if known else NOBODY


def build(order: Order) -> None:
    """Enters new namespaces, and lays the new root out as the working directory."""
    # When the host runs out of memory, this goes before the application does.
    _write(b"/proc/self/oom_score_adj", b"1000")
    uid, gid = os.geteuid(), os.getegid()
    _call("make namespaces", "unshare", OTHER_NAMESPACES | (NEW_USERS if uid else 0))
    if uid:
        _write(b"/proc/self/setgroups", b"deny")
        _write(b"/proc/self/uid_map", b"0 %d 1" % uid)
        _write(b"/proc/self/gid_map", b"0 %d 1" % gid)
    os.umask(0o022)
    _mount(b"", b"/", b"", PRIVATE | RECURSIVE)
    draft = unquote_to_bytes(order["draft"])
    _mount(b"tmpfs", draft, b"tmpfs", 0, b"mode=755")
    os.chdir(draft)
    for name in (b"bin", b"lib", b"lib64"):
        if os.path.islink(b"/" + name):
            os.symlink(os.readlink(b"/" + name), name)
        elif os.path.isdir(b"/" + name):
            _bind(b"/" + name, name)
    for escaped, place in order["binds"]:
        _bind(unquote_to_bytes(escaped), b"." + place.encode())
    _write(b"share/start", order["start"].encode())
    os.mkdir("proc")
    os.mkdir("dev")
    devices = {path: b"dev/" + os.path.basename(path) for path in devices_of(order)}
    for target in devices.values():
        _write(target, b"")
    # The host's kernel refuses a write, whatever the guest or QEMU asks for.
    sealed = struct.pack("4Q", SEALED, 0, 0, 0)
    here = os.getcwdb()
    doing = "make the root read-only, which takes Linux 5.12"
    _call(doing, "syscall", MOUNT_SETATTR, 0, here, AT_RECURSIVE, sealed, len(sealed))
    for source, target in devices.items():
        _mount(source, target, b"", BIND)


def _bind(source: bytes, target: bytes) -> None:
    if not os.path.lexists(target):
        os.makedirs(target if os.path.isdir(source) else os.path.dirname(target), exist_ok=True)
        if not os.path.isdir(source):
            _write(target, b"")
    _mount(source, target, b"", BIND | RECURSIVE)


def enter() -> None:
    """Is for the first process of the PID namespace. It changes its parent's root too."""
    # QEMU reads extended attributes through /proc/self/fd.
    _mount(b"proc", b"proc", b"proc", SEALED | NO_PROGRAMS, b"subset=pid")
    _call("change the root", "syscall", PIVOT_ROOT, b".", b".")
    _call("let go of the host's root", "umount2", b".", DETACH)
    os.chdir("/")


def _leave_session_keyring() -> None:
    """Whoever inherits that keyring can use its keys, whatever their user or namespaces."""
    if LIBC.syscall(KEYCTL, JOIN_SESSION_KEYRING, None) >= 0:
        return
    why = ctypes.get_errno()
    # A kernel without keyrings, or a container's filter, refuses even the most harmless request.
    if (
        why not in (errno.ENOSYS, errno.EPERM)
        or LIBC.syscall(KEYCTL, GET_KEYRING_ID, SESSION_KEYRING, 0) >= 0
        or ctypes.get_errno() != why
    ):
        raise OSError(f"Cannot join a new session keyring: {os.strerror(why)}")


def give_up_privileges(user: int | None, devices: list[bytes]) -> None:
    if user is not None:
        os.setgroups(
            sorted({os.stat(b"/dev/" + os.path.basename(d)).st_gid for d in devices} - {0})
        )
        os.setresgid(user, user, user)
        os.setresuid(user, user, user)
    # No sooner, so that the new keyring is the new user's.
    _leave_session_keyring()
    _call("drop capabilities", "capset", struct.pack("2I", 0x20080522, 0), bytes(24))
    _call("forbid new privileges", "prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)


def die_with_parent() -> None:
    """The kernel goes by the parent's thread, so the parent must have only one."""
    _call("ask to die with the launcher", "prctl", DIE_WITH_PARENT, 9, 0, 0, 0)


def limit(memory: int, disk: int) -> None:
    for kind, most in {
        resource.RLIMIT_DATA: memory,
        resource.RLIMIT_FSIZE: disk,
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NOFILE: 4096,
        # Each thread's stack counts as data, and QEMU has up to 64 for files.
        resource.RLIMIT_STACK: 2 << 20,
    }.items():
        hard = resource.getrlimit(kind)[1]
        most = most if hard == resource.RLIM_INFINITY else min(most, hard)
        resource.setrlimit(kind, (most, most))


def allow_only(calls: tuple[int, ...]) -> None:
    load, if_equal, finish = 0x20, 0x15, 0x06
    refuse, allow = (finish, 0, 0, 0x50000 | errno.EPERM), (finish, 0, 0, 0x7FFF0000)
    program = [(load, 0, 0, 4), (if_equal, 1, 0, 0xC000003E), refuse, (load, 0, 0, 0)]
    for number in calls:
        program += [(if_equal, 0, 1, number), allow]
    program.append(refuse)
    steps = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(steps))
    _call("install a seccomp filter", "prctl", SECCOMP, 2, header, 0, 0)
