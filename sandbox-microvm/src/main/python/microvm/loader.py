"""Runs launcher.py on the order that comes first on its input: a length, and JSON of that length.

The order has the launcher's modules too, which would otherwise fill its command line.
"""

import json
import os
import sys


def read(count: int) -> bytes:
    # Unbuffered, since what follows is the guest's.
    data = b""
    while len(data) < count:
        data += os.read(0, count - len(data)) or sys.exit(1)
    return data


order = json.loads(read(int.from_bytes(read(4), "big")))
for name in ("jail", "launcher"):
    module = sys.modules[name] = type(sys)(name)
    exec(compile(order.pop(name), name + ".py", "exec"), module.__dict__)
sys.modules["launcher"].main(order)
