"""Runs the workload as root, in namespaces that keep it from all that is Cordon's.

The JVM sends this module only to such a session.

- The supervisor stays in the read-only image, and the workload gets a mount namespace.
- Its PID namespace hides the supervisor, the spawners and the file workers.
- Its capabilities count only in a user namespace, which lacks the ids of those processes. So it
  can neither signal them nor pass for them in the trace.
"""

from __future__ import annotations

import errno
import os
import struct
import sys

import appearance
import kinds
import layer
import linux
import seccomp
import writers
from child import ROOT_IDS
from eventloop import Loop
from fileworker import FileWorker
from groups import Group, Tree
from lean import Callable, signal, socket
from messages import Message
from spawner import Spawner
from spawning import Requests

# Translator.java has these too.
SUPERVISOR, WORKER = ROOT_IDS, ROOT_IDS + 1
# CHOWN, DAC_OVERRIDE, FOWNER and FSETID
OVER_FILES = (0, 1, 3, 4)
# Also KILL, SETGID, SETUID, NET_BIND_SERVICE and SYS_CHROOT, which apk uses for its scripts.
WORKLOADS = (*OVER_FILES, 5, 6, 7, 10, 18)
# CHOWN, DAC_OVERRIDE, KILL, NET_BIND_SERVICE and NET_ADMIN
SUPERVISORS = (0, 1, 5, 10, 12)
KEEP_CAPABILITIES, DROP_FROM_BOUNDS = 8, 24
READY = b"ready"


class Spawners:
    """Takes the place of the supervisor's line to its one spawner."""

    def __init__(
        self,
        loop: Loop,
        tree: Tree,
        boot: Message,
        environment: dict[bytes, bytes],
        hear: Callable[[Message], None],
    ) -> None:
        self._tree = tree
        self._hear = hear
        self._commands_sent = 0
        os.setgroups([])
        # The trace goes by the real uid.
        os.setresuid(SUPERVISOR, 0, 0)
        seccomp.refuse_untraced()
        finders = _load_all_and_stop_importing()
        home = os.open("/proc/self/ns/mnt", os.O_RDONLY)
        proc = os.open("/proc", os.O_PATH)
        appearance.count_cpus(boot, is_gvisor=True)
        linux.unshare(linux.NEW_MOUNTS)
        layer.lay_out(WORKER)
        os.setresuid(SUPERVISOR, 0, SUPERVISOR)
        processes = boot.number("processes")
        commands = _start(lambda line: _Commands(line, tree, processes, environment), proc)
        files = _start(lambda line: _Files(line, tree, processes, environment), proc)
        linux.enter_mounts(home)
        os.close(home)
        os.close(proc)
        sys.meta_path[:] = finders
        # gVisor lets an owner change a file even on a read-only mount. So all that the supervisor
        # has made, or will make, gets an owner that the workload cannot become.
        for path in ("/run/cordon", *(entry.path for entry in os.scandir("/run/cordon"))):
            if os.lstat(path).st_uid == 0:
                os.lchown(path, SUPERVISOR, SUPERVISOR)
        linux.prctl(KEEP_CAPABILITIES, 1)
        os.setresgid(SUPERVISOR, SUPERVISOR, SUPERVISOR)
        os.setresuid(SUPERVISOR, SUPERVISOR, SUPERVISOR)
        linux.keep_capabilities(SUPERVISORS)
        self._processes = processes
        self._commands = Requests(loop, commands, self._hear_of_command)
        self._files = Requests(loop, files, lambda report: None)

    def send(self, raw: bytes, stdio: list[int]) -> int:
        if Message(raw).kind == kinds.FILES:
            return self._files.send(raw, stdio)
        # The spawner has no way to the cgroups.
        self._commands_sent += 1
        group = Group(self._tree, self._commands_sent)
        doors = group.create()
        # The limit on a uid's processes is not enough for a workload that has every uid.
        group.cap(self._processes)
        return self._commands.send(raw, stdio + doors)

    def has_spare(self) -> bool:
        return True

    def _hear_of_command(self, report: Message) -> None:
        if report.kind == kinds.FAILED and report.text("step") == "fork":
            Group(self._tree, report.number("task")).remove()
        self._hear(report)


def _load_all_and_stop_importing() -> list:  # type: ignore[type-arg]
    """No code may come from the workload's root, even now: a mapping follows later writes."""
    for name in ("encodings.latin_1", "encodings.unicode_escape", "re", "shutil"):
        __import__(name)
    # OpenSSL reads its settings, which can name libraries, at its first use.
    __import__("hashlib").sha256(b"").digest()
    finders = sys.meta_path[:]
    sys.meta_path.clear()
    return finders


def _start(make: Callable[[socket.socket], _OnDemand], proc: int) -> socket.socket:
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    if os.fork() == 0:
        try:
            _close_all_but(theirs.fileno(), proc)
            linux.prctl(linux.DUMPABLE, 0)
            spawner = make(theirs)
            spawner.prepare(proc)
            theirs.send(READY)
            spawner.run()
        except OSError as error:
            theirs.send(str(error).encode())
        finally:
            os._exit(1)
    theirs.close()
    _expect_ready(ours)
    return ours


