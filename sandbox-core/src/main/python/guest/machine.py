"""Prepares a fresh machine, and refuses one that is not as Cordon needs it."""

from __future__ import annotations

import ctypes
import os
import socket

import groups
from messages import Message
from spawner import WORKLOAD

RUNTIME = "/run/cordon"
MS_BIND = 4096
OWNED = ("/workspace", "/home/sandbox")
SHARED = ("/tmp", "/var/tmp", "/dev/shm")


def prepare(boot: Message) -> None:
    os.umask(0o022)
    interfaces = [name for _, name in socket.if_nameindex() if name != "lo"]
    if interfaces:
        raise OSError(f"The machine has network interfaces: {interfaces}")
    if not os.path.isdir(groups.ROOT):
        raise OSError(f"The machine has no {groups.ROOT}, so commands could not be killed")
    for fd in (0, 1, 2):
        # The workload could open these through /proc/1/fd if their mode let it.
        status = os.fstat(fd)
        if status.st_uid == WORKLOAD or status.st_mode & 0o077:
            raise OSError(f"Descriptor {fd} of the channel is within the workload's reach")
    _share_disk("/run/disk")
    # Not enforced here, but runtimes such as the JVM size their heaps by it.
    groups.write(groups.MEMORY_ROOT + "/memory.limit_in_bytes", boot.text("memory"))


def _share_disk(disk: str) -> None:
    """Puts every writable folder on one file system, so that one cap covers them together."""
    libc = ctypes.CDLL(None, use_errno=True)
    for index, target in enumerate(OWNED + SHARED):
        source = f"{disk}/{index}"
        os.mkdir(source)
        os.chmod(source, 0o755 if target in OWNED else 0o1777)
        if target in OWNED:
            os.chown(source, WORKLOAD, WORKLOAD)
        if libc.mount(source.encode(), target.encode(), None, MS_BIND, None):
            raise OSError(f"Cannot mount {target}: {os.strerror(ctypes.get_errno())}")


def bind(request: Message) -> None:
    """Writes the files that belong to one session, each in one step."""
    for name, content in zip(request.texts("name"), request.all("content")):
        with open(f"{RUNTIME}/.draft", "wb") as file:
            file.write(content)
        os.rename(f"{RUNTIME}/.draft", f"{RUNTIME}/{name}")
