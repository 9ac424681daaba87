"""The system calls that Python 3.9 has no function for."""

from __future__ import annotations

import ctypes
import os

NEW_MOUNTS, NEW_CGROUPS, NEW_NAME, NEW_IPC = 0x20000, 0x2000000, 0x4000000, 0x8000000
NEW_PIDS, NEW_NETWORK = 0x20000000, 0x40000000
READ_ONLY, NO_SETUID, NO_DEVICES, REMOUNT, BIND = 1, 2, 4, 32, 4096
ALL_PRIVATE = 1 << 18 | 1 << 14
DIE_WITH_PARENT, NO_NEW_PRIVILEGES = 1, 38

_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int, doing: str) -> None:
    if result:
        number = ctypes.get_errno()
        raise OSError(number, f"Cannot {doing}: {os.strerror(number)}")


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    paths = os.fsencode(source), os.fsencode(target)
    result = _libc.mount(*paths, kind.encode(), ctypes.c_ulong(flags), options.encode() or None)
    _check(result, f"mount {target}")


def unshare(kinds: int) -> None:
    _check(_libc.unshare(kinds), "make namespaces, which takes root with CAP_SYS_ADMIN")


def prctl(option: int, value: int) -> None:
    _check(_libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))), f"set prctl {option}")


def filter_calls(program: bytes) -> None:
    steps = ctypes.create_string_buffer(program)
    header = (ctypes.c_ulong * 2)(len(program) // 8, ctypes.addressof(steps))
    _check(_libc.prctl(22, ctypes.c_ulong(2), header), "install a seccomp filter")


def keep_capabilities(numbers: tuple[int, ...]) -> None:
    """Drops all others for good. It fails if the process lacks one of these."""
    mask = sum(1 << number for number in numbers)
    header = (ctypes.c_uint32 * 2)(0x20080522, 0)
    sets = (ctypes.c_uint32 * 6)(mask, mask, 0, 0, 0, 0)
    _check(_libc.capset(header, sets), "keep the capabilities that the supervisor needs")
