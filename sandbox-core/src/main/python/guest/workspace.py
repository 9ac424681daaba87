"""The guest's side of a lasting workspace: takes a saved one in, and says what has changed.

It lives in a file worker of its own, with the workload's rights. GuestTree.java speaks to it.
Paths start at the root, with no first slash, and are told with each folder before what it holds.
"""

from __future__ import annotations

import errno
import hashlib
import os
import stat

import kinds
from fileworker import CHUNK, OK, empty
from lean import TYPE_CHECKING, Callable, Iterator
from messages import Message, encode, sized
from tracking import EVERYTHING, Tracker
from writers import Writers

if TYPE_CHECKING:
    from io import BufferedWriter

TOPS = (b"home/sandbox", b"workspace")
BATCH = 250
LONGEST_PATH = 4000
LATEST = (1 << 63) - 1


class Workspace:
    def __init__(
        self,
        start: Message,
        receive: Callable[[], bytes],
        out: BufferedWriter,
        fail: Callable[[OSError], None],
    ) -> None:
        os.chdir("/")
        self._receive, self._out, self._fail = receive, out, fail
        self._mounts = start.all("mount")
        self.tracker = Tracker(b"/")
        self.tracker.touched = set()
        self._tops: dict[bytes, int] = {}
        # For each file with several names, the number by which the store knows its inode.
        self._inodes: dict[int, int] = {}
        self._survey: Iterator[bytes] = iter(())

    def serve(self, call: Message) -> bytes:
        if call.text("step") == "restore":
            return self._restore()
        if call.text("step") == "fetch":
            for name, size, digest in zip(call.all("name"), call.all("size"), call.all("hash")):
                self._send(name, int(size), digest)
            return OK
        if call.has("begin"):
            self._survey = self._changes()
        batch = [entry for _, entry in zip(range(BATCH), self._survey)]
        self._out.writelines(map(sized, batch))
        return encode(kinds.OK, more=["1"] if len(batch) == BATCH else [])

    def _is_mounted(self, name: bytes) -> bool:
        return any((name + b"/").startswith(mount + b"/") for mount in self._mounts)

    def _restore(self) -> bytes:
        messages = map(Message, iter(self._receive, b""))
        # Watched last, since making them whole raises events.
        folders = {top: -1 for top in TOPS if not self._is_mounted(top)}
        linked: dict[int, list[bytes]] = {}
        name = b""
        try:
            for name in list(folders):
                self._clear(name, folders)
            for message in messages:
                name = message.raw("name")
                if message.kind == kinds.LINK:
                    os.symlink(message.raw("to"), name)
                elif message.has("same"):
                    os.link(linked[message.number("inode")][0], name)
                    linked[message.number("inode")].append(name)
                elif message.kind == kinds.FILE:
                    status = _write(name, message, messages)
                    if message.has("inode"):
                        self._watch_links(linked.pop(message.number("inode"), []))
                        linked[message.number("inode")] = [name]
                        self._inodes[status.st_ino] = message.number("inode")
                    else:
                        self.tracker.watch(name, status)
                elif name not in TOPS:
                    if not any(mount.startswith(name + b"/") for mount in self._mounts):
                        os.mkdir(name)
                    folders[name] = message.number("mode")
            for names in linked.values():
                self._watch_links(names)
            # Now, since a folder's mode may hide what is in it.
            statuses = {name: os.lstat(name) for name in folders}
            for name, mode in reversed(folders.items()):
                if mode >= 0:
                    os.chmod(name, mode)
        except OSError as error:
            shown = os.fsdecode(name[-200:])
            # Say so at once, so that the sender stops, then skip what it had already sent.
            self._fail(OSError(error.errno, f"/{shown}: {error.strerror}"))
            for _ in messages:
                pass
            raise SystemExit from None
        for name, status in statuses.items():
            self._watch_folder(name, status)
        self.tracker.filled()
        return OK

    def _watch_links(self, names: list[bytes]) -> None:
        for name in names:
            self.tracker.watch(name, os.lstat(name))

    def _watch_folder(self, name: bytes, status: os.stat_result) -> None:
        self.tracker.watch(name, status)
        if name in TOPS:
            self._tops[name] = status.st_ino

    def _clear(self, folder: bytes, left: dict[bytes, int]) -> None:
        """Removes what the image, a pool or a snapshot put there, but not the way to a mount."""
        for child in os.listdir(folder):
            name = folder + b"/" + child
            if self._is_mounted(name):
                continue
            if any(mount.startswith(name + b"/") for mount in self._mounts):
                left[name] = -1
                self._clear(name, left)
            elif stat.S_ISDIR(os.lstat(name).st_mode):
                empty(name)
                os.rmdir(name)
            else:
                os.unlink(name)

    def _changes(self) -> Iterator[bytes]:
        tops = [top for top in TOPS if not self._is_mounted(top)]
        devices = set()
        for top in tops:
            # Root can remove it, or put another folder in its place.
            try:
                status = os.lstat(top)
            except OSError:
                self._tops.pop(top, None)
                self.tracker.note(top)
                continue
            devices.add(status.st_dev)
            if status.st_ino != self._tops.get(top):
                self.tracker.note(top)
        for device in devices:
            writers = Writers(device, [])
            self.tracker.note_inodes(writers.writing | writers.mapped)
            if not writers.complete:
                self.tracker.note(EVERYTHING)
        changed = set(self.tracker.take())
        changed = set(tops) if EVERYTHING in changed else changed
        touched, self.tracker.touched = self.tracker.touched or set(), set()
        scope = None
        plain = set(TOPS)
        for name in sorted(changed | touched, key=lambda name: name.split(b"/")):
            if self._is_mounted(name) or (scope and name.startswith(scope + b"/")):
                continue
            if len(name) > LONGEST_PATH:
                name = name[: LONGEST_PATH + 1].rpartition(b"/")[0]
                self.tracker.note(name)
            elif name in changed:
                scope = name
                yield encode(kinds.SCOPE, name=name)
                if _is_reached_by_folders(name, plain):
                    yield from self._walk(name)
            elif _is_reached_by_folders(name + b"/", plain):
                try:
                    yield encode(kinds.FOLDER, name=name, mode=os.lstat(name).st_mode & 0o777)
                except OSError:
                    self.tracker.note(name)

    def _walk(self, start: bytes) -> Iterator[bytes]:
        # Each with whether its folder's listing called it a file, which saves a look.
        waiting = [(start, False)]
        while waiting:
            name, is_file = waiting.pop()
            try:
                if self._mounts and self._is_mounted(name):
                    yield encode(kinds.UNKNOWN, name=name)
                elif name in TOPS and not stat.S_ISDIR(os.lstat(name).st_mode):
                    raise OSError(errno.EINVAL, "It is no longer a folder")
                elif is_file or stat.S_ISREG((status := os.lstat(name)).st_mode):
                    yield encode(kinds.FILE, name=name)
                elif stat.S_ISDIR(status.st_mode):
                    self._watch_folder(name, status)
                    with os.scandir(name) as entries:
                        found = [(it.path, it.is_file(follow_symlinks=False)) for it in entries]
                    if any(len(path) > LONGEST_PATH for path, _ in found):
                        raise OSError(errno.ENAMETOOLONG, "A path in it is too long")
                    waiting += sorted(found, reverse=True)
                    yield encode(kinds.FOLDER, name=name, mode=status.st_mode & 0o777)
                elif stat.S_ISLNK(status.st_mode):
                    yield encode(kinds.LINK, name=name, to=os.readlink(name))
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError as error:
                yield self._unreadable(name, error)

    def _unreadable(self, name: bytes, error: OSError) -> bytes:
        # So that every save names it, until it can be read.
        self.tracker.note(name)
        return encode(kinds.UNKNOWN, name=name, text=error.strerror or "It cannot be read")

    def _send(self, name: bytes, saved_size: int, saved_hash: bytes) -> None:
        """Sends a file's status, and its content unless the store has that."""
        try:
            fd = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError as error:
            # It has just gone, or changed its kind. An event has told of that, for the next save.
            is_gone = error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENXIO)
            self._out.write(
                sized(encode(kinds.UNKNOWN) if is_gone else self._unreadable(name, error))
            )
            return
        try:
            self.tracker.watch(name, os.fstat(fd))
            # Again, since a write before the watch raised no event.
            status = os.fstat(fd)
            if not stat.S_ISREG(status.st_mode):
                self._out.write(sized(encode(kinds.UNKNOWN)))
                return
            same = status.st_size == saved_size and _hash(fd, saved_size) == saved_hash
            described = encode(
                kinds.FILE,
                mode=status.st_mode & 0o777,
                modified=max(-LATEST, min(status.st_mtime_ns, LATEST)),
                inode=self._inode(status),
                size=status.st_size,
                same=["1"] if same else [],
            )
            self._out.write(sized(described))
            if not same:
                self._out.writelines(map(sized, _pieces(fd, status.st_size)))
                self._out.write(sized(b"") + sized(OK))
        except OSError:
            # The JVM is no longer in step, and must keep nothing of this save.
            raise SystemExit from None
        finally:
            os.close(fd)

    def _inode(self, status: os.stat_result) -> int:
        if status.st_nlink == 1:
            return 0
        return self._inodes.setdefault(status.st_ino, int.from_bytes(os.urandom(7), "big") + 1)


