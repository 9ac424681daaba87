"""Serves file calls, one at a time, on standard input and output, with the workload's rights.

A call and its reply are sized messages. Content travels as sized chunks ended by an empty one,
and is followed by a second reply.
"""

from __future__ import annotations

import errno
import io
import os
import stat
import time

import changes
import kinds
from lean import TYPE_CHECKING, Iterable, Iterator, signal
from messages import Message, encode, sized
from mirror import Mirror
from recent import RecentFiles
from searching import Search

if TYPE_CHECKING:
    from workspace import Workspace

# With its length, a chunk fills one frame.
CHUNK = 512 * 1024 - 4
BUFFER = 64 * 1024
OK = encode(kinds.OK)
_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class _Input(io.FileIO):
    """Sends the replies so far before it waits, so that those to a batch of calls go together."""

    def __init__(self, replies: io.BufferedWriter) -> None:
        super().__init__(0)
        self._replies = replies

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._replies.flush()
        return super().readinto(buffer)


class FileWorker:
    def __init__(self) -> None:
        self._out = io.BufferedWriter(io.FileIO(1, "w"), 4 * BUFFER)
        self._in = io.BufferedReader(_Input(self._out), BUFFER)
        self._mirror: Mirror | None = None
        self._workspace: Workspace | None = None
        self._recent = RecentFiles(b"/workspace")

    def serve(self) -> None:
        while True:
            # A worker that watches gets no call before it has answered the last, so none waits in
            # the buffer.
            if tracker := (self._mirror or self._workspace or self._recent).tracker:
                self._out.flush()
                tracker.follow_until_readable(0)
            call = Message(self._receive())
            try:
                self._reply(getattr(self, "do_" + call.kind)(call.raw("path"), call) or OK)
            except OSError as error:
                self._fail(error)

    def do_stat(self, path: bytes, call: Message) -> bytes:
        # A question and not a call of its own, which would end the worker of an older snapshot.
        if call.has("clock"):
            return encode(kinds.OK, time=changes.now())
        return _describe(b"", os.lstat(path))

    def do_resolve(self, path: bytes, call: Message) -> bytes:
        return encode(kinds.OK, to=os.path.realpath(path))

    def do_readlink(self, path: bytes, call: Message) -> bytes:
        return encode(kinds.OK, to=os.readlink(path))

    def do_chmod(self, path: bytes, call: Message) -> None:
        if call.has("owner") and os.geteuid() == 0:
            like = os.stat(call.raw("owner"))
            os.chown(path, like.st_uid, like.st_gid)
        os.chmod(path, call.number("mode"))

    def do_search(self, path: bytes, call: Message) -> bytes:
        # Nothing short of the end of this process stops every pattern.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, call.number("millis") / 1000)
        try:
            search = Search(call)
            for index, name in enumerate(call.all("name")):
                try:
                    with open(_open_regular(name, os.O_RDONLY)[0], "rb") as file:
                        self._out.writelines(map(sized, search.through(index, file)))
                except OSError:
                    continue
                self._out.flush()
                if not search.left:
                    break
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        return encode(kinds.OK, skip=search.skip)

    def do_list(self, path: bytes, call: Message) -> None:
        with os.scandir(path) as entries:
            for entry in entries:
                try:
                    self._out.write(sized(_describe(entry.name, entry.stat(follow_symlinks=False))))
                except FileNotFoundError:
                    pass

    def do_changes(self, path: bytes, call: Message) -> bytes:
        found = self._recent.since(call.number("since"))
        for _, (name, status) in zip(range(call.number("most")), found):
            self._out.write(sized(_describe(name, status)))
        return encode(kinds.OK, watching=1) if self._recent.tracker else OK

    def _mount(self, index: bytes) -> Mirror:
        self._mirror = self._mirror or Mirror(index)
        return self._mirror

    def do_fill(self, index: bytes, call: Message) -> bytes:
        self._mount(index).fill(map(Message, iter(self._receive, b"")))
        return encode(kinds.OK, time=time.time_ns())

    def do_timeout(self, index: bytes, call: Message) -> None:
        self._mount(index).note_timeout(call)

    def do_ending(self, index: bytes, call: Message) -> None:
        self._mount(index).note_the_end()

    def do_survey(self, index: bytes, call: Message) -> bytes:
        if call.has("most"):
            self._mount(index).begin_survey(call)
        *entries, reply = self._mount(index).next_batch()
        self._out.writelines(map(sized, entries))
        return reply

    def do_fetch(self, index: bytes, call: Message) -> None:
        for name, most in zip(call.all("name"), call.all("size")):
            try:
                self.do_read(index + b"/" + name, Message(encode("read", exact=1, most=most)))
                self._out.write(sized(OK))
            except OSError as error:
                self._fail(error)

    def do_workspace(self, path: bytes, call: Message) -> bytes | None:
        if self._workspace:
            return self._workspace.serve(call)
        # Few sessions need this module, so it comes with their first call.
        module = type(os)("workspace")
        exec(compile(call.raw("source"), "workspace.py", "exec"), module.__dict__)
        self._workspace = module.Workspace(call, self._receive, self._out, self._fail)
        return OK

    def do_mkdir(self, path: bytes, call: Message) -> None:
        os.makedirs(path, exist_ok=True)

    def do_link(self, path: bytes, call: Message) -> None:
        if os.path.lexists(path):
            os.unlink(path)
        os.symlink(call.raw("to"), path)

    def do_move(self, path: bytes, call: Message) -> None:
        target = call.raw("to")
        os.lstat(path)
        _make_parents(target)
        try:
            os.rename(path, target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            if os.path.isdir(target):
                raise OSError(errno.EEXIST, "The target is a folder that exists") from None
            import shutil

            shutil.move(os.fsdecode(path), os.fsdecode(target))

    def do_delete(self, path: bytes, call: Message) -> None:
        if stat.S_ISDIR(os.lstat(path).st_mode):
            empty(path)
            os.rmdir(path)
        else:
            os.unlink(path)

    def do_read(self, path: bytes, call: Message) -> None:
        flags = os.O_RDONLY | (os.O_NOFOLLOW if call.has("exact") else 0)
        fd, status = _open_regular(path, flags, call.has("listed"))
        self._reply(encode(kinds.OK, size=status.st_size))
        left = call.number("most") if call.has("most") else 1 << 63
        try:
            chunk = memoryview(bytearray(4 + min(CHUNK, max(status.st_size, 4096))))
            while count := os.readv(fd, [chunk[4 : 4 + min(CHUNK, left)]]):
                left -= count
                chunk[:4] = count.to_bytes(4, "big")
                self._out.write(chunk[: 4 + count])
                if count == status.st_size < len(chunk) - 4:
                    # A read that had room for more has found the end.
                    break
        finally:
            os.close(fd)
            self._out.write(sized(b""))

    def do_write(self, path: bytes, call: Message) -> None:
        draft = Draft(path)
        self._reply(OK)
        chunks = self._chunks()
        try:
            draft.commit(chunks, call.has("executable"))
        except OSError as error:
            # Say so at once, so that the sender stops, then skip what it had already sent.
            self._fail(error)
            _skip(chunks)
            raise SystemExit from None

    def do_put(self, path: bytes, call: Message) -> None:
        """Writes a small file whose content is in the call."""
        content, is_executable = call.raw("data"), call.has("executable")
        try:
            fd = os.open(path, _NEW, 0o755 if is_executable else 0o644)
        except (FileExistsError, FileNotFoundError):
            Draft(path).commit([content], is_executable)
            return
        # There is no old file to keep, so it needs no draft.
        try:
            _write_all(fd, content)
        except OSError:
            os.unlink(path)
            raise
        finally:
            os.close(fd)

    def _chunks(self) -> Iterator[memoryview]:
        """Each is valid until the next, since fresh memory would fault in every page."""
        buffer = memoryview(bytearray())
        while size := self._size():
            buffer = buffer if size <= len(buffer) else memoryview(bytearray(size))
            if self._in.readinto(buffer[:size]) < size:
                raise SystemExit
            yield buffer[:size]

    def _size(self) -> int:
        if len(head := self._in.read(4)) < 4:
            raise SystemExit
        return int.from_bytes(head, "big")

    def _receive(self) -> bytes:
        size = self._size()
        if len(data := self._in.read(size)) < size:
            raise SystemExit
        return data

    def _reply(self, message: bytes) -> None:
        self._out.write(sized(message))

    def _fail(self, error: OSError) -> None:
        name = errno.errorcode.get(error.errno or 0, "EIO")
        self._reply(encode(kinds.ERROR, errno=name, text=error.strerror or "Failed"))
        self._out.flush()


class Draft:
    """The next content of a file, which takes its place only when it is whole."""

    def __init__(self, path: bytes) -> None:
        self._path = path = os.path.realpath(path) if os.path.islink(path) else path
        self._old = None
        try:
            existing, self._old = _open_regular(path, os.O_WRONLY)
            os.close(existing)
        except FileNotFoundError:
            _make_parents(path)
        self._name = os.path.join(os.path.dirname(path), b".cordon-" + os.urandom(8).hex().encode())
        self._fd = os.open(self._name, _NEW, 0o644)

    def commit(self, chunks: Iterable[bytes | memoryview], is_executable: bool) -> None:
        try:
            try:
                for chunk in chunks:
                    _write_all(self._fd, chunk)
                if self._old and os.geteuid() == 0:
                    os.fchown(self._fd, self._old.st_uid, self._old.st_gid)
                mode = self._old.st_mode & 0o777 if self._old else 0o644
                os.fchmod(self._fd, mode | 0o111 if is_executable else mode)
            finally:
                os.close(self._fd)
            os.rename(self._name, self._path)
        except BaseException:
            os.unlink(self._name)
            raise


def _write_all(fd: int, content: bytes | memoryview) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[os.write(fd, rest) :]


def _skip(chunks: Iterator[memoryview]) -> None:
    for _ in chunks:
        pass


def _describe(name: bytes, status: os.stat_result) -> bytes:
    return encode(
        kinds.ENTRY,
        name=name,
        mode=status.st_mode,
        size=status.st_size,
        modified=status.st_mtime_ns // 1_000_000,
    )


def _open_regular(path: bytes, flags: int, just_listed: bool = False) -> tuple[int, os.stat_result]:
    # Look before opening, which would wake a FIFO's writer, and again after, against a swap.
    if not just_listed:
        _require_regular(os.stat(path).st_mode)
    fd = os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        _require_regular((status := os.fstat(fd)).st_mode)
    except OSError:
        os.close(fd)
        raise
    return fd, status


def _require_regular(mode: int) -> None:
    if stat.S_ISDIR(mode):
        raise OSError(errno.EISDIR, "It is a folder")
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "It is a FIFO, a device or a socket, not a regular file")


def _make_parents(path: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)


def empty(path: bytes) -> None:
    """Empties a folder by descriptor, which follows no link and needs no recursion."""
    stack = [(_enter(path, None), "")]
    try:
        while stack:
            fd, name = stack[-1]
            with os.scandir(fd) as entries:
                found = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
            for child, is_folder in found:
                try:
                    (os.rmdir if is_folder else os.unlink)(child, dir_fd=fd)
                except OSError as error:
                    if error.errno != errno.ENOTEMPTY:
                        raise
                    stack.append((_enter(os.fsencode(child), fd), child))
                    break
            else:
                os.close(stack.pop()[0])
                if stack:
                    os.rmdir(name, dir_fd=stack[-1][0])
    finally:
        for fd, _ in stack:
            os.close(fd)


def _enter(name: bytes, parent: int | None) -> int:
    fd = os.open(name, _FOLDER, dir_fd=parent)
    if not os.fstat(fd).st_mode & stat.S_IWUSR:
        try:
            os.fchmod(fd, 0o700)
        except OSError:
            pass
    return fd
