"""Takes as much as it is told to and no more. The first argument names a function."""

import os
import sys
import time

MIB = 1 << 20


def disk(path: str, mebibytes: str) -> None:
    with open(path, "wb") as file:
        for _ in range(int(mebibytes)):
            # Random, so that a file system which compresses is filled too.
            file.write(os.urandom(MIB))


def memory(mebibytes: str, hold_seconds: str) -> None:
    held = []
    for _ in range(int(mebibytes) // 4):
        held.append(b"x" * (4 * MIB))
        time.sleep(0.02)
    time.sleep(float(hold_seconds))
    print("held", 4 * len(held), sep="=")


def fork(count: str) -> None:
    """Its children do not fork, and all of them live until the last has been started."""
    release, hold = os.pipe()
    started = 0
    try:
        while started < int(count):
            if os.fork() == 0:
                os.close(hold)
                os.read(release, 1)
                os._exit(0)
            started += 1
    except OSError as error:
        sys.exit(f"fork: {error.strerror}")
    finally:
        print("started", started, sep="=")
        os.close(hold)
        for _ in range(started):
            os.wait()


def sleep(seconds: str) -> None:
    time.sleep(float(seconds))
    print("slept", seconds, sep="=")


def sleepers() -> None:
    count = 0
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                count += b"\0sleep\0" in file.read()
        except OSError:
            pass
    print("sleepers", count, sep="=")


globals()[sys.argv[1]](*sys.argv[2:])
