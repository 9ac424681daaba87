"""Holds a sandbox to its CPU share where there is no cgroup, by pausing its processes."""

from __future__ import annotations

import time
from collections.abc import Callable

from brake import Brake
from meter import Meter

CPU_SECONDS = 0.1

# A sandbox may save up this many seconds of its CPU share.
CPU_BURST = 0.2


class Throttle:
    def __init__(
        self, meter: Meter, brake: Brake, cpus: float, on_pause: Callable[[int], None]
    ) -> None:
        """The callback is given the length of each pause, in milliseconds."""
        self._meter = meter
        self._brake = brake
        self._cpus = cpus
        self._on_pause = on_pause
        self.used = 0.0
        self._used_at = time.monotonic()
        self._debt = 0.0

    def begin(self) -> None:
        self.used, self._used_at = self._meter.cpu_seconds(), time.monotonic()

    def look(self) -> float:
        """Pauses a sandbox that is ahead of its CPU share, and returns when to look again."""
        now, before = time.monotonic(), self.used
        self.used = self._meter.cpu_seconds()
        self._debt += self.used - before - (now - self._used_at) * self._cpus
        self._debt = max(self._debt, -CPU_BURST * self._cpus)
        self._used_at = now
        if self._brake.is_on:
            self._brake.release()
            # The smaller the share, the shorter the run, which keeps each pause short too.
            return CPU_SECONDS * min(1, self._cpus)
        if self._debt <= 0:
            return CPU_SECONDS
        self._brake.apply()
        pause = self._debt / self._cpus
        self._on_pause(int(pause * 1000))
        return pause
