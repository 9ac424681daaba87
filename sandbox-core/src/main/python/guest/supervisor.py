"""The sandbox's first process. It spawns and relays, holds no secret and decides nothing.

The machine ends with it, and it ends when the channel closes, the lifetime runs out, or the JVM's
heartbeats stop.
"""

from __future__ import annotations

import os
import sys
import time

import kinds
import layout
import linux
import machine
import unheard
from channel import Channel, Stream
from eventloop import Loop
from messages import Message, encode
from network import Network
from task import disk_room
from tasks import Tasks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from callers import Callers

# The JVM keeps the real deadline and names the reason. This one is the backstop.
LIFETIME_GRACE = 2.0


class Supervisor:
    _tasks: Tasks
    _network: Network
    _callers: Callers | None = None

    def __init__(self) -> None:
        self._loop = Loop()
        self._channel = Channel(self._loop, self._on_open, self._on_note, lambda: os._exit(0))
        self._last_heard = time.monotonic()
        self._environment = b""
        self._patience = 0.0
        self._is_copy = False
        self._quiescing = False
        self._halted = False
        self._deadline = 0.0

    def run(self) -> None:
        while True:
            self._loop.turn()
            while self._quiescing:
                # The machine may now be stopped or copied, and its clock run on meanwhile.
                self._quiescing = False
                self._channel.quiesce(encode(kinds.QUIESCED, **self._tasks.measure()))
            self._channel.flush()

    def _on_open(self, stream: Stream, request: Message, raw: bytes) -> None:
        if request.kind == kinds.RUN and self._halted:
            stream.close()
        elif request.kind == kinds.RUN:
            self._tasks.run(stream, request, raw + self._environment)
        elif request.kind == kinds.ADOPT:
            self._tasks.adopt(stream, request)
        elif request.kind == kinds.FILES:
            self._tasks.serve_files(stream, raw)
        elif request.kind == kinds.SPARE:
            self._tasks.when_a_spare_waits(lambda: stream.note(encode(kinds.OK)))
        elif request.kind == kinds.DIAL:
            from ports import Dial

            Dial(self._loop, stream, request.number("port"))
        elif request.kind != kinds.PIPE:
            try:
                stream.note(self._call(request))
            except OSError as error:
                stream.note(encode(kinds.ERROR, text=str(error)))
            stream.close()

    def _call(self, request: Message) -> bytes:
        if request.kind == kinds.BOOT:
            if self._is_copy:
                machine.state_memory(request)
            else:
                self._tasks = Tasks(self._channel, machine.prepare(request), request)
                machine.complete(request)
                self._network = Network(self._channel)
            self._channel.large_writes_stall = not request.has("promptAcks")
            self._patience = request.number("patience") / 1000
            self._last_heard = time.monotonic()
            self._set_lifetime(request)
            return encode(kinds.OK, path=os.environb.get(b"PATH", b"")[:2048])
        if request.kind == kinds.FUNCTIONS:
            _load("callers", request.raw("source"))
            from callers import Callers

            self._callers = Callers(self._channel, request)
            return self._callers.describe()
        if request.kind == kinds.MOUNTS:
            return encode(kinds.OK, target=layout.targets)
        if request.kind == kinds.MEMBERS:
            members = self._tasks.members(request.number("task"))
            return encode(kinds.OK, pid=[*map(str, members)][:1000])
        if request.kind == kinds.STATUS and request.has("unheard"):
            printed, cut = unheard.take(unheard.PIECE)
            return encode(kinds.OK, printed=printed, cut=cut)
        if request.kind == kinds.STATUS and request.has("usage"):
            return encode(kinds.OK, **self._tasks.measure())
        if request.kind == kinds.HALT:
            self._halted = True
            self._set_lifetime(request)
            return encode(kinds.OK, left=self._tasks.halt())
        if request.kind == kinds.BIND:
            self._bind(request)
            if request.has("lifetime"):
                self._set_lifetime(request)
        elif request.kind != kinds.STATUS:
            raise OSError(f"The supervisor knows no request named {request.kind}")
        return encode(kinds.OK, quiet=self._tasks.quiet_millis(), room=disk_room())

    def _on_note(self, note: Message) -> None:
        self._last_heard = time.monotonic()
        if note.kind == kinds.QUIESCE:
            self._quiescing = True
        elif note.kind == kinds.PING:
            calm = ["1"] if self._patience and self._tasks.is_calm() else []
            self._channel.note(encode(kinds.PONG, nonce=note.raw("nonce"), calm=calm))
        elif note.kind == kinds.SIGNAL:
            self._tasks.signal(note.number("task"), note.text("name"))
        elif note.kind == kinds.STOP:
            self._tasks.stop()
            self._set_lifetime(note)
        elif note.kind == kinds.RESIZE:
            self._tasks.resize(note)
        elif note.kind == kinds.LOAD:
            _load(note.text("name"), note.raw("source"))
        elif note.kind == kinds.MARK:
            self._tasks.mark(note.number("task"))
        elif note.kind == kinds.INTERRUPT:
            self._tasks.interrupt(note)
        elif note.kind == kinds.PRESSURE:
            self._tasks.relieve_memory()
        elif note.kind == kinds.BIND:
            # One is sent right behind the boot. If that failed, the JVM must still hear why.
            if self._patience:
                self._bind(note)
        elif note.kind == kinds.COPIED:
            self._tasks.disown(set(map(int, note.all("keep"))))
            self._channel.forget_streams()
            if self._callers:
                self._callers.close()
                self._callers = None
            self._network.forget_questions()
            self._is_copy = True
            # That is the original's to report.
            unheard.take(unheard.MOST)
            # The clock may have run on, and the new session's lifetime is about to be given.
            self._deadline = 0.0
        elif note.kind in (kinds.LIFETIME, kinds.WAKE):
            if note.has("lifetime"):
                self._set_lifetime(note)
        elif note.kind == kinds.LISTEN:
            self._network.listen(note)
        elif note.kind == kinds.ANSWER:
            self._network.answer(note)
        else:
            raise SystemExit(f"The supervisor knows no note named {note.kind}.")

    def _bind(self, message: Message) -> None:
        machine.bind(message)
        self._environment = encode(kinds.BIND, bound=message.all("env"), start=layout.start)

    def _set_lifetime(self, message: Message) -> None:
        self._deadline = time.monotonic() + message.number("lifetime") / 1000 + LIFETIME_GRACE
        self._check_clock(self._deadline)

    def _check_clock(self, deadline: float) -> None:
        if deadline != self._deadline:
            return
        now = time.monotonic()
        if now >= self._deadline:
            raise SystemExit("The lifetime ran out.")
        if now >= self._last_heard + self._patience:
            raise SystemExit("The JVM's heartbeats stopped.")
        wait = min(deadline, self._last_heard + self._patience) - now
        self._loop.later(wait, lambda: self._check_clock(deadline))


def _load(name: str, source: bytes) -> None:
    if name not in sys.modules:
        module = sys.modules[name] = type(sys)(name)
        exec(compile(source, name + ".py", "exec"), module.__dict__)


def main() -> None:
    # What a provider's daemon left open would pass on to the workload, past every namespace.
    linux.close_all_but(0, 1, 2)
    Supervisor().run()
