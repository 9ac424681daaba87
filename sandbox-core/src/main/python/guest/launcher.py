"""Starts commands from a thread of the supervisor with posix_spawn, which copies no memory.

That takes half as long in gVisor as a fork. But posix_spawn can only give a child its caller's real
uid, and whoever has that uid may signal the caller meanwhile. So this is only for a kernel that
shields its first process from signals. The workload can also change the thread's scheduling, which
gVisor only records. To trace a process or open its files takes all three uids. The thread changes
its ids by bare system calls, since the C library would change those of every thread.

A child is born in its parent's cgroup, so the thread waits in that of the next command. While a
short command runs, the supervisor keeps still, since gVisor is quick for one process at a time.

All else is forked from the supervisor: file workers, commands on a terminal, and a command that
posix_spawn could not start, for the child to say why.
"""

from __future__ import annotations

import _thread
import gc
import os

import kinds
import linux
import posixspawn
import seccomp
from child import WORKLOAD, Child, arguments_of, candidates, cwd_of, environment_of, exits
from eventloop import Loop
from groups import Group, Tree
from lean import Callable, signal, socket
from messages import Message, encode

# The workload can stop a child before its exec, and with it the thread. Commands wait this long.
PATIENCE_SECONDS = 1.0

# How long a command that nobody feeds may run before the supervisor takes note of it.
SHORT_SECONDS = 0.03

REAPED_IN_A_TURN = 32

Job = tuple[int, Message, list[int]]


