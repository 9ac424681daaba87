"""The guest's side of a writable mount: takes the host's folder in, and says what it holds now.

Both run in a file worker, with the workload's rights. MirrorLine.java is the other side.
"""

from __future__ import annotations

import errno
import os
import stat

from lean import Iterator
from messages import Message, encode


def fill(root: bytes, messages: Iterator[Message]) -> None:
    """Creates what the messages describe. On a failure it still reads them all, to stay in step."""
    try:
        for message in messages:
            path = os.path.join(root, message.raw("name"))
            if message.kind == "folder":
                # It exists if another mount lies in it.
                os.makedirs(path, exist_ok=True)
            elif message.kind == "link":
                os.symlink(message.raw("to"), path)
            else:
                _write(path, message, messages)
    except OSError:
        for _ in messages:
            pass
        raise


def _write(path: bytes, head: Message, messages: Iterator[Message]) -> None:
    mode = 0o755 if head.has("executable") else 0o644
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        while (piece := next(messages)).kind == "data":
            file.write(piece.raw("data"))
    # Or make would take its products for stale.
    modified = head.number("modified") * 1_000_000
    os.utime(path, ns=(modified, modified))


def survey(root: bytes, most: int) -> Iterator[bytes]:
    """Describes all that is in a folder, with files by their hashes: mmap moves no timestamp."""
    folders = [b""]
    left = most
    while folders:
        folder = folders.pop()
        try:
            names = os.listdir(os.path.join(root, folder))
        except OSError as error:
            if not folder:
                raise
            yield _unknown(folder, error.strerror)
            continue
        if folder:
            yield encode("folder", name=folder)
        for name in (os.path.join(folder, name) for name in names):
            path = os.path.join(root, name)
            try:
                status = os.lstat(path)
                if len(name) > 3000:
                    raise OSError(errno.ENAMETOOLONG, "Its path is too long")
                if stat.S_ISDIR(status.st_mode):
                    folders.append(name)
                elif stat.S_ISLNK(status.st_mode):
                    yield encode("link", name=name, to=os.readlink(path))
                elif not stat.S_ISREG(status.st_mode):
                    yield _unknown(name, "It is a FIFO or a socket")
                elif status.st_size > most:
                    yield _unknown(name, "It is larger than the disk limit")
                elif (left := left - status.st_size) >= 0:
                    yield _describe_file(name, path, status)
            except FileNotFoundError:
                pass
            except OSError as error:
                yield _unknown(name, error.strerror)
            if left < 0:
                # Only sparse files and hard links can do that.
                raise OSError(errno.ENOSPC, "Its files add up to more than the disk limit")


def _describe_file(name: bytes, path: bytes, status: os.stat_result) -> bytes:
    import hashlib

    digest = hashlib.sha256()
    size = 0
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
        while chunk := file.read(min(1 << 18, status.st_size - size)):
            digest.update(chunk)
            size += len(chunk)
    kind = "program" if status.st_mode & 0o100 else "file"
    return encode(kind, name=name, size=size, hash=digest.digest())


def _unknown(name: bytes, why: str | None) -> bytes:
    return encode("unknown", name=name, text=why or "It cannot be read")
