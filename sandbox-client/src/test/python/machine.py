"""Runs a command in a stand-in for a virtual machine: machine.py NAME [--container] COMMAND...

The machine has its own namespaces, cgroups and root, with this host's /usr and /etc read-only.
Like a real template it has a network interface and a way to become root without a password. The
interface leads nowhere, and the way is a setuid copy of id. It also has a volume, and a service
that listens at a path. SIGTERM destroys the machine, and this process exits once all is gone.

A container is made as Sysbox makes one: its root is only the root of a user namespace, with cgroups
of its own and no loop device. As in Daytona's images, uid 1000 has a home and something like sudo.
"""

from __future__ import annotations

import ctypes
import os
import shutil
import signal
import socket
import subprocess
import sys

LIBC = ctypes.CDLL(None, use_errno=True)
MOUNTS, CGROUPS, NAME, IPC, USERS, PIDS, NETWORK = (1 << bit for bit in (17, *range(25, 31)))
READ_ONLY, NO_EXEC, REMOUNT, BIND, RECURSIVE, PRIVATE = 1, 8, 32, 4096, 16384, 1 << 18
DETACH = 2
DIE_WITH_PARENT = 1
TOP = "/sys/fs/cgroup"
UNIFIED = os.path.exists(TOP + "/cgroup.controllers")
# Mounted over in the machine's namespace only.
ROOT = "/tmp"
IN_CONTAINER = sys.argv[2:3] == ["--container"]
# What the container's root is outside it.
FIRST_ID = 1_900_000_000
SUDO = """#!/bin/sh
[ "$1 $2" = "-n --" ] && shift 2 || exit 1
exec /opt/sudo/setpriv --reuid 0 --regid 0 --clear-groups --reset-env "$@"
"""
INTERFACES = b"""link set lo up
link add name eth0 type veth peer name eth1
address add 192.0.2.2/24 dev eth0
link set eth0 up
link set eth1 up
"""


def checked(result: int, what: str) -> None:
    if result:
        raise OSError(f"{what}: {os.strerror(ctypes.get_errno())}")


def mount(source: str, target: str, kind: str = "", flags: int = 0) -> None:
    checked(LIBC.mount(source.encode(), target.encode(), kind.encode(), flags, None), target)


def write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)


def cgroups(name: str) -> list[str]:
    if UNIFIED:
        write(TOP + "/cgroup.subtree_control", "+pids +memory +cpu")
        return [f"{TOP}/{name}"]
    with open("/proc/self/cgroup") as file:
        memberships = [line.strip().split(":", 2) for line in file]
    return [
        f"{TOP}/{hierarchy}{path.rstrip('/')}/{name}"
        for _, hierarchy, path in memberships
        if {"pids", "memory", "cpu", "cpuacct"} & set(hierarchy.split(","))
    ]


def make_root() -> None:
    mount("", "/", flags=RECURSIVE | PRIVATE)
    mount("tmpfs", ROOT, "tmpfs")
    os.chmod(ROOT, 0o755)
    for folder in ("dev", "home", "opt", "proc", "root", "run", "sys", "tmp", "var/tmp"):
        os.makedirs(f"{ROOT}/{folder}")
    for path in ("/bin", "/etc", "/lib", "/lib64", "/sbin", "/usr"):
        if os.path.islink(path):
            os.symlink(os.readlink(path), ROOT + path)
        elif os.path.isdir(path):
            os.mkdir(ROOT + path)
            mount(path, ROOT + path, flags=BIND)
            mount("", ROOT + path, flags=REMOUNT | BIND | READ_ONLY)
    for path in ("/dev", "/sys", "/var/tmp"):
        mount(path, ROOT + path, flags=BIND | RECURSIVE)
    mount("proc", ROOT + "/proc", "proc")
    with open("/usr/bin/id", "rb") as source, open(ROOT + "/opt/sudo-id", "wb") as copy:
        copy.write(source.read())
    os.chmod(ROOT + "/opt/sudo-id", 0o4755)
    os.symlink("/usr/bin", ROOT + "/opt/programs")
    os.symlink("/data", ROOT + "/opt/data")
    os.chdir(ROOT)
    checked(LIBC.pivot_root(b".", b"."), "pivot_root")
    checked(LIBC.umount2(b".", DETACH), "umount")
    os.chdir("/")


