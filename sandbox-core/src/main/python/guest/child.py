"""What a process that was forked for a request does to become a command or a file worker.

An exception ends the process, so nothing runs with a step left out.
"""

from __future__ import annotations

import errno
import fcntl
import os
import sys

import kinds
import linux
from fileworker import FileWorker
from groups import Tree, write
from lean import Iterator, signal, socket
from messages import Message, encode

WORKLOAD = 1000
NOBODY = 65534
# A workload that runs as root has the ids below this.
ROOT_IDS = 4_000_000_000
# PortablePython.java puts the supervisor's Python here, if the image has none.
OWN_PYTHON = "/.cordon/python"
TAKE_TERMINAL = 0x540E


class Child:
    def __init__(
        self, supervisor: socket.socket, tree: Tree, processes: int, environment: dict[bytes, bytes]
    ) -> None:
        self._supervisor = supervisor
        self._tree = tree
        self._processes = processes
        self._environment = environment

    def _report(self, kind: str, **fields: str | int) -> None:
        self._supervisor.send(encode(kind, **fields))

    def _detach(self) -> None:
        signal.set_wakeup_fd(-1)
        os.setsid()
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT):
            signal.signal(ignored, signal.SIG_DFL)

    def _leave(self) -> None:
        self._supervisor.close()
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)

    def _serve_files(self) -> None:
        self._leave()
        if sys.executable.startswith(OWN_PYTHON):
            # The workload's rights do not reach that library, so nothing can be imported later.
            for name in ("hashlib", "re", "shutil"):
                __import__(name)
        # The workload's rights over files, under a real uid that it cannot signal or count.
        os.setresgid(WORKLOAD, WORKLOAD, WORKLOAD)
        os.setresuid(NOBODY, WORKLOAD, NOBODY)
        FileWorker().serve()

    def _run(self, task: int, request: Message, user: int) -> None:
        if request.has("columns"):
            fcntl.ioctl(0, TAKE_TERMINAL, 0)
            self._environment[b"TERM"] = b"xterm-256color"
        if self._tree.owns_uid:
            # Less one, since gVisor may leave out this process, which was started as root.
            linux.limit(linux.PROCESSES, self._processes - 1)
        else:
            # If the whole machine runs out of memory, the workload goes before the supervisor.
            write("/proc/self/oom_score_adj", 1000)
        os.setresgid(user, user, user)
        os.setresuid(user, user, user)
        try:
            os.chdir(cwd_of(request))
        except OSError as error:
            name = errno.errorcode.get(error.errno or 0, "EIO")
            self._report(kinds.FAILED, task=task, step="cwd", errno=name, text=error.strerror or "")
            return
        self._report(kinds.STARTED, task=task)
        _execute(request, environment_of(request, self._environment))


def exits() -> Iterator[tuple[int, int]]:
    """Reaps the children that have ended, and yields the pid and exit code of each."""
    try:
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            # Any child can make its parent its tracer, which then hears of its stops too.
            if not os.WIFSTOPPED(child[1]):
                yield child[0], os.waitstatus_to_exitcode(child[1])
    except ChildProcessError:
        pass


def environment_of(request: Message, env: dict[bytes, bytes]) -> dict[bytes, bytes]:
    for entry in request.all("bound") + request.all("env"):
        name, _, env[name] = entry.partition(b"=")
    return env


def cwd_of(request: Message) -> bytes:
    return request.raw("start") if request.has("usualCwd") else request.raw("cwd")


def arguments_of(request: Message) -> list[bytes]:
    if not request.has("line"):
        return request.all("arg")
    shell = b"/bin/bash" if os.path.exists("/bin/bash") else b"/bin/sh"
    return [shell, b"-c", b"--", request.raw("line")]


def candidates(name: bytes, env: dict[bytes, bytes]) -> list[bytes]:
    """Lists where a program may be, in the order of the PATH."""
    folders = [b""] if b"/" in name else env.get(b"PATH", b"").split(b":")
    return [os.path.join(folder, name) for folder in folders]


def _execute(request: Message, env: dict[bytes, bytes]) -> None:
    argv = arguments_of(request)
    code, problem = 127, "command not found"
    for program in candidates(argv[0], env):
        try:
            # A failed execve is traced, and costs far more than this look.
            os.stat(program)
            try:
                os.execve(program, argv, env)
            except OSError as error:
                if error.errno != errno.ENOEXEC:
                    raise
                os.execve(b"/bin/sh", [b"sh", b"--", program, *argv[1:]], env)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            code, problem = 126, error.strerror or "cannot be run"
    os.write(2, argv[0] + b": " + problem.encode() + b"\n")
    os._exit(code)
