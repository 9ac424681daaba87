"""Does what Daytona's daemon does for one terminal, on its own streams: terminal.py REQUEST"""

from __future__ import annotations

import json
import os
import pty
import sys
import threading


def copy(source: int, target: int) -> None:
    try:
        while data := os.read(source, 32 * 1024):
            while data:
                data = data[os.write(target, data) :]
    except OSError:
        # That is how a terminal ends.
        return


def main() -> int:
    request = json.loads(sys.argv[1])
    os.makedirs(entrypoint := os.path.expanduser("~/.daytona/sessions/entrypoint"))
    os.mkfifo(entrypoint + "/input.pipe")
    os.open(entrypoint + "/input.pipe", os.O_RDWR)
    shell, terminal = pty.fork()
    if not shell:
        os.chdir(request["cwd"])
        os.execve("/bin/bash", ["bash", "-i", "-l"], {**os.environ, **request["envs"]})
    threading.Thread(target=copy, args=[0, terminal], daemon=True).start()
    copy(terminal, 1)
    return os.waitstatus_to_exitcode(os.waitpid(shell, 0)[1])


if __name__ == "__main__":
    sys.exit(main())
