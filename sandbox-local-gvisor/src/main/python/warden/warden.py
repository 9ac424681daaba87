"""The parent of a JVM's sandboxes, and the part of Cordon that outlives that JVM.

It takes sized messages on standard input and answers on standard output. When its input closes,
because the JVM closed it or died, it destroys every sandbox and removes its own folder.
"""

from __future__ import annotations

import math
import os
import resource
import signal
import subprocess
import sys
import time
import traceback

import cgroups
import state
import subtree
from eventloop import Loop, Outbox
from messages import Message, encode, sized
from meter import Census
from sandbox import Sandbox, libc

PR_SET_CHILD_SUBREAPER = 36


class Warden:
    def __init__(self) -> None:
        self._loop = Loop()
        self._out = Outbox(self._loop, 1, self._stop)
        self._unread = b""
        self._sandboxes: dict[str, Sandbox] = {}
        self._census = Census()
        self._folder = ""
        self._hierarchy: cgroups.Hierarchy | None = None
        self._subtree: subtree.Subtree | None = None
        self._cores = sorted(os.sched_getaffinity(0))
        self._stopping = False

    def run(self) -> None:
        wake, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(waker)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda number, frame: None)
        self._loop.on_readable(wake, self._stop)
        self._loop.on_readable(0, self._read)
        while not self._stopping:
            self._turn()
        self._loop.on_readable(wake, None)
        self._loop.on_readable(0, None)
        for sandbox in list(self._sandboxes.values()):
            sandbox.release_pipes()
            sandbox.destroy("stopped")
        patience = time.monotonic() + 30
        while self._sandboxes and time.monotonic() < patience:
            self._turn()
        if self._folder:
            state.release(self._folder)
        if self._subtree:
            self._subtree.leave()

    def _turn(self) -> None:
        try:
            self._loop.turn()
        except Exception:
            # A watchdog that has failed once cannot be relied on, so its sandboxes end.
            self._stopping = True
            self._tell(encode("failed", text=traceback.format_exc()))

    def _stop(self) -> None:
        self._stopping = True

    def _tell(self, message: bytes) -> None:
        # A frozen JVM must neither block the warden nor make it grow.
        if not self._out.pending or Message(message).kind not in ("pressure", "throttled"):
            self._out.pending.append(sized(message))
            self._out.flush()

    def _read(self) -> None:
        more = os.read(0, 65536)
        if not more:
            self._stop()
        self._unread += more
        while len(self._unread) >= (end := 4 + int.from_bytes(self._unread[:4], "big")):
            message, self._unread = Message(self._unread[4:end]), self._unread[end:]
            self._obey(message)

    def _obey(self, message: Message) -> None:
        if message.kind == "hello":
            self._settle_in(message)
        elif message.kind == "launch":
            self._launch(message)
        elif sandbox := self._sandboxes.get(message.text("id")):
            sandbox.obey(message)

    def _settle_in(self, hello: Message) -> None:
        try:
            self._folder = state.claim(hello.text("root"))
        except OSError as error:
            self._tell(encode("failed", text=str(error)))
            self._stop()
            return
        obstacle = self._find_cgroups()
        version = self._hierarchy.version if self._hierarchy else 0
        self._tell(
            encode(
                "ready", pid=os.getpid(), folder=self._folder, cgroups=version, obstacle=obstacle
            )
        )

    def _find_cgroups(self) -> str:
        """Returns why the watchdog has to stand in for them, with the cure, or else nothing."""
        if hierarchy := cgroups.version_1():
            try:
                self._adopt(hierarchy)
            except (OSError, subprocess.SubprocessError):
                return "This user cannot make cgroups v1. Run as root, or use cgroups v2."
            return ""
        self._subtree = subtree.find()
        if self._subtree is None:
            return "No cgroups with memory and CPU limits are mounted. Mount cgroups v2."
        obstacles = []
        for home in self._subtree.homes():
            hierarchy = cgroups.Hierarchy(2, {"memory": home, "cpu": home})
            anchor = hierarchy.child(*os.path.split(self._folder)).folders[0]
            state.create(self._folder + "/anchor", [anchor])
            try:
                self._subtree.enter(home, anchor)
                self._adopt(hierarchy)
                return ""
            except subtree.Obstacle as obstacle:
                obstacles.append(f"The cgroup {home} {obstacle}.")
            except (OSError, subprocess.SubprocessError) as error:
                obstacles.append(f"The cgroup {home} refused a trial: {error}. Delegate it fully.")
            self._discard("anchor")
            self._subtree.leave()
        return obstacles[0]

    def _adopt(self, hierarchy: cgroups.Hierarchy) -> None:
        """First tries a real cgroup with a real process, since permissions alone do not tell."""
        trial = hierarchy.child(*os.path.split(self._folder + "-trial"))
        state.create(self._folder + "/trial", trial.folders)
        try:
            trial.create(1 << 30)
            trial.limit_cpu(1)
            subprocess.run(["true"], preexec_fn=trial.join, check=True)
        finally:
            self._discard("trial")
        self._hierarchy = hierarchy

    def _discard(self, name: str) -> None:
        while not state.remove(f"{self._folder}/{name}"):
            time.sleep(0.002)

    def _launch(self, launch: Message) -> None:
        name = launch.text("id")

        def forget() -> None:
            del self._sandboxes[name]

        root = os.path.dirname(self._folder)
        cgroup = self._hierarchy.child(root, name) if self._hierarchy else None
        sandbox = Sandbox(self._loop, launch, f"{self._folder}/{name}", cgroup, self._tell, forget)
        self._sandboxes[name] = sandbox
        # Programs size their thread pools by the cores that they see, so show only a few. gVisor
        # needs two to be quick, and the CPU limit holds however many there are.
        count = max(2, math.ceil(launch.number("millicpus") / 1000))
        cores = self._cores[:count]
        self._cores = self._cores[count:] + cores
        # All of an ordinary user's pipes share 64 MiB, past which every new one is tiny.
        is_short_of_pipes = os.geteuid() != 0 and len(self._sandboxes) > 8
        sandbox.start(self._census, cores, 128 << 10 if is_short_of_pipes else 1 << 20)


def main() -> None:
    # Out of the JVM's process group, so that a signal to that group leaves the warden to clean up.
    os.setsid()
    os.chdir("/")
    os.umask(0o022)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    if libc.prctl(PR_SET_CHILD_SUBREAPER, 1):
        sys.exit("Cannot adopt orphaned processes")
    Warden().run()
