"""Loads a program's modules from standard input, then runs the last one's main().

Only this file travels on a command line, so a machine needs Python and nothing else.
"""

import marshal
import os
import select
import sys


def read(count: int) -> bytes:
    # Unbuffered, since the bytes after the modules belong to the program.
    data = b""
    while len(data) < count:
        # A remote stream may never close, and there is no heartbeat yet.
        if not select.select([0], [], [], 120)[0]:
            sys.exit("The program did not arrive.")
        more = os.read(0, count - len(data))
        if not more:
            sys.exit(1)
        data += more
    return data


def load() -> str:
    text, _, compiled = read(int.from_bytes(read(4), "big")).partition(b"\0\0")
    parts = text.decode().split("\0")
    names, sources = parts[::2], parts[1::2]
    # Compiling takes a tenth of a sandbox's start, so the host's Python may have done it.
    version = sys.version.encode() + b"\0"
    if compiled.startswith(version):
        codes = marshal.loads(compiled[len(version) :])
    else:
        codes = [compile(source, name + ".py", "exec") for name, source in zip(names, sources)]
    if sys.argv[1:] == ["compile"]:
        sys.stdout.buffer.write(version + marshal.dumps(codes))
        sys.exit()
    for name, code in zip(names, codes):
        module = sys.modules[name] = type(sys)(name)
        exec(code, module.__dict__)
    return names[-1]


if sys.version_info[:2] < (3, 9):  # noqa: UP036
    sys.exit("Cordon needs Python 3.9 or newer, and this is " + sys.version.split()[0])
# Not from within load, which would hold on to the sources in every fork.
sys.modules[load()].main()
