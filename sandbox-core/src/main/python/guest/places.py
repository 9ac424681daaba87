"""Makes an empty place for each mount in an enclosure. The JVM then copies the folders in.

MountRules.java has judged each target as it is spelled. Only here can the image's links be seen.
"""

from __future__ import annotations

import os
import stat
import sys

import layout
import linux
import view
from child import NOBODY, WORKLOAD
from messages import Message


def arrange(boot: Message, writable: tuple[str, ...]) -> None:
    """Runs under the new root, while that can still be written."""
    if not boot.has("target"):
        return
    targets = _resolve(boot, writable)
    layout.targets.extend(map(os.fsencode, targets))
    covered = (*writable, *targets)
    _make_in_image(
        [t for t in targets if t not in writable and not any(_is_below(t, c) for c in covered)]
    )
    for target, index in sorted((target, str(index)) for index, target in enumerate(targets)):
        layout.make_mount_point(
            target, NOBODY if os.stat(_existing(target)).st_uid == NOBODY else WORKLOAD
        )
        if index in boot.texts("readOnly"):
            # gVisor lets a file's owner truncate it and change its mode even on a read-only mount.
            layout.bind_copy(index, target, NOBODY)
        else:
            layout.place_copy(index, target, WORKLOAD)
    # Only now, since one mount's place may have had to be made in another.
    for index in boot.texts("readOnly"):
        linux.seal(targets[int(index)])
    layout.shut_door(NOBODY)


def _is_below(path: str, folder: str) -> bool:
    return path != folder and path.startswith(folder.rstrip("/") + "/")


def _existing(path: str) -> str:
    """Returns as much of a path as exists."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return path


def _resolve(boot: Message, writable: tuple[str, ...]) -> list[str]:
    # The supervisor imports from these as root, after the workload has begun.
    python = os.path.dirname(os.path.realpath(sys.executable)), sys.base_prefix + "/lib", *sys.path
    system = {os.path.realpath(folder) for folder in (*boot.texts("system"), *python)}
    targets: list[str] = []
    for named in map(os.fsdecode, boot.all("target")):
        target = os.path.realpath(named)
        if any(_is_below(folder, target) for folder in (*system, *writable)) or any(
            target == folder or _is_below(target, folder) for folder in system
        ):
            raise OSError(f"A mount at {named} would hide or alter what the sandbox runs on")
        if target in targets:
            raise OSError(f"The image's links lead {named} to the place of another mount")
        targets.append(target)
    return targets


def _make_in_image(targets: list[str]) -> None:
    reopened: dict[str, os.stat_result] = {}
    for target in targets:
        folder = _existing(target)
        if not os.path.isdir(folder):
            raise OSError(f"Cannot mount at {target}, since the image has a file there")
        if folder != target and os.stat(folder).st_dev != os.stat("/").st_dev:
            reopened[folder] = os.stat(folder)
    for folder in sorted(reopened):
        _reopen(folder)
    for target in targets:
        os.makedirs(target, exist_ok=True)
    for folder, status in reopened.items():
        os.chmod(folder, stat.S_IMODE(status.st_mode))
        os.chown(folder, status.st_uid, status.st_gid)
        linux.seal(folder)


def _reopen(folder: str) -> None:
    """Covers a read-only folder with one that shows the same entries and can take more."""
    os.chdir(folder)
    names = os.listdir()
    linux.mount("tmpfs", folder, "tmpfs", linux.NO_SETUID, "size=8m,mode=755")
    # A relative name still leads into the covered folder.
    for name in names:
        if os.path.islink(name):
            os.symlink(os.readlink(name), f"{folder}/{name}")
        elif os.path.isdir(name) or os.path.isfile(name):
            view.bind(name, f"{folder}/{name}")
    os.chdir("/")
