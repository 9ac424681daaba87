"""Timer slack: how late Linux may wake a thread of gVisor's. Failing to set it only costs speed.

While a Go program is busy, its monitor thread, sysmon, wakes some 14,000 times a second. Each time
it interrupts a thread that the workload is waiting for, and that adds a sixth to a short command.
"""

from __future__ import annotations

import os
from contextlib import suppress

from cgroups import write

WIDE_NANOS, USUAL_NANOS = 1_000_000, 50_000
# sysmon also takes Go's processors back from threads that are blocked in a system call. A start
# makes many such calls, and stalls if sysmon is very late.
STARTING_NANOS = 200_000


def for_starting() -> None:
    """Is for the process that starts runsc, from which every thread inherits it."""
    _set("self", STARTING_NANOS)


def settle(kernel: int, done: set[str]) -> set[str]:
    """Leaves only sysmon late, since the other threads time the workload's sleeps.

    Those that sysmon starts inherit its slack, so this is repeated with the last result.
    """
    with suppress(OSError, ValueError):
        # They are listed by age, and sysmon is the first that Go starts.
        main, sysmon, *others = os.listdir(f"/proc/{kernel}/task")
        for thread in {main, sysmon, *others} - done:
            _set(thread, WIDE_NANOS if thread == sysmon else USUAL_NANOS)
        return {main, sysmon, *others}
    return done


def _set(thread: str, nanos: int) -> None:
    with suppress(OSError):
        write(f"/proc/{thread}/timerslack_ns", nanos)