def _is_reached_by_folders(name: bytes, known: set[bytes]) -> bool:
    """A watch keeps its name when a folder above it has gone, or has become a link."""
    parent = name.rpartition(b"/")[0]
    if name in TOPS or parent in known:
        return True
    try:
        if os.path.realpath(parent) != os.path.realpath(_top(parent)) + parent[len(_top(parent)) :]:
            return False
        if not stat.S_ISDIR(os.lstat(parent).st_mode):
            return False
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        # Looking at the path itself fails in the same way, and is reported.
        return True
    known.add(parent)
    return True


def _top(name: bytes) -> bytes:
    return next(top for top in TOPS if name.startswith(top))


def _pieces(fd: int, size: int) -> Iterator[bytes]:
    at = 0
    while at < size and (piece := os.pread(fd, min(CHUNK, size - at), at)):
        at += len(piece)
        yield piece


def _hash(fd: int, size: int) -> bytes:
    digest = hashlib.sha256()
    for piece in _pieces(fd, size):
        digest.update(piece)
    return digest.digest()


def _write(name: bytes, head: Message, messages: Iterator[Message]) -> os.stat_result:
    fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        at = 0
        while at < head.number("size"):
            piece = next(messages)
            if piece.has("size"):
                at += piece.number("size")
                os.ftruncate(fd, at)
                continue
            data = memoryview(piece.raw("data"))
            while data:
                count = os.pwrite(fd, data, at)
                data, at = data[count:], at + count
        os.fchmod(fd, head.number("mode"))
        # Or make would take its products for stale, and Python its bytecode.
        os.utime(fd, ns=(head.number("modified"), head.number("modified")))
        return os.fstat(fd)
    finally:
        os.close(fd)
