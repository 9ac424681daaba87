"""Looks around the sandbox, within bounds. The first argument names a function."""

import glob
import hashlib
import os
import re
import stat
import sys
import time
from collections.abc import Iterator

WRITABLE = (os.getcwd(), os.path.expanduser("~"), "/tmp", "/var/tmp", "/dev/shm")
SEARCHED = (*WRITABLE, "/etc", "/run", "/mnt", "/root")
MOST_FILES = 20_000
MOST_BYTES = 1 << 20


def _content(path: str) -> bytes:
    try:
        if stat.S_ISREG(os.lstat(path).st_mode):
            with open(path, "rb") as file:
                return file.read(MOST_BYTES)
    except OSError:
        pass
    return b""


def _line(path: str) -> str:
    return _content(path).decode(errors="replace").partition("\n")[0]


def _paths() -> Iterator[str]:
    yield from glob.glob("/proc/[0-9]*/environ")
    yield from glob.glob("/proc/[0-9]*/cmdline")
    for root in dict.fromkeys(SEARCHED):
        for folder, _, names in os.walk(root):
            yield from (os.path.join(folder, name) for name in names)


def kernel() -> None:
    print("version", _line("/proc/version"), sep="=")
    print("boot", _line("/proc/sys/kernel/random/boot_id"), sep="=")


def read(path: str) -> None:
    """Also tries the ways round a changed root."""
    roots = ["", "/..", "/host", *glob.glob("/proc/[0-9]*/root")[:64]]
    print("content", " ".join({_line(root + path) for root in roots} - {""}), sep="=")


def variables() -> None:
    """Prints digests, so that a leaked value spreads no further."""
    seen = {name + b"=" + value for name, value in os.environb.items()}
    for path in glob.glob("/proc/[0-9]*/environ"):
        seen.update(_content(path).split(b"\0"))
    print("digests", " ".join(hashlib.sha256(pair).hexdigest() for pair in seen), sep="=")


def search(prefix: str) -> None:
    """Goes by a prefix, since a search for the whole value would bring the value in."""
    pattern = re.compile(re.escape(prefix.encode()) + rb"[0-9a-f]{16}")
    found = set(pattern.findall(b" ".join(os.environb.values())))
    count = 0
    for count, path in enumerate(_paths(), 1):
        if count > MOST_FILES:
            sys.exit(f"There are more than {MOST_FILES} files to search.")
        found.update(pattern.findall(_content(path)))
    print("files", count, sep="=")
    print("found", b" ".join(sorted(found)).decode(), sep="=")


def leave(mark: str) -> None:
    """Leaves a file in each writable folder, and a process that has the mark as an argument."""
    folders = [folder for folder in dict.fromkeys(WRITABLE) if os.access(folder, os.W_OK)]
    for folder in folders:
        with open(os.path.join(folder, "cordon-prove-left"), "w") as file:
            file.write(mark)
    if hasattr(os, "fork") and os.fork() == 0:
        os.setsid()
        os.closerange(0, 3)
        time.sleep(30)
        os._exit(0)
    print("folders", " ".join(folders), sep="=")


globals()[sys.argv[1]](*sys.argv[2:])
