"""Makes the one capped file system of a remote machine's sandbox."""

from __future__ import annotations

import errno
import fcntl
import os
import struct
import subprocess

import linux

PROVIDED = "/run/disk"
BYTES_FOR_AN_INODE = 8192
GET_FREE_LOOP, CONFIGURE_LOOP = 0x4C82, 0x4C0A
CLEAR_WHEN_UNUSED, DIRECT_IO = 4, 16
FLAGS = linux.NO_SETUID | linux.NO_DEVICES


def in_memory(target: str, size: int) -> None:
    options = f"size={size},mode=700"
    try:
        inodes = max(4096, size // BYTES_FOR_AN_INODE)
        linux.mount("tmpfs", target, "tmpfs", FLAGS, f"{options},nr_inodes={inodes}")
    except OSError as error:
        # gVisor does not count inodes. There they meet the pod's memory limit instead.
        if error.errno != errno.EINVAL:
            raise
        linux.mount("tmpfs", target, "tmpfs", FLAGS, options)


def provided(target: str) -> None:
    """Takes the one that the backend has made."""
    if not os.path.ismount(PROVIDED):
        raise OSError(f"The backend has mounted no disk at {PROVIDED}")
    linux.mount(PROVIDED, target, "", linux.BIND)
    linux.mount("", target, "", linux.REMOUNT | linux.BIND | FLAGS)
    os.chmod(target, 0o700)


def in_a_file(target: str, size: int) -> None:
    """The file has no name, so it and its loop device go when the last process does."""
    file = os.open("/var/tmp", os.O_TMPFILE | os.O_RDWR, 0o600)
    try:
        os.ftruncate(file, size)
        _format(file, max(1024, size // BYTES_FOR_AN_INODE))
        device, held = _attach(file)
        try:
            linux.mount(device, target, "ext4", FLAGS, "noinit_itable")
        finally:
            os.close(held)
    finally:
        os.close(file)
    os.chmod(target, 0o700)


def _format(file: int, inodes: int) -> None:
    options = f"-q -F -m 0 -b 4096 -N {inodes} -O ^has_journal,^resize_inode"
    options += " -E lazy_itable_init=1,nodiscard"
    try:
        made = subprocess.run(
            ["mkfs.ext4", *options.split(), f"/proc/self/fd/{file}"],
            env={"PATH": "/usr/sbin:/sbin:/usr/bin:/bin"},
            pass_fds=[file],
            input=b"",
            capture_output=True,
        )
    except FileNotFoundError:
        raise OSError("The disk limit needs mkfs.ext4. Add e2fsprogs to the image") from None
    if made.returncode:
        raise OSError(f"mkfs.ext4 failed: {made.stderr.decode(errors='replace')[:500]}")


def _attach(file: int) -> tuple[str, int]:
    settings = struct.pack("=II52xI240x", file, 0, CLEAR_WHEN_UNUSED | DIRECT_IO)
    with open("/dev/loop-control", "rb") as control:
        # Another process may take the free device first.
        for _ in range(100):
            device = f"/dev/loop{fcntl.ioctl(control, GET_FREE_LOOP)}"
            held = os.open(device, os.O_RDWR)
            try:
                fcntl.ioctl(held, CONFIGURE_LOOP, settings)
                return device, held
            except OSError as error:
                os.close(held)
                if error.errno != errno.EBUSY:
                    raise
    raise OSError("No loop device is free for the sandbox's disk")
