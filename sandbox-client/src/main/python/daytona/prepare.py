"""As root, readies the sandbox and becomes its supervisor: prepare.py DAEMON_PID ARG..."""

from __future__ import annotations

import os
import sys


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def main() -> None:
    # The daemon has the image's variables, before a login shell and sudo had their way with them.
    entries = read(f"/proc/{sys.argv[1]}/environ").split(b"\0")
    variables = dict(entry.partition(b"=")[::2] for entry in entries if entry.find(b"=") > 0)
    # The daemon's user may have the same uid as the workload, which must own nothing of this.
    for pipe in (0, 1, 2):
        os.fchown(pipe, 0, 0)
    # The FIFOs there lead to the entrypoint, outside the enclosure.
    if os.path.isdir(state := variables.get(b"HOME", b"") + b"/.daytona"):
        os.chown(state, 0, 0)
        os.chmod(state, 0o700)
    # Sysbox puts every process in this cgroup, and leaves it to them to hand controllers down.
    if read("/proc/self/cgroup") == b"0::/init.scope\n":
        with open("/sys/fs/cgroup/cgroup.subtree_control", "w") as file:
            file.write("+pids +memory +cpu")
    os.execve(sys.executable, [sys.executable, *sys.argv[2:]], variables)


if __name__ == "__main__":
    main()
