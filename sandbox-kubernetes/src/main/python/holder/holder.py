"""A pod's first process. It keeps the container alive only while a supervisor runs in it.

The supervisor comes by exec, so nothing of the channel reaches the node's logs. When this process
exits, the kernel kills all else in the container. It takes the seconds to wait for a supervisor.
"""

from __future__ import annotations

import os
import signal
import sys
import time

# How the JVM starts Python. The supervisor's children inherit this, but have higher numbers.
MARK = b"\0-I\0-S\0-B\0-c\0"


def is_supervisor(pid: int) -> bool:
    try:
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            return MARK in file.read()
    except OSError:
        return False


def await_supervisor(patience: float) -> int:
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
            if pid != os.getpid() and is_supervisor(pid):
                return pid
        time.sleep(0.1)
    sys.exit("No supervisor came.")


def main() -> None:
    # A first process ignores each signal that it does not handle.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    supervisor = await_supervisor(float(sys.argv[1]))
    while is_supervisor(supervisor):
        time.sleep(0.25)


main()
