"""Holds a running sandbox to its memory, its CPU share and its lifetime."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

import slack
from brake import Brake
from cgroups import Cgroup
from eventloop import Loop
from messages import Message, encode
from meter import Meter
from throttle import CPU_SECONDS, Throttle

MIB = 1 << 20

# Memory is sampled the more often the nearer it is to the limit, for a hog of this many bytes a
# second.
FASTEST_HOG = 4096 * MIB
LONGEST_FREE_START = 1.0

# How long the supervisor has to bring the workload back under its limit.
LONGEST_PRESSURE = 15


def hard_memory(launch: Message) -> int:
    """Returns where the whole sandbox dies: with room for its kernel too."""
    return launch.number("hardMemory") + 64 * MIB


class Watch:
    def __init__(
        self,
        loop: Loop,
        launch: Message,
        meter: Meter,
        brake: Brake,
        cgroup: Cgroup | None,
        tell: Callable[[bytes], None],
        end: Callable[[str, str], None],
    ) -> None:
        """`end` destroys the sandbox. It is given the cause and any last words."""
        self._loop = loop
        self._id = launch.text("id")
        self._meter = meter
        self._cgroup = cgroup
        self._tell = tell
        self._end = end
        self._memory = launch.number("memory")
        self._hard_memory = hard_memory(launch)
        self._cpus = launch.number("millicpus") / 1000
        self._throttle = (
            None if cgroup else Throttle(meter, brake, self._cpus, self._tell_throttled)
        )
        self.peak = 0
        self._within_memory_at = 0.0
        self._cpu_is_limited = False
        self._throttled = 0
        self._settled_threads: set[str] = set()
        self._armed = False
        self._closed = False
        # Raised to call off the looks that are scheduled.
        self._round = 0
        self.extend(launch)

    def extend(self, message: Message) -> None:
        self._deadline = time.monotonic() + message.number("lifetime") / 1000

    @property
    def sampled_cpu(self) -> float:
        """The seconds used as of the last look, where there is no cgroup to keep count."""
        return self._throttle.used if self._throttle else 0.0

    def end_if_overdue(self) -> None:
        if time.monotonic() >= self._deadline:
            self._end("lifetime", "")

    def limit_cpu_soon(self) -> None:
        """gVisor's own start is not held to the workload's share, which may be tiny."""
        self._loop.later(LONGEST_FREE_START, self.limit_cpu)

    def begin_restore(self) -> None:
        self.limit_cpu_soon()
        if self._cgroup is None:
            self._loop.later(0.1, self._look_at_restore)

    def limit_cpu(self) -> None:
        """Also starts the looks that enforce the lifetime and notice a cgroup's kills."""
        if self._closed or self._cpu_is_limited:
            return
        self._cpu_is_limited = True
        try:
            if self._cgroup:
                self._cgroup.limit_cpu(self._cpus)
            if self._throttle:
                self._throttle.begin()
        except OSError as error:
            self._end("failed", f"Its CPU limit cannot be set: {error}")
        self._soon(CPU_SECONDS, self._look_at_cpu)

    def arm(self) -> None:
        """Starts watching memory. The meter must have found the sandbox's kernel."""
        self._armed = True
        self._within_memory_at = time.monotonic()
        self._look_at_memory()

    def suspend(self) -> None:
        self._round += 1

    def resume(self) -> None:
        self._round += 1
        self._within_memory_at = time.monotonic()
        self._soon(0.02, self._look_at_memory)
        self._soon(CPU_SECONDS, self._look_at_cpu)

    def close(self) -> None:
        self._closed = True

    def _soon(self, seconds: float, look: Callable[[], None]) -> None:
        asked_in = self._round

        def look_if_wanted() -> None:
            if asked_in == self._round and not self._closed:
                look()

        self._loop.later(seconds, look_if_wanted)

    def _look_at_restore(self) -> None:
        """A restored workload runs before the sandbox is armed, here with no cgroup to cap it."""
        if self._closed or self._armed:
            return
        with suppress(OSError, ValueError):
            # Found anew each time, since a restore replaces the memory file.
            if self._meter.find_kernel() and sum(self._meter.memory()) > self._hard_memory:
                self._end("memory", "")
        self._loop.later(0.1, self._look_at_restore)

    def _look_at_memory(self) -> None:
        try:
            guest, kernel = self._meter.memory()
        except (OSError, ValueError):
            # Its kernel is on the way out. Nothing may run on unmeasured in case it is not.
            self._loop.later(1, lambda: self._end("exited", ""))
            return
        self.peak = max(self.peak, guest + kernel)
        room = self._hard_memory - guest - kernel
        if guest <= self._memory:
            self._within_memory_at = time.monotonic()
        if room < 0 or time.monotonic() - self._within_memory_at > LONGEST_PRESSURE:
            self._end("memory", "")
            return
        if guest > self._memory:
            self._tell(encode("pressure", id=self._id))
        wait = min(room, self._memory - guest) / FASTEST_HOG
        self._soon(min(max(wait, 0.01), 0.25), self._look_at_memory)

    def _look_at_cpu(self) -> None:
        self.end_if_overdue()
        if self._closed:
            return
        if self._armed:
            self._settled_threads = slack.settle(self._meter.kernel, self._settled_threads)
        if self._cgroup is None:
            assert self._throttle is not None
            self._soon(self._throttle.look(), self._look_at_cpu)
            return
        if self._cgroup.ran_out_of_memory():
            self._end("memory", "")
            return
        periods = self._cgroup.throttled_periods()
        if periods > self._throttled:
            self._tell_throttled(100 * (periods - self._throttled))
        self._throttled = periods
        self._soon(0.25, self._look_at_cpu)

    def _tell_throttled(self, millis: int) -> None:
        self._tell(encode("throttled", id=self._id, millis=millis))