class Launcher(Child):
    """Takes the place of the supervisor's line to a spawner."""

    def __init__(
        self,
        loop: Loop,
        tree: Tree,
        processes: int,
        environment: dict[bytes, bytes],
        hear: Callable[[Message], None],
    ) -> None:
        self._reports, line = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        super().__init__(line, tree, processes, environment)
        self._loop = loop
        self._hear = hear
        self._serial = 0
        self._waiting: list[Job] = []
        self._job: Job | None = None
        # The thread's answer, which is 0 if no process came of the job, and whether it must call.
        self._pid: int | None = None
        self._is_awaited = False
        self._given = _thread.allocate_lock()
        self._given.acquire()
        # The thread's groups have odd numbers, and those of forks even ones.
        self._group = 1
        self._is_in_group = False
        self._forks: set[int] = set()
        self._early_exits: dict[int, int] = {}
        self._has_backlog = False
        self._posix = posixspawn.Spawn()

        _require_shield()
        seccomp.refuse_untraced()
        os.setgroups([])
        linux.prctl(linux.DUMPABLE, 0)
        linux.limit(linux.CORE_SIZE, 0)
        linux.limit(linux.PROCESSES, processes)
        self._deaths = linux.signal_descriptor(signal.SIGCHLD)
        loop.on_readable(self._deaths, self._reap)
        loop.on_readable(self._reports.fileno(), self._read)
        self._way_out = [os.open(folder + "/tasks", os.O_WRONLY) for folder in tree.folders]
        self._thread = 0
        _thread.start_new_thread(self._serve, ())

    def send(self, raw: bytes, stdio: list[int]) -> int:
        """Takes over the descriptors. Returns the number by which reports name this request."""
        self._serial += 1
        job = self._serial, Message(raw), stdio
        # Later, so that the caller has the number before any report.
        self._loop.later(0, lambda: self._start(job))
        return self._serial

    def has_spare(self) -> bool:
        return self._is_in_group

    def _start(self, job: Job) -> None:
        task, request, _ = job
        if request.kind == kinds.FILES or request.has("columns"):
            self._fork(job)
        elif self._job or not self._thread:
            self._waiting.append(job)
            self._loop.later(PATIENCE_SECONDS, lambda: self._stop_waiting(job))
            self._collect()
        else:
            self._prepare()
            self._job, self._is_awaited = job, request.has("stdin")
            self._tell("joining", task=task, group=self._group)
            self._loop.later(SHORT_SECONDS, lambda: self._collect() if self._job is job else None)
            self._given.release()

    def _prepare(self) -> None:
        if not self._is_in_group:
            Group(self._tree, self._group).admit_thread(self._thread)
            self._is_in_group = True

    def _proceed(self) -> None:
        if self._job is None:
            self._prepare()
            if self._waiting:
                self._start(self._waiting.pop(0))

    def _stop_waiting(self, job: Job) -> None:
        if job in self._waiting:
            self._waiting.remove(job)
            self._fork(job)

    def _tell(self, kind: str, **fields: str | int) -> None:
        self._hear(Message(encode(kind, **fields)))

    def _read(self) -> None:
        try:
            report = Message(self._reports.recv(4096, socket.MSG_DONTWAIT))
        except BlockingIOError:
            return
        if report.kind == "spawned":
            self._collect()
        elif report.kind == "ready":
            self._thread = report.number("thread")
            self._proceed()
        elif report.kind == "broken":
            raise SystemExit("Commands can no longer be started: " + report.text("text"))
        else:
            self._hear(report)

    def _collect(self) -> None:
        """Takes the thread's answer, or has the thread call when it has one."""
        self._is_awaited = True
        job, pid = self._job, self._pid
        if job is None or pid is None:
            return
        task, _, stdio = job
        group, early = self._group, self._early_exits
        self._job, self._pid, self._early_exits = None, None, {}
        self._group, self._is_in_group = group + 2, False
        self._loop.later(0, self._proceed)
        if not pid:
            self._tell("left", task=task)
            self._fork(job)
            return
        self._tell("joining", task=task, pid=pid, group=group)
        self._tell(kinds.STARTED, task=task)
        if pid in early:
            self._tell(kinds.EXIT, pid=pid, code=early[pid])
        for fd in stdio:
            os.close(fd)

    def _reap(self) -> None:
        os.read(self._deaths, 4096)
        self._reap_some()

    def _reap_some(self) -> None:
        """Orphans come here too, so the workload could keep an unbounded loop from ever ending."""
        for count, (pid, code) in enumerate(exits(), 1):
            if self._job:
                self._early_exits[pid] = code
                self._collect()
            if pid in self._forks:
                self._forks.remove(pid)
                # What it reported comes first.
                while linux.unread(self._reports.fileno()):
                    self._read()
            self._tell(kinds.EXIT, pid=pid, code=code)
            if count == REAPED_IN_A_TURN:
                if not self._has_backlog:
                    self._has_backlog = True
                    self._loop.later(0, self._reap_backlog)
                return

    def _reap_backlog(self) -> None:
        self._has_backlog = False
        self._reap_some()

    def _serve(self) -> None:
        """Is the thread."""
        try:
            thread = _thread.get_native_id()
            linux.set_real_gid_of_thread(WORKLOAD)
            self._report("ready", thread=thread)
            while self._given.acquire() and self._job:
                pid = self._spawn(*self._job[1:])
                for fd in self._way_out:
                    os.write(fd, b"%d" % thread)
                self._pid = pid
                if self._is_awaited or not pid:
                    self._report("spawned")
        except BaseException as error:
            self._report("broken", text=repr(error)[:1000])

    def _spawn(self, request: Message, stdio: list[int]) -> int:
        """Returns 0 if no process came of it."""
        argv, cwd = arguments_of(request), cwd_of(request)
        env = environment_of(request, dict(self._environment))
        entries = [b"%s=%s" % entry for entry in env.items()]
        if b"\0" in b"".join([cwd, *argv, *entries]):
            return 0
        linux.set_real_uid_of_thread(WORKLOAD)
        try:
            for program in candidates(argv[0], env):
                # This goes by the real uid.
                if os.access(os.path.join(cwd, program), os.X_OK):
                    return self._posix.start(program, argv, entries, cwd, stdio)
            return 0
        finally:
            linux.set_real_uid_of_thread(0)

    def _fork(self, job: Job) -> None:
        task, request, stdio = job
        group = None if request.kind == kinds.FILES else Group(self._tree, 2 * task)
        doors: list[int] = []
        try:
            doors = group.create() if group else []
            if (pid := os.fork()) == 0:
                try:
                    self._become(job, doors)
                finally:
                    os._exit(126)
        except OSError as error:
            if group and doors:
                group.remove()
            self._tell(kinds.FAILED, task=task, step="fork", text=error.strerror or "")
        else:
            self._forks.add(pid)
            self._tell("joining", task=task, pid=pid, group=2 * task)
        for fd in stdio + doors:
            os.close(fd)

    def _become(self, job: Job, doors: list[int]) -> None:
        task, request, stdio = job
        for door in doors:
            os.write(door, b"%d" % os.getpid())
        for target, fd in enumerate(stdio):
            os.dup2(fd, target)
        # No object of the supervisor's may be collected, and close what then has its number.
        gc.freeze()
        linux.close_all_but(0, 1, 2, self._supervisor.fileno())
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        self._detach()
        if request.kind == kinds.FILES:
            self._serve_files()
        else:
            self._run(task, request, WORKLOAD)


def _require_shield() -> None:
    """Ends the sandbox, before it has any workload, unless the kernel does shield this process."""
    # The shield lets through what has a handler.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.kill(os.getpid(), signal.SIGKILL)
