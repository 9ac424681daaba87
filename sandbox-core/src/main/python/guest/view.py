"""Lays out a read-only view of a remote machine's image, to be the sandbox's root.

Nothing that is mounted below the image's folders comes along, so neither do a pod's volumes. Nor
do /run and /tmp, where the machine's services keep their sockets.
"""

from __future__ import annotations

import os
import sys

import linux

SEALED = linux.READ_ONLY | linux.NO_SETUID | linux.NO_DEVICES
# Made afresh, with the image's entries in those that have any to keep.
OPENED = ("home", "opt", "var")
EMPTY = "dev/pts dev/shm etc home/sandbox opt/cordon/bin proc root run/cordon run/disk"
EMPTY += " sys/fs/cgroup tmp var/tmp workspace"
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
CPUS = "/sys/devices/system/cpu"
LINKS = {
    "dev/fd": "/proc/self/fd",
    "dev/stdin": "/proc/self/fd/0",
    "dev/stdout": "/proc/self/fd/1",
    "dev/stderr": "/proc/self/fd/2",
    "dev/ptmx": "pts/ptmx",
    "etc/mtab": "/proc/self/mounts",
    "etc/ssl/certs/ca-certificates.crt": "/run/cordon/ca-bundle.pem",
}
WRITTEN = {
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "hostname": "sandbox\n",
    "resolv.conf": "nameserver 127.0.0.53\noptions timeout:30 attempts:4\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
}
ACCOUNTS = {
    "passwd": "sandbox:x:1000:1000:sandbox:/home/sandbox:/bin/bash\n",
    "group": "sandbox:x:1000:\n",
}
NOT_FROM_ETC = ("shadow", "gshadow", "sudoers")


def lay_out(root: str) -> None:
    linux.mount("tmpfs", root, "tmpfs", linux.NO_SETUID, "size=8m,mode=755")
    for folder in (*EMPTY.split(), "etc/ssl/certs"):
        os.makedirs(f"{root}/{folder}")
    for link, target in {**LINKS, "opt/cordon/bin/python": sys.executable}.items():
        os.symlink(target, f"{root}/{link}")
    for folder in ("", *OPENED):
        _mirror(os.path.join("/", folder), root)
    _lay_out_etc(root)
    _lay_out_devices(root)
    if os.path.isdir(CPUS):
        os.makedirs(os.path.dirname(root + CPUS))
        _show(CPUS, root + CPUS)
    linux.mount("tmpfs", root + "/run/cordon", "tmpfs", linux.NO_SETUID, "size=16m,mode=755")


def seal(root: str) -> None:
    linux.mount("", root, "", linux.REMOUNT | linux.BIND | SEALED)


def _mirror(folder: str, root: str) -> None:
    for name in os.listdir(folder) if os.path.isdir(folder) else []:
        path = os.path.join(folder, name)
        if name.startswith(".") or os.path.lexists(root + path):
            continue
        if os.path.islink(path):
            os.symlink(os.readlink(path), root + path)
        elif os.path.isdir(path) or os.path.isfile(path):
            _show(path, root + path)


def _show(source: str, target: str, flags: int = SEALED) -> None:
    if os.path.isdir(source):
        os.mkdir(target)
    else:
        os.close(os.open(target, os.O_CREAT | os.O_WRONLY, 0o644))
    linux.mount(source, target, "", linux.BIND)
    linux.mount("", target, "", linux.REMOUNT | linux.BIND | flags)


def _lay_out_etc(root: str) -> None:
    """Links to the image's /etc, which lies as deep so that its relative links still lead home."""
    _show("/etc", root + "/.etc")
    written = dict(WRITTEN)
    for name, own in ACCOUNTS.items():
        try:
            with open("/etc/" + name, errors="replace") as file:
                others = [line for line in file if line.split(":")[2:3] != ["1000"]]
        except FileNotFoundError:
            others = []
        written[name] = own + "".join(others)
    for name, text in written.items():
        with open(f"{root}/etc/{name}", "w") as file:
            file.write(text)
    for folder in ("etc", "etc/ssl", "etc/ssl/certs"):
        for name in os.listdir(f"{root}/.{folder}") if os.path.isdir(f"{root}/.{folder}") else []:
            path = f"{folder}/{name}"
            if not name.startswith(NOT_FROM_ETC) and not os.path.lexists(f"{root}/{path}"):
                is_link = os.path.islink(f"{root}/.{path}")
                os.symlink(
                    os.readlink(f"{root}/.{path}") if is_link else "/." + path, f"{root}/{path}"
                )


def _lay_out_devices(root: str) -> None:
    for name in DEVICES:
        if os.path.exists("/dev/" + name):
            _show("/dev/" + name, f"{root}/dev/{name}", linux.NO_SETUID)
    linux.mount("devpts", root + "/dev/pts", "devpts", linux.NO_SETUID, "ptmxmode=0666")