def _expect_ready(line: socket.socket) -> None:
    if (word := line.recv(4096)) != READY:
        raise OSError("Cannot run the workload as root: " + (word.decode() or "a step died"))


def _close_all_but(*kept: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        os.dup2(null, fd)
    # The supervisor has no more than these open before its first command.
    for fd in set(range(3, 64)).difference(kept):
        os.closerange(fd, fd + 1)


class _OnDemand(Spawner):
    """Keeps no spare, which the workload could stop while it waited."""

    def prepare(self, proc: int) -> None:
        # Older gVisors let any process reopen the pipes of one that it can see.
        for fd in (self._wake, self._taken):
            os.fchown(fd, SUPERVISOR, SUPERVISOR)

    def _fork_spare(self) -> None:
        self._loop.on_readable(self._supervisor.fileno(), self._fork)

    def _fork(self) -> None:
        data, [(_, _, rights)], _, _ = self._supervisor.recvmsg(64, socket.CMSG_SPACE(32))
        task, fds = int(data), struct.unpack(f"{len(rights) // 4}i", rights)
        ours, theirs = socket.socketpair()
        try:
            if (pid := os.fork()) == 0:
                try:
                    ours.close()
                    if theirs.recv(1):
                        self._detach()
                        self._become(task, self._take_over(fds))
                finally:
                    os._exit(126)
        except OSError as error:
            self._report(kinds.FAILED, task=task, step="fork", text=error.strerror or "")
        else:
            self._admit(task, pid, fds[4:], ours)
        for fd in (*fds, ours.detach(), theirs.detach()):
            os.close(fd)

    def _admit(self, task: int, pid: int, doors: tuple[int, ...], gate: socket.socket) -> None:
        """The workload can signal the child from its birth, so none of this is left to that."""
        self._report("joining", task=task, pid=pid, group=task)
        try:
            for fd in doors:
                os.write(fd, b"%d" % pid)
            gate.send(b"!")
        except OSError:
            os.kill(pid, signal.SIGKILL)

    def _become(self, task: int, request: Message) -> None:
        self._run(task, request, 0)


class _Files(_OnDemand):
    def prepare(self, proc: int) -> None:
        writers.outer_proc = proc

    def _become(self, task: int, request: Message) -> None:
        self._leave()
        os.setresuid(WORKER, 0, WORKER)
        linux.keep_capabilities(OVER_FILES)
        FileWorker().serve()


class _Commands(_OnDemand):
    def prepare(self, proc: int) -> None:
        super().prepare(proc)
        pid = os.getpid()
        linux.unshare(linux.NEW_PIDS)
        _start_init()
        if not _enter_user_namespace(pid, proc):
            raise OSError("The kernel allows no user namespace")
        # In a user namespace of its own the workload could mount the cgroups, whose files are
        # root's. So go on until no more can be made, which in older gVisors is 32 deep.
        try:
            _write_at(proc, "sys/user/max_user_namespaces", b"0")
        except FileNotFoundError:
            pass
        while _enter_user_namespace(pid, proc):
            pass
        os.close(proc)
        # Each child loses the others as it starts its program. Until then they bar a debugger.
        for number in set(range(64)).difference(WORKLOADS):
            try:
                linux.prctl(DROP_FROM_BOUNDS, number)
            except OSError as error:
                if error.errno != errno.EINVAL:
                    raise


def _start_init() -> None:
    """Starts the workload's first process, which only reaps, outside its user namespace."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    if os.fork() == 0:
        try:
            _close_all_but(theirs.fileno())
            linux.mount("proc", "/proc", "proc", linux.NO_SETUID | linux.NO_DEVICES)
            linux.mount("/proc/sys", "/proc/sys", "", linux.BIND)
            linux.seal("/proc/sys")
            appearance.cover_cpus()
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            os.setresgid(SUPERVISOR, SUPERVISOR, SUPERVISOR)
            os.setresuid(SUPERVISOR, SUPERVISOR, SUPERVISOR)
            theirs.send(READY)
            theirs.close()
            while True:
                signal.pause()
        except OSError as error:
            theirs.send(str(error).encode())
        finally:
            os._exit(1)
    theirs.close()
    _expect_ready(ours)
    ours.close()


def _enter_user_namespace(pid: int, proc: int) -> bool:
    """Returns False if the kernel allows no more of them."""
    ours, theirs = socket.socketpair()
    if (mapper := os.fork()) == 0:
        # Only a process that stays outside may map more than one id. Each stands for itself.
        try:
            ours.close()
            for name in ("uid_map", "gid_map") if theirs.recv(1) else ():
                _write_at(proc, f"{pid}/{name}", b"0 0 %d" % ROOT_IDS)
            os._exit(0)
        finally:
            os._exit(1)
    theirs.close()
    try:
        linux.unshare(linux.NEW_USERS)
        return bool(ours.send(b"!"))
    except OSError as error:
        if error.errno not in (errno.EUSERS, errno.ENOSPC):
            raise
        return False
    finally:
        ours.close()
        if os.waitpid(mapper, 0)[1]:
            raise OSError("Cannot map the ids of a user namespace")


def _write_at(folder: int, name: str, value: bytes) -> None:
    fd = os.open(name, os.O_WRONLY, dir_fd=folder)
    os.write(fd, value)
    os.close(fd)