def furnish_container(groups: list[str]) -> None:
    os.chmod("/tmp", 0o1777)
    os.mkdir("/opt/sudo")
    shutil.copy("/usr/bin/setpriv", "/opt/sudo")
    os.chown("/opt/sudo/setpriv", FIRST_ID, FIRST_ID)
    os.chmod("/opt/sudo/setpriv", 0o4755)
    write("/opt/sudo/sudo", SUDO)
    os.chmod("/opt/sudo/sudo", 0o755)
    os.mkdir("/home/daytona")
    os.chown("/home/daytona", FIRST_ID + 1000, FIRST_ID + 1000)
    write("/home/daytona/.profile", "PATH=/opt/sudo:/usr/bin:/bin\n")
    for group in groups:
        if UNIFIED:
            os.mkdir(group + "/init.scope")
        for folder, _, names in os.walk(group):
            for name in ["", *names]:
                os.chown(f"{folder}/{name}", FIRST_ID, FIRST_ID)
    # As on many hosts. The container cannot take it off.
    for path in ("/dev", "/sys"):
        mount("", path, flags=REMOUNT | BIND | NO_EXEC)


def enter_container() -> None:
    checked(LIBC.unshare(USERS | MOUNTS | CGROUPS), "unshare")
    # Until the parent has mapped the ids.
    os.kill(os.getpid(), signal.SIGSTOP)
    os.setgid(0)
    os.setuid(0)
    if UNIFIED:
        # The kernel refuses to mount a file system right over itself.
        mount("tmpfs", TOP, "tmpfs")
        mount("cgroup2", TOP, "cgroup2")
        write(TOP + "/init.scope/cgroup.procs", "0")


def run(command: list[str], groups: list[str]) -> None:
    for group in groups:
        write(group + "/cgroup.procs", "0")
    if IN_CONTAINER:
        enter_container()
    elif UNIFIED:
        checked(LIBC.unshare(CGROUPS), "unshare")
    # As a careless daemon might. Through it, a workload would be on the machine's network.
    os.set_inheritable(socket.socket().detach(), True)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except FileNotFoundError:
        print(command[0] + ": not found", file=sys.stderr)
        os._exit(127)


def exit_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def init(command: list[str], groups: list[str]) -> int:
    LIBC.prctl(DIE_WITH_PARENT, signal.SIGKILL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    checked(LIBC.unshare(MOUNTS | NAME | IPC | NETWORK), "unshare")
    make_root()
    subprocess.run(["ip", "-batch", "-"], input=INTERFACES, check=True)
    service = socket.socket(socket.AF_UNIX)
    os.makedirs("/var/lib/service")
    service.bind("/var/lib/service/socket")
    os.chmod("/var/lib/service/socket", 0o777)
    service.listen()
    if saved := os.environ.pop("SAVED_BY_THE_BUILD", ""):
        write("/.cordon-environ", saved.replace("|", "\0"))
    os.mkdir("/volume")
    mount("tmpfs", "/volume", "tmpfs")
    if IN_CONTAINER:
        furnish_container(groups)
    child = os.fork()
    if not child:
        run(command, groups)
    if IN_CONTAINER:
        os.waitpid(child, os.WUNTRACED)
        for name in ("uid_map", "gid_map"):
            write(f"/proc/{child}/{name}", f"0 {FIRST_ID} 65536")
        os.kill(child, signal.SIGCONT)
    while True:
        pid, status = os.wait()
        if pid == child:
            return exit_code(status)


def main() -> int:
    endings = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, endings)
    groups = cgroups(sys.argv[1])
    parent = os.getpid()
    try:
        for group in groups:
            os.mkdir(group)
        checked(LIBC.unshare(PIDS), "unshare")
        child = os.fork()
        if not child:
            os._exit(init(sys.argv[2 + IN_CONTAINER :], groups))
        signal.sigwait(endings)
        os.kill(child, signal.SIGKILL)
        # The first process of a namespace is reaped only after all the others.
        return exit_code(os.waitpid(child, 0)[1])
    finally:
        for group in groups if os.getpid() == parent else []:
            for folder, _, _ in os.walk(group, topdown=False):
                os.rmdir(folder)


if __name__ == "__main__":
    sys.exit(main())
