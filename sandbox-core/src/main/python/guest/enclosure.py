"""Turns a pod or a hosted machine into what gVisor gives ready-made.

The process that was started stays outside and only waits. Its child becomes the supervisor: the
first process of new PID, network, mount and IPC namespaces, under a root that it cannot write.
"""

from __future__ import annotations

import fcntl
import os
import signal
import socket
import struct

import budget
import disk
import linux
import seccomp
import view
from groups import Tree, read, write
from messages import Message

# Mounted over in the new namespace only. Every Linux machine has it, even with a read-only root.
DISK = "/dev/shm"
ROOT = DISK + "/root"
GET_FLAGS, SET_FLAGS, UP = 0x8913, 0x8914, 1
# CHOWN, KILL, SETGID, SETUID, NET_BIND_SERVICE and NET_ADMIN
CAPABILITIES = (0, 5, 6, 7, 10, 12)
# These tell of the whole kernel, and container runtimes hide them too.
MASKED = ("kcore", "keys", "timer_list", "sched_debug", "latency_stats")


def enter(boot: Message) -> Tree:
    """Returns in the child, which has yet to hand over its folders, place mounts and finish()."""
    in_container = boot.text("enclosure") == "CONTAINER"
    if in_container and not _has_sys_admin():
        _enter_user_namespace()
    linux.unshare(linux.NEW_MOUNTS | linux.NEW_NETWORK | linux.NEW_IPC | linux.NEW_NAME)
    linux.mount("", "/", "", linux.ALL_PRIVATE)
    socket.sethostname("sandbox")
    _raise_loopback()
    image = view.View(ROOT, has_services=boot.text("enclosure") == "MACHINE")
    if boot.text("enclosure") == "DEDICATED_MACHINE":
        disk.provided(DISK)
    else:
        (disk.in_memory if in_container else disk.in_a_file)(DISK, boot.number("disk"))
    os.mkdir(ROOT)
    linux.mount(ROOT, ROOT, "", linux.BIND)
    image.lay_out()
    linux.mount(DISK, ROOT + "/run/disk", "", linux.BIND)
    cgroups = budget.mount(ROOT, in_container)
    linux.unshare(linux.NEW_PIDS)
    if child := os.fork():
        _wait_outside(child)
    os.setsid()
    # The first process gets only the signals that it has a handler for.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    linux.mount("proc", ROOT + "/proc", "proc", linux.NO_SETUID | linux.NO_DEVICES)
    # Linux refuses user namespaces under a chroot, which keeps much of a shared kernel shut.
    os.chroot(ROOT)
    os.chdir("/")
    for name in MASKED:
        if os.path.exists("/proc/" + name):
            linux.mount("/dev/null", "/proc/" + name, "", linux.BIND)
    return budget.impose(cgroups, boot)


def finish(is_linux: bool) -> None:
    """Gives up all that only the building needed. From here on sudo is a program like any other."""
    # No sooner, since acting as another user clears it.
    linux.prctl(linux.DIE_WITH_PARENT, signal.SIGKILL)
    linux.prctl(linux.NO_NEW_PRIVILEGES, 1)
    if is_linux:
        seccomp.install()
    linux.keep_capabilities(CAPABILITIES)


def is_up(interface: str) -> bool:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as any_socket:
        reply = fcntl.ioctl(any_socket, GET_FLAGS, struct.pack("16sH22x", interface.encode(), 0))
    return bool(struct.unpack("16xH22x", reply)[0] & UP)


def _has_sys_admin() -> bool:
    return bool(int(read("/proc/self/status").split(b"CapEff:")[1].split()[0], 16) >> 21 & 1)


def _enter_user_namespace() -> None:
    """Gains every capability over the namespaces to come. Only gVisor lets that mount cgroups."""
    ours, theirs = socket.socketpair()
    if not (mapper := os.fork()):
        # Only a process that stays outside may map more than one id. Each stands for itself.
        try:
            ours.close()
            for name in ("uid_map", "gid_map") if theirs.recv(1) else ():
                write(f"/proc/{os.getppid()}/{name}", "0 0 4294967295")
            os._exit(0)
        finally:
            os._exit(1)
    with ours, theirs:
        try:
            linux.unshare(linux.NEW_USERS)
        except OSError:
            raise OSError("There is neither SYS_ADMIN nor a user namespace to be had") from None
        ours.send(b"!")
    if os.waitpid(mapper, 0)[1]:
        raise OSError("Cannot map ids in a user namespace, which takes SETUID, SETGID and SETFCAP")


def _raise_loopback() -> None:
    if not is_up("lo"):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as any_socket:
            fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))


def _wait_outside(child: int) -> None:
    os.close(0)
    os.close(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os._exit(code if code >= 0 else 128 - code)
