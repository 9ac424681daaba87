"""A process of its own that forks the workload's processes and reports how they end.

It serves every sandbox that launcher.py cannot. A fork takes longer in gVisor than all the rest of
a short command, and seconds on a busy machine. So the spawner keeps one spare child waiting, which
takes the next request straight from the supervisor and becomes the command. Neither holds any part
of the channel.
"""

from __future__ import annotations

import os

import kinds
import linux
import seccomp
from child import WORKLOAD, Child, environment_of, exits
from eventloop import Loop
from groups import Group, Tree
from lean import signal, socket, struct
from messages import Message, encode

# The next spare is forked when the last one exits, or after this long, so as not to slow it.
SPARE_DELAY = 0.05


def start(tree: Tree, processes: int, environment: dict[bytes, bytes]) -> socket.socket:
    """Returns a socket that takes a task's id with its four descriptors, and gives reports."""
    if tree.owns_uid:
        # Only gVisor's tree does. Every process of the workload inherits the filter from here.
        seccomp.refuse_untraced()
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    if os.fork() == 0:
        try:
            ours.close()
            null = os.open(os.devnull, os.O_RDWR)
            os.dup2(null, 0)
            os.dup2(null, 1)
            os.close(null)
            Spawner(theirs, tree, processes, environment).run()
        finally:
            os._exit(1)
    theirs.close()
    return ours


class Spawner(Child):
    def __init__(
        self, supervisor: socket.socket, tree: Tree, processes: int, environment: dict[bytes, bytes]
    ) -> None:
        super().__init__(supervisor, tree, processes, environment)
        self._loop = Loop()
        self._forks = 0
        self._spare = 0
        self._wake, self._waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._taken, self._take = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)

    def run(self) -> None:
        linux.limit(linux.CORE_SIZE, 0)
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        signal.set_wakeup_fd(self._waker, warn_on_full_buffer=False)
        self._loop.on_readable(self._wake, self._reap)
        self._loop.on_readable(self._taken, self._note_taken)
        self._fork_spare()
        while True:
            self._loop.turn()

    def _note_taken(self) -> None:
        try:
            if os.read(self._taken, 4096)[-4:] == self._spare.to_bytes(4, "big"):
                self._lose_spare()
        except BlockingIOError:
            pass

    def _lose_spare(self) -> None:
        self._spare = 0
        self._loop.on_readable(self._supervisor.fileno(), self._fork_spare)
        forks = self._forks
        self._loop.later(SPARE_DELAY, lambda: self._fork_spare() if forks == self._forks else None)

    def _fork_spare(self) -> None:
        if self._spare:
            return
        self._forks += 1
        try:
            self._spare = os.fork()
        except OSError as error:
            self._loop.on_readable(self._supervisor.fileno(), self._fork_spare)
            self._refuse_a_request(error, socket.MSG_DONTWAIT)
            return
        if self._spare == 0:
            try:
                self._wait_to_become()
            finally:
                os._exit(126)
        self._loop.on_readable(self._supervisor.fileno(), None)

    def _refuse_a_request(self, error: OSError, flags: int = 0) -> None:
        try:
            # With no room for them, the kernel closes the request's descriptors.
            task = int(self._supervisor.recv(64, flags))
        except BlockingIOError:
            return
        self._report(kinds.FAILED, task=task, step="fork", text=error.strerror or "")

    def _reap(self) -> None:
        os.read(self._wake, 4096)
        for pid, code in exits():
            self._report(kinds.EXIT, pid=pid, code=code)
            if pid == self._spare:
                self._lose_spare()
        if not self._spare:
            # Not at once: the supervisor has an exit to pass on, and there may be one CPU.
            self._loop.later(0.002, self._fork_spare)

    def _wait_to_become(self) -> None:
        """Runs in the child."""
        self._detach()
        pid = os.getpid()
        os.setgroups([])
        group = Group(self._tree, self._forks)
        try:
            doors = group.create()
        except OSError as error:
            self._refuse_a_request(error)
            return

        # The first use of anything after a fork copies its pages, so that is done while waiting.
        environment_of(Message(encode(kinds.RUN, task=1, env=["A=b"])), {}).get(b"A", b"").split(
            b":"
        )
        os.stat(os.path.join(b"/", b"proc"))
        self._report(kinds.SPARE)

        data, [(_, _, rights)], _, _ = self._supervisor.recvmsg(64, socket.CMSG_SPACE(16))
        fds = struct.unpack("4i", rights)
        os.write(self._take, pid.to_bytes(4, "big"))
        task = int(data)
        request = self._take_over(fds)
        if request.kind == kinds.FILES:
            for fd in doors:
                os.close(fd)
            group.remove()
            self._serve_files()
        else:
            # Sent while still root, so the workload cannot hold it back.
            self._report("joining", task=task, pid=pid, group=self._forks)
            for fd in doors:
                os.write(fd, b"%d" % pid)
            self._run(task, request, WORKLOAD)

    def _take_over(self, fds: tuple[int, ...]) -> Message:
        """Returns the request, whose streams are now the standard ones."""
        request = Message(os.pread(fds[0], os.fstat(fds[0]).st_size, 0))
        for target, fd in enumerate(fds[1:4]):
            os.dup2(fd, target)
        for fd in fds:
            os.close(fd)
        return request

    def _leave(self) -> None:
        super()._leave()
        for fd in (self._wake, self._waker, self._taken, self._take):
            os.close(fd)
