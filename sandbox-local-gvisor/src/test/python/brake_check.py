"""Brakes a stand-in for gVisor, and prints which of its processes get which signal, in order.

The moments at which a signal harms the real one last microseconds. The stand-in stays in them: it
has a stub that it stopped itself, beside one that sleeps and one that spins.
"""

from __future__ import annotations

import os
import signal
import threading
import time

import brake
from eventloop import Loop
from meter import Census, Meter

LONGEST = 240


def stub(name: str, tell: int) -> None:
    if os.fork():
        return
    os.write(tell, f"{os.getpid()} {name}\n".encode())
    if name == "stopped":
        os.kill(os.getpid(), signal.SIGSTOP)
    end = time.monotonic() + LONGEST
    while name == "spinning" and time.monotonic() < end:
        pass
    time.sleep(LONGEST)
    os._exit(0)


def kernel(tell: int) -> None:
    stub("stopped", tell)
    os.waitpid(-1, os.WUNTRACED)
    stub("sleeping", tell)
    stub("spinning", tell)
    threading.Thread(target=time.sleep, args=(LONGEST,)).start()
    os.write(tell, f"{os.getpid()} kernel\n".encode())
    time.sleep(LONGEST)
    os._exit(0)


def check(names: dict[int, str]) -> None:
    loop, meter, send = Loop(), Meter(Census(), os.getpid()), brake.send

    def stopped() -> list[str]:
        return sorted(names[each.pid] for each in meter.survey() if each.state == "T")

    def note(pid: int, number: int) -> None:
        early = names[pid] != "kernel" and "kernel" not in stopped()
        print(signal.Signals(number).name, names[pid] + (" while the kernel runs" if early else ""))
        send(pid, number)

    brake.send = note
    # So that a busy machine cannot change the order.
    brake.PATIENCE_SECONDS = LONGEST
    subject = brake.Brake(loop, meter)
    subject.apply()
    end = time.monotonic() + LONGEST / 4
    while len(stopped()) < len(names) and time.monotonic() < end:
        loop.later(0.01, lambda: None)
        loop.turn()
    print("braked:", *stopped())
    subject.release()
    print("released:", *stopped())


def main() -> None:
    hear, tell = os.pipe()
    if not os.fork():
        kernel(tell)
    with os.fdopen(hear) as lines:
        names = {int(pid): name for pid, name in (lines.readline().split() for _ in range(4))}
    try:
        check(names)
    finally:
        for pid in names:
            os.kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    main()
