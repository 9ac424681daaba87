"""A process of its own that starts the workload's processes and reports how they end.

A fork can take seconds on a busy machine, and the supervisor must go on answering meanwhile. The
spawner holds no part of the channel, so no child can inherit it.
"""

from __future__ import annotations

import errno
import os
import resource
import signal
import socket

from eventloop import Loop
from fileworker import FileWorker
from groups import Group
from messages import Message, encode

WORKLOAD = 1000
NOBODY = 65534


def start(processes: int) -> socket.socket:
    """Returns a socket that takes a task's id with its four descriptors, and gives reports."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    if os.fork() == 0:
        try:
            ours.close()
            null = os.open(os.devnull, os.O_RDWR)
            os.dup2(null, 0)
            os.dup2(null, 1)
            os.close(null)
            _Spawner(theirs, processes).run()
        finally:
            os._exit(1)
    theirs.close()
    return ours


class _Spawner:
    def __init__(self, supervisor: socket.socket, processes: int) -> None:
        self._supervisor = supervisor
        self._processes = processes
        self._tasks: dict[int, int] = {}
        self._wake, self._waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)

    def run(self) -> None:
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        signal.set_wakeup_fd(self._waker, warn_on_full_buffer=False)
        loop = Loop()
        loop.on_readable(self._supervisor.fileno(), self._spawn)
        loop.on_readable(self._wake, self._reap)
        while True:
            loop.turn()

    def _spawn(self) -> None:
        data, fds, _, _ = socket.recv_fds(self._supervisor, 64, 4)
        task = int(data)
        try:
            pid = os.fork()
        except OSError as error:
            self._report("failed", task, step="fork", text=error.strerror or "")
            self._report("exit", task, code=126)
        else:
            if pid == 0:
                try:
                    self._become(task, fds)
                finally:
                    os._exit(126)
            self._tasks[pid] = task
        for fd in fds:
            os.close(fd)

    def _reap(self) -> None:
        os.read(self._wake, 4096)
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                # With CLONE_PARENT, a command can give the spawner children that it never started.
                if child[0] in self._tasks:
                    code = os.waitstatus_to_exitcode(child[1])
                    self._report("exit", self._tasks.pop(child[0]), code=code)
        except ChildProcessError:
            pass

    def _report(self, kind: str, task: int, **fields: str | int) -> None:
        self._supervisor.send(encode(kind, task=task, **fields))

    def _become(self, task: int, fds: list[int]) -> None:
        """Runs in the child. An exception ends it, so nothing runs with a step left out."""
        signal.set_wakeup_fd(-1)
        with open(fds[0], "rb") as file:
            request = Message(file.read())
        for target, fd in enumerate(fds[1:]):
            os.dup2(fd, target)
            os.close(fd)
        os.setsid()
        os.setgroups([])
        os.setresgid(WORKLOAD, WORKLOAD, WORKLOAD)
        if request.kind == "files":
            # The workload's rights over files, under a real uid that it cannot signal or count.
            os.setresuid(NOBODY, WORKLOAD, NOBODY)
            self._supervisor.close()
            FileWorker().serve()
            return
        Group(task).join()
        # Sent while still root, so the workload cannot hold it back.
        self._report("joined", task, pid=os.getpid())
        # Less one, since gVisor may leave out this process, which was started as root.
        resource.setrlimit(resource.RLIMIT_NPROC, (self._processes - 1, self._processes - 1))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.setresuid(WORKLOAD, WORKLOAD, WORKLOAD)
        try:
            os.chdir(request.raw("cwd"))
        except OSError as error:
            name = errno.errorcode.get(error.errno or 0, "EIO")
            self._report("failed", task, step="cwd", errno=name, text=error.strerror or "")
            return
        self._report("started", task)
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT):
            signal.signal(ignored, signal.SIG_DFL)
        _execute(request)


def _execute(request: Message) -> None:
    env = dict(entry.split(b"=", 1) for entry in request.all("bound") + request.all("env"))
    argv = request.all("arg")
    if request.has("line"):
        shell = b"/bin/bash" if os.path.exists("/bin/bash") else b"/bin/sh"
        argv = [shell, b"-c", b"--", request.raw("line")]
    folders = [b""] if b"/" in argv[0] else env.get(b"PATH", b"").split(b":")
    code, problem = 127, "command not found"
    for folder in folders:
        program = os.path.join(folder, argv[0])
        try:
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
