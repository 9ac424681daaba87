"""One sandbox on the host: starts it, has it watched, and removes every trace of it."""

from __future__ import annotations

import ctypes
import fcntl
import os
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress

import bundle
import slack
import state
from brake import Brake, send
from cgroups import Cgroup
from control import Control
from eventloop import Loop
from freezer import Freezer
from messages import Message, encode
from meter import Census, Meter
from watch import Watch, hard_memory

PR_SET_PDEATHSIG = 1
F_SETPIPE_SZ = 1031
DESCRIPTORS = 2048

libc = ctypes.CDLL(None, use_errno=True)


class _Started:
    """What exists once there is a process."""

    def __init__(self, meter: Meter, watch: Watch, freezer: Freezer) -> None:
        self.meter = meter
        self.watch = watch
        self.freezer = freezer


class Sandbox:
    def __init__(
        self,
        loop: Loop,
        launch: Message,
        folder: str,
        cgroup: Cgroup | None,
        tell: Callable[[bytes], None],
        on_gone: Callable[[], None],
    ) -> None:
        self._loop = loop
        self._launch = launch
        self._id = launch.text("id")
        self._folder = folder
        self._cgroup = cgroup
        self._tell = tell
        self._on_gone = on_gone
        self._process: subprocess.Popen[bytes] | None = None
        self._started: _Started | None = None
        self._lent: list[int] = []
        self._errors: int | None = None
        self._last_words = b""
        self._cause = ""
        self._cpu = 0.0

    def start(self, census: Census, cores: list[int], pipe_size: int) -> None:
        theirs: list[int] = []
        try:
            state.create(self._folder, self._cgroup.folders if self._cgroup else [])
            bundle.write(self._launch, self._folder)
            if self._cgroup:
                self._cgroup.create(hard_memory(self._launch))
            for to_guest in (True, False, False):
                ends = os.pipe()
                theirs.append(ends[0 if to_guest else 1])
                self._lent.append(ends[1 if to_guest else 0])
            self._errors = self._lent.pop()
            os.set_blocking(self._errors, False)
            for fd in self._lent:
                _widen(fd, pipe_size)
            theirs.append(high := _high_descriptor())
            self._process = subprocess.Popen(
                bundle.command(self._launch, self._folder),
                stdin=theirs[0],
                stdout=theirs[1],
                stderr=theirs[2],
                cwd=self._folder,
                env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
                start_new_session=True,
                pass_fds=[high],
                preexec_fn=lambda: self._confine(cores),
            )
        except (OSError, subprocess.SubprocessError) as error:
            self.destroy("failed", str(error))
            return
        finally:
            for fd in theirs:
                os.close(fd)
        meter = Meter(self._cgroup or census, self._process.pid)
        brake = Brake(self._loop, meter)
        watch = Watch(
            self._loop, self._launch, meter, brake, self._cgroup, self._tell, self.destroy
        )
        control = Control(self._loop, self._launch, self._folder, self._process.pid)
        freezer = Freezer(self._loop, control, brake, watch, self._tell, self.destroy)
        self._started = _Started(meter, watch, freezer)
        self._loop.on_readable(self._errors, self._read_errors)
        if not self._launch.has("restore"):
            watch.limit_cpu_soon()
        self._tell(
            encode(
                "launched",
                id=self._id,
                pid=self._process.pid,
                input=self._lent[0],
                output=self._lent[1],
                cgroup=self._cgroup.folders if self._cgroup else [],
            )
        )

    def _confine(self, cores: list[int]) -> None:
        # Runs in the child. The warden has one thread, so this signal follows the process.
        if libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL):
            raise OSError("Cannot tie the sandbox to the warden's life")
        if self._cgroup:
            self._cgroup.join()
        os.sched_setaffinity(0, cores)
        slack.for_starting()

    def release_pipes(self) -> None:
        """Leaves the JVM as the only holder of the channel, so that it closes with the JVM."""
        while self._lent:
            os.close(self._lent.pop())

    def obey(self, order: Message) -> None:
        if order.kind == "attached":
            self.release_pipes()
        elif order.kind == "destroy":
            self.destroy("asked")
        elif order.kind == "measure":
            self._measure()
        elif self._cause or self._started is None:
            return
        elif order.kind == "restoring":
            # The JVM says this before it lets runsc load the checkpoint.
            self._started.watch.begin_restore()
        elif order.kind == "arm":
            self._arm(self._started, attempts=20)
        elif order.kind == "extend":
            self._started.watch.extend(order)
        else:
            self._started.freezer.obey(order)

    def _arm(self, started: _Started, attempts: int) -> None:
        """Sets its limits. The JVM runs no workload until this has worked."""
        started.watch.limit_cpu()
        if self._cause:
            return
        if started.meter.find_kernel():
            # The kernel holds the disk file open. With no name, it is freed however that dies.
            for name in os.listdir(self._folder + "/disk"):
                os.unlink(f"{self._folder}/disk/{name}")
            started.freezer.vital = started.meter.vital
            started.watch.arm()
            self._tell(encode("armed", id=self._id, pid=[*map(str, started.meter.processes())]))
        elif attempts:
            self._loop.later(0.025, lambda: self._arm(started, attempts - 1))
        else:
            self.destroy("failed", "The sandbox's memory cannot be measured through /proc.")

    def _measure(self) -> None:
        """Tells the present figures, or none of a sandbox that is on its way out."""
        figures = {}
        with suppress(OSError, ValueError):
            if self._started and not self._cause:
                meter = self._started.meter
                cpu = (self._cgroup or meter).cpu_seconds()
                figures = {"cpu": int(cpu * 1000), "memory": meter.memory()[0]}
        self._tell(encode("measured", id=self._id, **figures))

    def _read_errors(self) -> None:
        assert self._errors is not None
        try:
            more = os.read(self._errors, 65536)
        except BlockingIOError:
            return
        self._last_words = (self._last_words + more)[-2000:]
        if not more:
            self._loop.close(self._errors)
            self._errors = None
            self.destroy("exited")

    def destroy(self, cause: str, last_words: str = "") -> None:
        if self._cause:
            return
        self._cause = cause
        self._last_words = last_words.encode(errors="replace") or self._last_words
        if self._started:
            self._started.watch.close()
            self._started.freezer.close()
            self._cpu = self._started.watch.sampled_cpu
        with suppress(OSError):
            if self._cgroup and self._cgroup.ran_out_of_memory():
                self._cause = "memory" if self._cgroup.reached_its_cap() else "crowded"
            gauge = self._cgroup or (self._started and self._started.meter)
            if gauge:
                self._cpu = gauge.cpu_seconds()
        if self._process is None:
            self.release_pipes()
        else:
            # Nothing has been reaped yet, so this group is still ours.
            send(-self._process.pid, signal.SIGKILL)
        self._finish()

    def _finish(self) -> None:
        if not (self._reap() and state.remove(self._folder)):
            self._loop.later(0.002, self._finish)
            return
        if self._lent:
            # The JVM may be about to open these by number, which must not pass to another sandbox.
            self._loop.later(0.05, self._finish)
            return
        if self._errors is not None:
            self._read_errors()
        if self._errors is not None:
            self._loop.close(self._errors)
        self._tell(
            encode(
                "gone",
                id=self._id,
                cause=self._cause,
                text=self._last_words,
                cpu=int(self._cpu * 1000),
                peak=self._started.watch.peak if self._started else 0,
            )
        )
        self._on_gone()

    def _reap(self) -> bool:
        """Says whether runsc has ended, which the kernel reports once its namespace is empty."""
        if self._process is None:
            return True
        try:
            while os.waitpid(-self._process.pid, os.WNOHANG)[0]:
                self._process.returncode = 0
        except ChildProcessError:
            self._process = None
        return self._process is None


def _high_descriptor() -> int:
    """Whatever inherits it starts with a large table of descriptors.

    Once a process has threads, Linux stops it for about 10 ms each time that its table doubles,
    and gVisor holds a descriptor or two for each of the image's files that is in use.
    """
    with open(os.devnull, "rb") as null:
        lowest = min(DESCRIPTORS, os.sysconf("SC_OPEN_MAX")) // 2
        return fcntl.fcntl(null, fcntl.F_DUPFD_CLOEXEC, lowest)


def _widen(pipe: int, size: int) -> None:
    with suppress(OSError):
        fcntl.fcntl(pipe, F_SETPIPE_SZ, size)
