"""The sandbox's end of the channel. Channel.java describes the frames."""

from __future__ import annotations

import os
import select

import linux
import unheard
from eventloop import Loop, Outbox
from lean import Callable, socket, struct
from messages import Message

OPEN, DATA, END, CREDIT, NOTE, CLOSE = range(1, 7)
HEADER = struct.Struct(">IBI")
WINDOW = 512 * 1024
WIDE_WINDOW = 4 * WINDOW
MAX_DATA = 512 * 1024
SMALL_BUFFER = 16 * 1024
GATHERED = 4096
# A larger write can stall for 40 ms on gVisor's loopback, if that delays its acknowledgements.
SEGMENT = 64 * 1024


class Channel:
    def __init__(
        self,
        loop: Loop,
        on_open: Callable[[Stream, Message, bytes], None],
        on_note: Callable[[Message], None],
        on_end: Callable[[], None],
    ) -> None:
        self.loop = loop
        self.streams: dict[int, Stream] = {}
        self._on_open = on_open
        self._on_note = on_note
        self._on_end = on_end
        self._out = Outbox(loop, 1, on_end)
        # Both grow when much passes through. Fresh memory for each read would fault in every page.
        self._incoming = memoryview(bytearray(SMALL_BUFFER))
        self._outgoing = memoryview(bytearray(SMALL_BUFFER))
        self._filled = 0
        self._unhurried: list[bytes] = []
        self.fed: set[_Sink] = set()
        self._last_id = 0
        self.large_writes_stall = True
        os.set_blocking(0, False)
        loop.on_readable(0, self._read)

    def send(self, kind: int, stream: int, payload: bytes = b"") -> None:
        self._release_unhurried()
        self._out.pending += [HEADER.pack(len(payload), kind, stream), payload]

    def note_unhurried(self, stream: int, message: bytes) -> None:
        """Sends it ahead of the next frame, or in a moment, since each write wakes the JVM."""
        self._unhurried += [HEADER.pack(len(message), NOTE, stream), message]
        self.loop.later(0.01, self._release_unhurried)

    def _release_unhurried(self) -> None:
        self._out.pending += self._unhurried
        self._unhurried.clear()

    def note(self, message: bytes) -> None:
        self.send(NOTE, 0, message)

    def flush(self) -> None:
        self._out.flush()

    def quiesce(self, last_words: bytes) -> None:
        """Sends all that is waiting, and does nothing more until the JVM has spoken."""
        if not self._filled:
            self._incoming = memoryview(bytearray(SMALL_BUFFER))
        self._outgoing = memoryview(bytearray(SMALL_BUFFER))
        linux.return_free_memory()
        self.note(last_words)
        while self._out.pending:
            select.select([], [1], [])
            self.flush()
        select.select([0], [], [])
        self._read()

    def forget_streams(self) -> None:
        """Starts afresh with a JVM that knows nothing of the streams so far."""
        for stream in list(self.streams.values()):
            stream.close()
        self._out.pending.clear()
        self._last_id = 0

    def open(self, message: bytes) -> Stream:
        self._last_id += 2
        self.send(OPEN, self._last_id, message)
        return Stream(self, self._last_id)

    def relay(self, stream: int, fd: int, most: int) -> int:
        """Sends what one read gives, and returns how much that was."""
        buffer = self._outgoing
        count = os.readv(fd, [buffer[HEADER.size : HEADER.size + most]])
        if 0 < count <= GATHERED:
            # It goes out with the rest of this turn, since each write wakes the JVM.
            self.send(DATA, stream, bytes(buffer[HEADER.size : HEADER.size + count]))
        elif count:
            HEADER.pack_into(buffer, 0, count, DATA, stream)
            self._release_unhurried()
            self._out.pending.append(buffer[: HEADER.size + count])
            self._out.flush()
            self._out.keep()
        if HEADER.size + count == len(buffer) and count < MAX_DATA:
            self._outgoing = memoryview(bytearray(HEADER.size + min(4 * count, MAX_DATA)))
        return count

    def _read(self) -> None:
        buffer = self._incoming
        try:
            count = os.readv(0, [buffer[self._filled :]])
        except BlockingIOError:
            return
        if not count:
            self._on_end()
        filled, at, end = self._filled + count, 0, 0
        while filled - at >= HEADER.size:
            size, kind, stream = HEADER.unpack_from(buffer, at)
            end = at + HEADER.size + size
            if end > filled:
                break
            self._dispatch(kind, stream, buffer[at + HEADER.size : end])
            at = end
        # One write for all of a stream's frames, since each write wakes its reader.
        while self.fed:
            self.fed.pop().pass_on()
        self._filled = filled - at
        if filled == len(buffer) and (filled < 2 * MAX_DATA or at == 0):
            self._incoming = memoryview(bytearray(max(2 * filled, end - at + SMALL_BUFFER)))
        self._incoming[: self._filled] = buffer[at:filled]

    def _dispatch(self, kind: int, stream_id: int, payload: memoryview) -> None:
        if stream_id == 0:
            # It is valid only for now.
            self._on_note(Message(payload))
        elif kind == OPEN:
            raw = bytes(payload)
            self._on_open(Stream(self, stream_id), Message(raw), raw)
        elif stream_id in self.streams:
            self.streams[stream_id].receive(kind, payload)


