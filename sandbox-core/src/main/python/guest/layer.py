"""Lays out the root of a workload that runs as root: the image under a layer that it can write.

The JVM sends this module only to such a session. Nothing of the supervisor's is in that root.
"""

from __future__ import annotations

import os
import stat

import layout
import linux
import rootfs
from child import OWN_PYTHON, ROOT_IDS
from groups import read

# An overlay with nothing to write to needs a second layer.
EMPTY = "/run/cordon/.empty"
# dpkg would fail to copy the host's locks, and to write to the JVM's store of certificates.
REMOVED = (
    *("/var/lib/dpkg/" + name for name in ("lock", "lock-frontend", "triggers/Lock")),
    "/etc/ssl/certs/java/cacerts",
)
OVERRIDES, ACCOUNTS = "/var/lib/dpkg/statoverride", ("/etc/passwd", "/etc/group")
PREPENDED = {
    "/etc/gitconfig": "[include]\n\tpath = /run/cordon/git-defaults\n",
    # Installing ca-certificates replaces the link by which apt would find these.
    "/etc/apt/apt.conf.d/00cordon": 'Acquire::https::CAInfo "/run/cordon/ca-bundle.pem";\n',
}


def lay_out(worker: int) -> None:
    """Runs in a mount namespace that only the workload will keep."""
    os.mkdir(EMPTY)
    mounted = linux.mount_points()

    def show(source: str, target: str) -> None:
        in_dev = source.startswith("/dev/")
        if source in ("/proc", "/dev/pts") or (in_dev and not os.path.isdir(source)):
            rootfs.bind(source, target)
        elif in_dev or not os.path.isdir(source):
            # The file system of /dev has no cap.
            rootfs.bind(source, target)
            linux.seal(target)
        elif source == "/sys":
            # Without the cgroups that are mounted in it.
            linux.mount(source, target, "", linux.BIND)
            linux.seal(target)
        elif source == "/run":
            _add_layer(source, target)
            for own in ("/run/cordon", rootfs.DISK, layout.HOST):
                rootfs.bind(own, rootfs.DRAFT + own)
        elif source != os.path.dirname(OWN_PYTHON):
            for folder in (source, *sorted(m for m in mounted if m.startswith(source + "/"))):
                _add_layer(folder, rootfs.DRAFT + folder)

    rootfs.replace(show, 0, layout.places())
    _adapt_image()
    # The JVM's user is root in here, and a workload may read what that user owns.
    layout.arrange(0, worker, lambda source, target: _show_as(0, source, target))
    for own in ("/proc", rootfs.DISK, *([layout.HOST] if os.listdir(layout.HOST) else [])):
        linux.unmount(own)
    linux.seal("/run/cordon")


def _add_layer(source: str, target: str) -> None:
    name = f"{rootfs.DISK}/layer-{len(os.listdir(rootfs.DISK))}"
    os.makedirs(name + "/upper")
    os.mkdir(name + "/work")
    os.chmod(name + "/upper", stat.S_IMODE(os.stat(source).st_mode))
    _show_as(ROOT_IDS, source, target)
    layers = f"lowerdir={_name_of(target)},upperdir={name}/upper,workdir={name}/work"
    linux.mount("overlay", target, "overlay", linux.NO_SETUID | linux.NO_DEVICES, layers)


def _show_as(user: int, source: str, target: str) -> None:
    """Shows a folder of the host read-only, with no more in it than this user may read.

    Root could otherwise read any file there. An overlay reads with the rights of its mounter.
    """
    layers = f"lowerdir={_name_of(source)}:{EMPTY}"
    held = linux.capabilities()
    os.setegid(ROOT_IDS)
    os.seteuid(user)
    linux.set_capabilities(1 << linux.SYS_ADMIN, held)
    linux.mount("overlay", target, "overlay", linux.SEALED, layers)
    linux.set_capabilities(held, held)
    os.seteuid(0)
    os.setegid(0)


def _name_of(folder: str) -> str:
    """Returns a name with none of the characters that separate an overlay's options."""
    if not any(separator in folder for separator in ",:"):
        return folder
    link = f"/run/cordon/.folder-{len(os.listdir('/run/cordon'))}"
    os.symlink(folder, link)
    return link


def _adapt_image() -> None:
    for path in filter(os.path.lexists, REMOVED):
        os.unlink(path)
    for path, text in PREPENDED.items():
        if os.path.isdir(os.path.dirname(path)):
            before = read(path) if os.path.isfile(path) else b""
            with open(path, "wb") as file:
                file.write(text.encode() + before)
    if all(map(os.path.isfile, (OVERRIDES, *ACCOUNTS))):
        # dpkg stops at an owner that it does not know, as those of the host's own services are.
        users, groups = ({x.split(b":")[0] for x in read(path).split(b"\n")} for path in ACCOUNTS)
        entries = [line.split(b" ", 2) for line in read(OVERRIDES).splitlines(keepends=True)]
        with open(OVERRIDES, "wb") as file:
            file.writelines(b" ".join(e) for e in entries if e[0] in users and groups & {*e[1:2]})
