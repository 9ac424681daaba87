"""Starts one QEMU in a jail, holds it to its CPU share, and kills it when the JVM has gone.

Its input and output are the channel, which QEMU inherits. It writes QEMU's process id there first,
and never sees a byte of the guest's.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import signal
import socket
import subprocess
import time
from typing import NoReturn
from urllib.parse import unquote_to_bytes

import jail

# Where Qemu.java expects them.
DISK, CONSOLE = 3, 4
BYTES_FOR_AN_INODE = 8192
LOOK_SECONDS = 0.1
# read, write, close and poll; those for memory and signal handlers; getpid, wait4, kill, futex,
# restart_syscall, clock_gettime, exit_group and ppoll.
CALLS_TO_WATCH = (0, 1, 3, 7, 9, 10, 11, 12, 14, 15, 25, 28, 39, 61, 62, 202, 219, 228, 231, 271)


def _make_disk(folder: bytes, size: int) -> int:
    """The file has no name, so it goes with QEMU. The host never reads it once the guest has."""
    disk = os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600)
    os.ftruncate(disk, size)
    options = f"-q -F -m 0 -b 4096 -N {max(1024, size // BYTES_FOR_AN_INODE)}"
    options += " -O ^has_journal,^resize_inode -E lazy_itable_init=1,nodiscard,root_owner=0:0"
    made = subprocess.run(
        ["mkfs.ext4", *options.split(), f"/proc/self/fd/{disk}"],
        env={"PATH": "/usr/sbin:/sbin:/usr/bin:/bin"},
        pass_fds=[disk],
        input=b"",
        capture_output=True,
    )
    if made.returncode:
        raise OSError(f"mkfs.ext4 failed: {made.stderr.decode(errors='replace')}")
    return disk


def _become_qemu(
    order: jail.Order, user: int | None, disk: int, launcher: socket.socket
) -> NoReturn:
    jail.enter()
    jail.give_up_privileges(user, jail.devices_of(order))
    # No sooner, since a change of user clears it.
    jail.die_with_parent()
    launcher.send(b"!")
    # If the launcher died before that, no signal will come, and neither will this.
    if not launcher.recv(1):
        os._exit(1)
    os.dup2(fcntl.fcntl(disk, fcntl.F_DUPFD_CLOEXEC, 10), DISK)
    os.dup2(2, CONSOLE)
    jail.limit(order["memory"], order["disk"])
    command = [word.encode() for word in order["command"]]
    os.execve(command[0], command, {"MALLOC_ARENA_MAX": "2"})


def _watch(qemu: int, cpus: float) -> None:
    """Returns when QEMU has ended or the JVM's end of the input has closed, by whatever cause."""
    ends = select.poll()
    ends.register(0, select.POLLHUP)
    ends.register(os.pidfd_open(qemu), select.POLLIN)
    jail.allow_only(CALLS_TO_WATCH)
    # The CPU clock of another process, with all of its threads.
    clock = ~qemu << 3 | 2
    used, then, debt = 0.0, time.monotonic(), 0.0
    while not ends.poll(1000 * LOOK_SECONDS):
        before, used, now = used, time.clock_gettime(clock), time.monotonic()
        debt = max(0.0, debt + used - before - (now - then) * cpus)
        then = now
        if debt > LOOK_SECONDS:
            os.kill(qemu, signal.SIGSTOP)
            if ends.poll(1000 * debt / cpus):
                return
            os.kill(qemu, signal.SIGCONT)


def _launch(order: jail.Order) -> None:
    # A terminal's Ctrl-C is for the application, which may still want its session.
    os.setsid()
    disk = _make_disk(unquote_to_bytes(order["draft"]), order["disk"])
    user = jail.choose_user()
    jail.build(order)
    ours, theirs = socket.socketpair()
    if not (qemu := os.fork()):
        ours.close()
        _become_qemu(order, user, disk, theirs)
    try:
        theirs.close()
        os.close(disk)
        if ours.recv(1):
            os.chdir("/")
            jail.give_up_privileges(user, [])
            signal.signal(signal.SIGTERM, lambda *_: os.kill(qemu, signal.SIGKILL))
            os.write(1, b"%d\n" % qemu)
            os.close(1)
            ours.send(b"!")
            _watch(qemu, order["cpus"])
        else:
            # It is on its way out, and is saying why.
            os.waitid(os.P_PID, qemu, os.WEXITED | os.WNOWAIT)
    finally:
        os.kill(qemu, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError):
            os.waitpid(qemu, 0)


def main(order: jail.Order) -> None:
    try:
        _launch(order)
    except OSError as error:
        os.write(2, os.fsencode(f"{error}\n"))
        os._exit(1)
    os._exit(0)
