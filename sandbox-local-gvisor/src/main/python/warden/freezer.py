"""Freezes, thaws and copies a sandbox, and ends one that is damaged while it is frozen."""

from __future__ import annotations

from collections.abc import Callable

from brake import Brake
from control import Control
from deaths import Deaths
from eventloop import Loop
from messages import Message, encode
from watch import Watch

# When a frozen sandbox is first looked at, and how often from then on.
SETTLING_SECONDS, FROZEN_SECONDS = 0.02, 2.0


class Freezer:
    def __init__(
        self,
        loop: Loop,
        control: Control,
        brake: Brake,
        watch: Watch,
        tell: Callable[[bytes], None],
        end: Callable[[str, str], None],
    ) -> None:
        """`end` destroys the sandbox. It is given the cause and any last words."""
        self._loop = loop
        self._control = control
        self._brake = brake
        self._watch = watch
        self._tell = tell
        self._end = end
        # The processes that last as long as a sound sandbox does.
        self.vital: set[int] = set()
        self._deaths = Deaths(loop, self._end_as_damaged)
        self._frozen = False
        self._freezes = 0
        self._kernel_paused = False
        self._closed = False

    def obey(self, order: Message) -> None:
        """Says "done" for all but a thaw."""
        faults: list[str] = []
        if order.kind == "checkpoint":
            options = ["--leave-running", "--compression=none", "--image-path", order.text("to")]
            self._run(["checkpoint", *options], faults.append)
            self._control.then(lambda: self._freeze() if self._kernel_paused else None)
        elif order.kind == "freeze":
            if order.has("workload"):
                # gVisor takes a stopped process that it believes to be running for a hung one.
                self._kernel_paused = True
                self._run(["pause"], self._give_up)
            self._control.then(self._freeze)
        else:
            if self._kernel_paused:
                self._kernel_paused = False
                self._run(["resume"], self._give_up)
            self._control.then(self._thaw)
            return
        self._control.then(lambda: self._tell(encode("done", id=order.text("id"), fault=faults)))

    def close(self) -> None:
        """For a sandbox that is being killed, whose numbers will pass to other processes."""
        self._closed = True
        self._deaths.forget()
        self._brake.forget()

    def _run(self, arguments: list[str], on_failure: Callable[[str], None]) -> None:
        def start() -> None:
            self._thaw()
            self._control.start(arguments, lambda fault: on_failure(fault) if fault else None)

        self._control.then(start)

    def _freeze(self) -> None:
        if not self._closed and not self._frozen:
            self._watch.suspend()
            self._frozen = True
            self._freezes += 1
            self._brake.apply()
            freeze = self._freezes
            self._loop.later(SETTLING_SECONDS, lambda: self._look(freeze))

    def _look(self, freeze: int) -> None:
        if not self._frozen or freeze != self._freezes:
            return
        self._watch.end_if_overdue()
        self._end_if_damaged()
        if not self._closed:
            self._deaths.watch(self.vital | self._brake.stopped)
            self._loop.later(FROZEN_SECONDS, lambda: self._look(freeze))

    def _thaw(self) -> None:
        self._end_if_damaged()
        if self._frozen and not self._closed:
            self._frozen = False
            self._brake.release()
            self._deaths.forget()
            self._watch.resume()

    def _end_if_damaged(self) -> None:
        """Awake, a sandbox's processes notice each other's deaths. Stopped, none of them can."""
        if self._frozen and self._deaths.has_any(self.vital | self._brake.stopped):
            self._end_as_damaged()

    def _end_as_damaged(self) -> None:
        if not self._closed:
            self._give_up("One of its processes on the host was killed while it was stopped.")

    def _give_up(self, fault: str) -> None:
        self._end("failed", fault)
