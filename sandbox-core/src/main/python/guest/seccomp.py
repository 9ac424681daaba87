"""Refuses the system calls that a network namespace, or gVisor's trace, does not cover."""

from __future__ import annotations

import errno
import os

import linux
from lean import struct

# The audit architecture, and the number of socket().
MACHINES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
# It can make sockets without the call that is filtered here.
IO_URING_SETUP = 425
AF_VSOCK = 40
X32 = 0x40000000
LOAD, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06
NUMBER, ARCHITECTURE, FIRST_ARGUMENT = 0, 4, 16
ALLOW, FAIL = 0x7FFF0000, 0x50000

# Ranges of numbers, each with its end left out. First open_by_handle_at and fanotify_init, which
# gVisor lacks so far, and the numbers that Linux has kept free for the one architecture.
UNTRACED = {
    "x86_64": [(304, 305), (300, 301), (337, 424)],
    "aarch64": [(265, 266), (262, 263), (295, 424)],
}
# Then io_uring, openat2, and all that is newer than the calls whose effects have been checked.
UNTRACED_ANYWHERE = [(425, 428), (437, 438), (472, 0xFFFFFFFF)]


def install() -> None:
    """Refuses vsock, which reaches a virtual machine's host, and the ways round this filter."""
    architecture, socket = MACHINES[_machine()]
    program = [
        (LOAD, 0, 0, ARCHITECTURE),
        (IF_EQUAL, 0, 8, architecture),
        (LOAD, 0, 0, NUMBER),
        (IF_AT_LEAST, 6, 0, X32),
        (IF_EQUAL, 5, 0, IO_URING_SETUP),
        (IF_EQUAL, 0, 2, socket),
        (LOAD, 0, 0, FIRST_ARGUMENT),
        (IF_EQUAL, 1, 0, AF_VSOCK),
        (RETURN, 0, 0, ALLOW),
        (RETURN, 0, 0, FAIL | errno.EPERM),
        (RETURN, 0, 0, FAIL | errno.ENOSYS),
    ]
    _load(program)


def refuse_untraced() -> None:
    """Refuses what could open a file without gVisor's trace naming it, now or in a later release.

    The error is that of an older kernel, so programs fall back to calls that are traced. gVisor
    runs programs of one architecture only, so the number is enough.
    """
    program = [(LOAD, 0, 0, NUMBER)]
    for first, end in UNTRACED[_machine()] + UNTRACED_ANYWHERE:
        program += [
            (IF_AT_LEAST, 0, 2, first),
            (IF_AT_LEAST, 1, 0, end),
            (RETURN, 0, 0, FAIL | errno.ENOSYS),
        ]
    _load([*program, (RETURN, 0, 0, ALLOW)])


def _machine() -> str:
    if (machine := os.uname().machine) not in MACHINES:
        raise OSError(f"Cordon has no system call filter for {machine}")
    return machine


def _load(program: list[tuple[int, int, int, int]]) -> None:
    """Each step is an operation, how many to skip if true and if false, and a value."""
    linux.filter_calls(b"".join(struct.pack("HBBI", *step) for step in program))
