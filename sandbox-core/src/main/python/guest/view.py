"""Lays out a read-only view of a remote machine's image, to be the sandbox's root.

It is made in a folder of the capped disk, for the reason that rootfs.py gives.
Nothing that is mounted on the image comes along, so neither do a pod's volumes. Nor do /run and
/tmp, where a machine's services keep most of their sockets.
"""

from __future__ import annotations

import os
import sys

import linux
from child import OWN_PYTHON
from linux import SEALED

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
    "etc/chromium/policies/managed/cordon.json": "/run/cordon/chromium.json",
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
# These hold files of Cordon's beside the image's.
MERGED = ("etc", "etc/ssl", "etc/ssl/certs")
MERGED_FOR_CHROMIUM = ("etc/chromium", "etc/chromium/policies", "etc/chromium/policies/managed")
# These may be file systems of their own, and still part of the image.
PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/nix")
NOT_FROM_ETC = ("shadow", "gshadow", "sudoers")


class View:
    def __init__(self, root: str, has_services: bool) -> None:
        self._root = root
        self._has_services = has_services
        self._mounted = linux.mount_points()

    def lay_out(self) -> None:
        root = self._root
        for folder in EMPTY.split():
            os.makedirs(f"{root}/{folder}")
        # Its many links would use up the inodes of a small disk.
        linux.mount("tmpfs", root + "/etc", "tmpfs", linux.NO_SETUID, "size=8m,mode=755")
        for folder in ("etc/ssl/certs", MERGED_FOR_CHROMIUM[-1]):
            os.makedirs(f"{root}/{folder}")
        for link, target in LINKS.items():
            os.symlink(target, f"{root}/{link}")
        if sys.executable.startswith(OWN_PYTHON):
            os.mkdir(root + os.path.dirname(OWN_PYTHON), 0o700)
            bind(OWN_PYTHON, root + OWN_PYTHON)
        else:
            os.symlink(sys.executable, root + "/opt/cordon/bin/python")
        for folder in ("", *OPENED):
            self._mirror(os.path.join("/", folder))
        self._show("/etc", root + "/.etc")
        _lay_out_etc(root)
        linux.seal(root + "/etc")
        _lay_out_devices(root)
        if os.path.isdir(CPUS):
            os.makedirs(os.path.dirname(root + CPUS))
            bind(CPUS, root + CPUS)
        linux.mount("tmpfs", root + "/run/cordon", "tmpfs", linux.NO_SETUID, "size=16m,mode=755")

    def _mirror(self, folder: str) -> None:
        if not os.path.isdir(folder) or (folder != "/" and folder in self._mounted):
            return
        for name in os.listdir(folder):
            path = os.path.join(folder, name)
            is_volume = path in self._mounted and not path.startswith(PROGRAMS)
            if name.startswith(".") or is_volume or os.path.lexists(self._root + path):
                continue
            if os.path.islink(path):
                os.symlink(os.readlink(path), self._root + path)
            elif os.path.isdir(path) or os.path.isfile(path):
                self._show(path, self._root + path)

    def _show(self, source: str, target: str) -> None:
        if not self._has_services or not os.path.isdir(source):
            bind(source, target)
            return
        # A read-only bind would still lead to whoever listens at a socket or a FIFO in the folder.
        # An overlay's are its own. It needs a second layer, an empty one where no mount may go.
        os.mkdir(target)
        held = os.open(source, os.O_PATH)
        layers = f"lowerdir=/proc/self/fd/{held}:{self._root}/run/disk"
        linux.mount("overlay", target, "overlay", SEALED, layers)
        os.close(held)


def bind(source: str, target: str, flags: int = SEALED) -> None:
    if os.path.isdir(source):
        os.mkdir(target)
    else:
        os.close(os.open(target, os.O_CREAT | os.O_WRONLY, 0o644))
    linux.mount(source, target, "", linux.BIND)
    # In a user namespace, as under Sysbox, the kernel refuses to drop a mount's noexec.
    flags |= os.statvfs(target).f_flag & os.ST_NOEXEC
    linux.mount("", target, "", linux.REMOUNT | linux.BIND | flags)


def _lay_out_etc(root: str) -> None:
    """Links to the image's /etc, which lies as deep so that its relative links still lead home."""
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
        # Podman puts its host's file there, which a nested gVisor takes for the image's.
        beneath = f"{root}/.etc/{name}"
        if name in WRITTEN and os.path.isfile(beneath) and not os.path.islink(beneath):
            linux.mount(f"{root}/etc/{name}", beneath, "", linux.BIND)
    for folder in MERGED + MERGED_FOR_CHROMIUM:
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
            bind("/dev/" + name, f"{root}/dev/{name}", linux.NO_SETUID)
    linux.mount("devpts", root + "/dev/pts", "devpts", linux.NO_SETUID, "ptmxmode=0666")