class Stream:
    """Carries a source descriptor's bytes to the JVM, and the JVM's bytes to a sink."""

    def __init__(self, channel: Channel, stream_id: int) -> None:
        self.id = stream_id
        self.on_close: Callable[[], None] | None = None
        self._channel = channel
        self._loop = channel.loop
        self._credit = WINDOW if stream_id % 2 else WINDOW // 4
        self._source: int | None = None
        self._last_bytes: int | None = None
        self._sink: _Sink | None = None
        self._is_socket = False
        self._open = True
        channel.streams[stream_id] = self

    def widen(self) -> None:
        """Gives the room that the JVM gives to the few streams that carry whole files."""
        self._credit = WIDE_WINDOW

    def read_from(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self._source = fd
        self._loop.on_readable(fd, self._relay)

    def write_to(self, fd: int) -> None:
        self._sink = _Sink(self._channel, fd, self, self._is_socket)

    def carry(self, connection: socket.socket) -> None:
        self._is_socket = True
        self.write_to(os.dup(connection.fileno()))
        self.read_from(connection.detach())

    def note(self, message: bytes) -> None:
        self.send(NOTE, message)

    def send(self, kind: int, payload: bytes = b"") -> None:
        if self._open:
            self._channel.send(kind, self.id, payload)

    def end_with_what_is_waiting(self) -> None:
        """Ends the source after the bytes now in its pipe, whoever still holds the other end."""
        if self._source is not None:
            self._last_bytes = linux.unread(self._source)
            if self._last_bytes == 0:
                self._end_source(discard=True)

    def take_source(self) -> int | None:
        """Gives the source's descriptor away, open."""
        fd, self._source = self._source, None
        if fd is not None:
            self._loop.on_readable(fd, None)
        return fd

    def copy_sink(self) -> int | None:
        return self._sink.copy() if self._sink else None

    def discard_source(self) -> None:
        if self._source is not None:
            self._end_source(discard=True)

    def close(self) -> None:
        self.send(CLOSE)
        self._release()

    def receive(self, kind: int, payload: memoryview) -> None:
        if kind == CREDIT:
            self._credit += int.from_bytes(payload, "big")
            if self._source is not None:
                self._loop.on_readable(self._source, self._relay)
        elif kind == CLOSE:
            self._release()
        elif self._sink is not None:
            self._sink.take(payload if kind == DATA else None)
            self._channel.fed.add(self._sink)

    def _release(self) -> None:
        if not self._open:
            return
        self._open = False
        del self._channel.streams[self.id]
        if self._source is not None:
            self._end_source(discard=self._last_bytes is not None)
        if self._sink is not None:
            self._sink.abandon()
        if self.on_close is not None:
            self.on_close()

    def _relay(self) -> None:
        assert self._source is not None
        try:
            most = min(self._credit, self._last_bytes or MAX_DATA)
            count = self._channel.relay(self.id, self._source, most)
        except BlockingIOError:
            return
        except OSError:
            self.close()
            return
        if not count:
            self._end_source(discard=False)
            return
        self._credit -= count
        if self._credit == 0:
            self._loop.on_readable(self._source, None)
        if self._last_bytes is not None:
            self._last_bytes -= count
            if self._last_bytes == 0:
                self._end_source(discard=True)

    def _end_source(self, discard: bool) -> None:
        assert self._source is not None
        fd, self._source = self._source, None
        self.send(END)
        if discard:
            # Closing the pipe would kill a background child with SIGPIPE at its next log line.
            self._loop.on_readable(fd, lambda: _keep_unheard(self._loop, fd))
        else:
            self._loop.close(fd)


def _keep_unheard(loop: Loop, fd: int) -> None:
    try:
        if not unheard.read(fd):
            loop.close(fd)
    except BlockingIOError:
        pass


class _Sink(Outbox):
    """Gives credit for bytes only once they are written, so a slow reader slows their sender."""

    def __init__(self, channel: Channel, fd: int, stream: Stream, is_socket: bool) -> None:
        super().__init__(channel.loop, fd, self._broken)
        self._may_stall = is_socket and channel.large_writes_stall
        self._stream = stream
        self._is_socket = is_socket
        self._owed = 0
        self._ended = False
        self._closed = False

    def take(self, data: memoryview | None) -> None:
        if data is None:
            self._ended = True
        elif not self._closed:
            self.pending.append(data)

    def pass_on(self) -> None:
        self.resume()
        self.keep()

    def _write(self) -> int:
        if not self._may_stall or sum(map(len, self.pending[:512])) <= SEGMENT:
            return super()._write()
        written = 0
        for entry in self.pending:
            for at in range(0, len(entry), SEGMENT):
                piece = memoryview(entry)[at : at + SEGMENT]
                try:
                    count = os.write(self._fd, piece)
                except BlockingIOError:
                    return written
                written += count
                if count < len(piece):
                    return written
        return written

    def resume(self) -> None:
        self._owed += self.flush()
        if self._owed >= WINDOW // 4:
            self._stream.send(CREDIT, self._owed.to_bytes(4, "big"))
            self._owed = 0
        if self._ended and not self.pending:
            self._close(cleanly=True)

    def copy(self) -> int | None:
        return None if self._closed else os.dup(self._fd)

    def abandon(self) -> None:
        # What came before an abort is still delivered, as far as it can be at once.
        self.flush()
        if not self._ended:
            self._close(cleanly=False)

    def _broken(self) -> None:
        self._close(cleanly=False)
        self._stream.close()

    def _close(self, cleanly: bool) -> None:
        if self._closed:
            return
        self._closed = True
        self.pending.clear()
        if self._is_socket:
            _finish(self._fd, cleanly)
        self._loop.close(self._fd)


def _finish(fd: int, cleanly: bool) -> None:
    connection = socket.socket(fileno=fd)
    try:
        if cleanly:
            connection.shutdown(socket.SHUT_WR)
        else:
            # A reset, so that a cut download cannot pass for a whole one.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    except OSError:
        pass
    connection.detach()
