"""Prepares a fresh machine, and refuses one that is not as Cordon needs it."""

from __future__ import annotations

import os

import appearance
import groups
import layout
import rootfs
from child import NOBODY, WORKLOAD
from lean import socket
from messages import Message

RUNTIME = "/run/cordon"
# What a runtime adds to the image's variables is about the machine, and not the workload's concern.
NOT_INHERITED = b"HOME HOSTNAME LC_CTYPE LOGNAME MAIL OLDPWD PATH PWD SHELL SHLVL TERM USER _"
# E2B gives a template's variables to its build alone, so the build may save them here.
SAVED_VARIABLES = "/.cordon-environ"


def prepare(boot: Message) -> groups.Tree:
    os.umask(0o022)
    for fd in (0, 1, 2):
        # The workload could open these through /proc/1/fd if their mode let it.
        status = os.fstat(fd)
        is_socket = status.st_mode >> 12 == 0o14
        if status.st_uid == WORKLOAD or (status.st_mode & 0o077 and not is_socket):
            raise OSError(f"Descriptor {fd} of the channel is within the workload's reach")
    if boot.text("enclosure") == "READY":
        _require_no_network([name for _, name in socket.if_nameindex()])
        tree = groups.Tree("/sys/fs/cgroup/pids", "/sys/fs/cgroup/memory")
        if not os.path.isdir(tree.pids):
            raise OSError(f"The machine has no {tree.pids}, so commands could not be killed")
        appearance.shorten_command_line()
        if not boot.has("root"):
            # Before any fork, which could be left behind in the old root.
            rootfs.replace(rootfs.bind, WORKLOAD, layout.places())
            appearance.count_cpus(boot, is_gvisor=True)
            appearance.cover_cpus()
        return tree
    if boot.text("enclosure") == "MACHINE" and os.path.exists(SAVED_VARIABLES):
        _restore_variables()
    import enclosure
    import places

    tree = enclosure.enter(boot)
    # Tunnel drivers put a device into every new namespace. It stays down, and leads nowhere.
    _require_no_network([name for _, name in socket.if_nameindex() if enclosure.is_up(name)])
    rootfs.hand_over(WORKLOAD)
    # No sooner, since a pod's first process knows the one that waits outside by its command line.
    appearance.shorten_command_line()
    appearance.show_memory(boot.number("memory"))
    appearance.count_cpus(boot, is_gvisor=tree.owns_uid)
    appearance.cover_cpus()
    places.arrange(boot, rootfs.OWNED + rootfs.SHARED)
    enclosure.finish(is_linux=not tree.owns_uid)
    return tree


def complete(boot: Message) -> None:
    """Does what the spawner need not wait for, while that gets ready."""
    if boot.text("enclosure") == "READY":
        if not boot.has("root"):
            layout.arrange(WORKLOAD, NOBODY)
        state_memory(boot)


def state_memory(boot: Message) -> None:
    """gVisor does not enforce this, but some runtimes size their heaps by it."""
    groups.write("/sys/fs/cgroup/memory/memory.limit_in_bytes", boot.text("memory"))


def _restore_variables() -> None:
    *entries, rest = groups.read(SAVED_VARIABLES).split(b"\0")
    if rest or any(entry.find(b"=") < 1 for entry in entries):
        raise OSError(f"{SAVED_VARIABLES} must hold NAME=value entries, with a NUL after each")
    os.environb.update(entry.partition(b"=")[::2] for entry in entries)


def _require_no_network(interfaces: list[str]) -> None:
    if others := [name for name in interfaces if name != "lo"]:
        raise OSError(f"The machine has network interfaces: {others}")


def image_environment(boot: Message) -> dict[bytes, bytes]:
    """Returns the variables that every command has beneath the session's own."""
    return {
        name: value
        for name, value in os.environb.items()
        if name not in NOT_INHERITED.split()
        and not name.startswith(tuple(boot.all("hidden")))
        and not name.lower().endswith(b"_proxy")
    }


def bind(request: Message) -> None:
    """Writes the files that belong to one session, each in one step."""
    for name, content in zip(request.texts("name"), request.uncopied("content")):
        groups.save(f"{RUNTIME}/.draft", content)
        os.rename(f"{RUNTIME}/.draft", f"{RUNTIME}/{name}")
