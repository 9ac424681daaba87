"""One sandbox on the host: starts it, holds it to its limits, and removes every trace of it."""

from __future__ import annotations

import ctypes
import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

import bundle
import slack
import state
from brake import Brake, send
from cgroups import Cgroup
from control import Control
from deaths import Deaths
from eventloop import Loop
from messages import Message, encode
from meter import Census, Meter
from throttle import CPU_SECONDS, Throttle

PR_SET_PDEATHSIG = 1
F_SETPIPE_SZ = 1031
MIB = 1 << 20
DESCRIPTORS = 2048

# Memory is sampled the more often the nearer it is to the limit, for a hog of this many bytes a
# second.
FASTEST_HOG = 4096 * MIB
# When a frozen sandbox is first looked at, and how often from then on.
SETTLING_SECONDS, FROZEN_SECONDS = 0.02, 2.0
LONGEST_FREE_START = 1.0

# How long the supervisor has to bring the workload back under its limit.
LONGEST_PRESSURE = 15

libc = ctypes.CDLL(None, use_errno=True)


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
        self._memory = launch.number("memory")
        # Where the whole sandbox dies: with room for its kernel too.
        self._hard_memory = launch.number("hardMemory") + 64 * MIB
        self._cpus = launch.number("millicpus") / 1000
        self._deadline = 0.0
        self._process: subprocess.Popen[bytes] | None = None
        self._meter: Meter | None = None
        self._lent: list[int] = []
        self._errors: int | None = None
        self._last_words = b""
        self._cause = ""
        self._peak = 0
        self._within_memory_at = time.monotonic()
        self._cpu = 0.0
        self._throttle: Throttle | None = None
        self._cpu_is_limited = False
        self._armed = False
        self._throttled = 0
        self._control: Control | None = None
        self._brake: Brake | None = None
        self._vital: set[int] = set()
        self._punctual: set[str] = set()
        self._deaths = Deaths(loop, self._end_as_damaged)
        self._frozen = False
        self._kernel_paused = False
        # Raised to call off the watching that is scheduled.
        self._watch = 0

    def start(self, census: Census, cores: list[int], pipe_size: int) -> None:
        theirs: list[int] = []
        try:
            state.create(self._folder, self._cgroup.folders if self._cgroup else [])
            bundle.write(self._launch, self._folder)
            if self._cgroup:
                self._cgroup.create(self._hard_memory)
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
            self._last_words = str(error).encode(errors="replace")
            self.destroy("failed")
            return
        finally:
            for fd in theirs:
                os.close(fd)
        self._meter = Meter(self._cgroup or census, self._process.pid)
        self._brake = Brake(self._loop, self._meter)
        if self._cgroup is None:
            self._throttle = Throttle(self._meter, self._brake, self._cpus, self._tell_throttled)
        self._loop.on_readable(self._errors, self._read_errors)
        self.extend(self._launch)
        self._control = Control(self._loop, self._launch, self._folder, self._process.pid)
        if not self._launch.has("restore"):
            self._loop.later(LONGEST_FREE_START, self._limit_cpu)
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
        slack.widen()

    def release_pipes(self) -> None:
        """Leaves the JVM as the only holder of the channel, so that it closes with the JVM."""
        while self._lent:
            os.close(self._lent.pop())

    def arm(self, attempts: int = 20) -> None:
        """Starts watching memory. The JVM runs no workload until this has worked."""
        if self._cause or self._meter is None:
            return
        self._limit_cpu()
        if not self._cause and self._meter.find_kernel():
            # The kernel holds the disk file open. With no name, it is freed however that dies.
            for name in os.listdir(self._folder + "/disk"):
                os.unlink(f"{self._folder}/disk/{name}")
            self._vital = self._meter.vital
            self._armed = True
            self._within_memory_at = time.monotonic()
            self._watch_memory()
            self._tell(encode("armed", id=self._id, pid=[*map(str, self._meter.processes())]))
        elif attempts:
            self._loop.later(0.025, lambda: self.arm(attempts - 1))
        else:
            self._last_words = b"The sandbox's memory cannot be measured through /proc."
            self.destroy("failed")

    def begin_restore(self) -> None:
        """The JVM says this before it lets runsc load the checkpoint."""
        self._loop.later(LONGEST_FREE_START, self._limit_cpu)
        if self._cgroup is None:
            self._loop.later(0.1, self._watch_restore)

    def _watch_restore(self) -> None:
        """A restored workload runs before the sandbox is armed, here with no cgroup to cap it."""
        if self._cause or self._meter is None or self._armed:
            return
        with suppress(OSError, ValueError):
            # Found anew each time, since a restore replaces the memory file.
            if self._meter.find_kernel() and sum(self._meter.memory()) > self._hard_memory:
                self.destroy("memory")
        self._loop.later(0.1, self._watch_restore)

    def _limit_cpu(self) -> None:
        """gVisor's own start is not held to the workload's share, which may be tiny."""
        if self._cause or self._meter is None or self._cpu_is_limited:
            return
        self._cpu_is_limited = True
        try:
            if self._cgroup:
                self._cgroup.limit_cpu(self._cpus)
            if self._throttle:
                self._throttle.begin()
        except OSError as error:
            self._give_up(f"Its CPU limit cannot be set: {error}")
        self._soon(CPU_SECONDS, self._watch_cpu)

    def extend(self, message: Message) -> None:
        self._deadline = time.monotonic() + message.number("lifetime") / 1000

    def measure(self) -> None:
        """Tells the present figures, or none of a sandbox that is on its way out."""
        figures = {}
        with suppress(OSError, ValueError):
            if self._meter and not self._cause:
                cpu = (self._cgroup or self._meter).cpu_seconds()
                figures = {"cpu": int(cpu * 1000), "memory": self._meter.memory()[0]}
        self._tell(encode("measured", id=self._id, **figures))

    def _soon(self, seconds: float, look: Callable[[], None]) -> None:
        watch = self._watch
        self._loop.later(seconds, lambda: look() if watch == self._watch else None)

    def obey(self, order: Message) -> None:
        """Freezes, thaws or copies the sandbox, and says "done" for all but a thaw."""
        control = self._control
        if self._cause or control is None:
            return

        def run(arguments: list[str], on_failure: Callable[[str], None]) -> None:
            def start() -> None:
                self._thaw()
                control.start(arguments, lambda fault: on_failure(fault) if fault else None)

            control.then(start)

        faults: list[str] = []
        if order.kind == "checkpoint":
            run(
                [
                    "checkpoint",
                    "--leave-running",
                    "--compression=none",
                    "--image-path",
                    order.text("to"),
                ],
                faults.append,
            )
            control.then(lambda: self._freeze() if self._kernel_paused else None)
        elif order.kind == "freeze":
            if order.has("workload"):
                # gVisor takes a stopped process that it believes to be running for a hung one.
                self._kernel_paused = True
                run(["pause"], self._give_up)
            control.then(self._freeze)
        else:
            if self._kernel_paused:
                self._kernel_paused = False
                run(["resume"], self._give_up)
            control.then(self._thaw)
            return
        control.then(lambda: self._tell(encode("done", id=self._id, fault=faults)))

    def _give_up(self, fault: str) -> None:
        self._last_words = fault.encode()
        self.destroy("failed")

    def _freeze(self) -> None:
        if self._brake and not self._cause and not self._frozen:
            self._watch += 1
            self._frozen = True
            self._brake.apply()
            self._soon(SETTLING_SECONDS, self._watch_frozen)

    def _watch_frozen(self) -> None:
        if time.monotonic() >= self._deadline:
            self.destroy("lifetime")
        self._end_if_damaged()
        if self._brake and not self._cause:
            self._deaths.watch(self._vital | self._brake.stopped)
            self._soon(FROZEN_SECONDS, self._watch_frozen)

    def _end_if_damaged(self) -> None:
        """Awake, a sandbox's processes notice each other's deaths. Stopped, none of them can."""
        if self._frozen and self._brake and self._deaths.has_any(self._vital | self._brake.stopped):
            self._end_as_damaged()

    def _end_as_damaged(self) -> None:
        if not self._cause:
            self._give_up("One of its processes on the host was killed while it was stopped.")

    def _thaw(self) -> None:
        self._end_if_damaged()
        if self._brake and self._frozen and not self._cause:
            self._frozen = False
            self._brake.release()
            self._deaths.forget()
            self._watch += 1
            self._within_memory_at = time.monotonic()
            self._soon(0.02, self._watch_memory)
            self._soon(CPU_SECONDS, self._watch_cpu)

    def _watch_memory(self) -> None:
        if self._cause or self._meter is None:
            return
        try:
            guest, kernel = self._meter.memory()
        except (OSError, ValueError):
            # Its kernel is on the way out. Nothing may run on unmeasured in case it is not.
            self._loop.later(1, lambda: self.destroy("exited"))
            return
        self._peak = max(self._peak, guest + kernel)
        room = self._hard_memory - guest - kernel
        if guest <= self._memory:
            self._within_memory_at = time.monotonic()
        if room < 0 or time.monotonic() - self._within_memory_at > LONGEST_PRESSURE:
            self.destroy("memory")
            return
        if guest > self._memory:
            self._tell(encode("pressure", id=self._id))
        wait = min(room, self._memory - guest) / FASTEST_HOG
        self._soon(min(max(wait, 0.01), 0.25), self._watch_memory)

    def _watch_cpu(self) -> None:
        if self._cause or self._meter is None:
            return
        if time.monotonic() >= self._deadline:
            self.destroy("lifetime")
            return
        if self._armed:
            self._punctual = slack.narrow(self._meter.kernel, self._punctual)
        if self._cgroup is None:
            assert self._throttle is not None
            self._soon(self._throttle.look(), self._watch_cpu)
            self._cpu = self._throttle.used
            return
        if self._cgroup.ran_out_of_memory():
            self.destroy("memory")
            return
        periods = self._cgroup.throttled_periods()
        if periods > self._throttled:
            self._tell_throttled(100 * (periods - self._throttled))
        self._throttled = periods
        self._soon(0.25, self._watch_cpu)

    def _tell_throttled(self, millis: int) -> None:
        self._tell(encode("throttled", id=self._id, millis=millis))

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

    def destroy(self, cause: str) -> None:
        if self._cause:
            return
        self._cause = cause
        self._deaths.forget()
        if self._brake:
            self._brake.forget()
        with suppress(OSError):
            if self._cgroup and self._cgroup.ran_out_of_memory():
                self._cause = "memory" if self._cgroup.reached_its_cap() else "crowded"
            gauge = self._cgroup or self._meter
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
                peak=self._peak,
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
