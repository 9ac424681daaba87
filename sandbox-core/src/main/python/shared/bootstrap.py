"""Loads a program's modules from standard input, then runs the last one's main().

Only this file travels on a command line, so a machine needs Python and nothing else.
"""

import os
import sys


def read(count: int) -> bytes:
    # Unbuffered, since the bytes after the modules belong to the program.
    data = b""
    while len(data) < count:
        more = os.read(0, count - len(data))
        if not more:
            sys.exit(1)
        data += more
    return data


def load() -> None:
    parts = read(int.from_bytes(read(4), "big")).decode().split("\0")
    for name, source in zip(parts[::2], parts[1::2]):
        module = sys.modules[name] = type(sys)(name)
        exec(compile(source, name + ".py", "exec"), module.__dict__)
    sys.modules[parts[-2]].main()


if sys.version_info[:2] < (3, 9):  # noqa: UP036
    sys.exit("Cordon needs Python 3.9 or newer, and this is " + sys.version.split()[0])
load()
