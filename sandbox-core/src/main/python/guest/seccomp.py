"""Shuts the ways out of a Linux machine that a network namespace does not cover."""

from __future__ import annotations

import errno
import os
import struct

import linux

# The audit architecture, and the number of socket().
MACHINES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
# It can make sockets without the call that is filtered here.
IO_URING_SETUP = 425
AF_VSOCK = 40
X32 = 0x40000000
LOAD, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06
NUMBER, ARCHITECTURE, FIRST_ARGUMENT = 0, 4, 16
ALLOW, FAIL = 0x7FFF0000, 0x50000


def install() -> None:
    """Refuses vsock, which reaches a virtual machine's host, and the ways round this filter."""
    if os.uname().machine not in MACHINES:
        raise OSError(f"Cordon has no system call filter for {os.uname().machine}")
    architecture, socket = MACHINES[os.uname().machine]
    # Each is an operation, how many to skip if true and if false, and a value.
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
    linux.filter_calls(b"".join(struct.pack("HBBI", *step) for step in program))
