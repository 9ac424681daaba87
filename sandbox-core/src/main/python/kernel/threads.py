"""Stops the threads of a cell that was interrupted, since only the main thread gets a signal."""

from __future__ import annotations

import sys
import time
from typing import Any

PATIENCE_SECONDS = 0.5


def running() -> set[int]:
    return set(sys._current_frames())


def stop_all_but(spared: set[int]) -> None:
    """One that is blocked for longer than this waits still ends, at its next line of Python."""
    if not running() - spared:
        return
    import ctypes

    # A pool's worker would catch the exception and go on to the next job.
    pools: Any = getattr(sys.modules.get("concurrent.futures.thread"), "_threads_queues", {})
    for worker, jobs in list(pools.items()):
        if worker.ident not in spared:
            _cancel(jobs)
    for thread in running() - spared:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread), ctypes.py_object(SystemExit)
        )
    deadline = time.monotonic() + PATIENCE_SECONDS
    while running() - spared and time.monotonic() < deadline:
        time.sleep(0.01)


def _cancel(jobs: Any) -> None:
    import queue

    try:
        while job := jobs.get_nowait():
            job.future.cancel()
        # It tells the workers to leave.
        jobs.put(None)
    except queue.Empty:
        pass
