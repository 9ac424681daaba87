"""Keeps track of the workload's commands: starts them, ends them and reports on them."""

from __future__ import annotations

import fcntl
import os
import time

import appearance
import changes
import kinds
import machine
import posixspawn
import spawner
from channel import END, Channel, Stream
from child import WORKLOAD
from groups import Group, Tree
from launcher import Launcher
from lean import Callable, signal
from messages import Message, encode
from spawning import Requests
from task import Task, disk_used, has_disk

F_SETPIPE_SZ = 1031
SAMPLE_SECONDS = 0.1
# Each wake-up costs the host dearly, and an interpreter may wait for an hour.
SLOW_SAMPLE_SECONDS = 3.0
LONGEST_PRESSURE = 15


def _signal(pids: set[int], name: str) -> None:
    for pid in pids:
        try:
            os.kill(pid, getattr(signal, "SIG" + name))
        except ProcessLookupError:
            pass


class Tasks:
    def __init__(self, channel: Channel, tree: Tree, boot: Message) -> None:
        self._tree = tree
        self._channel = channel
        self._loop = channel.loop
        self._processes = boot.number("processes")
        self._memory = boot.number("memory")
        self._by_pid: dict[int, Task] = {}
        self._tasks: dict[int, Task] = {}
        self._sample_at: float | None = None
        self._over_memory_since: float | None = None
        self._usage: dict[str, int] = {}
        self._held: dict[int, tuple[Task, tuple[int | None, ...]]] = {}
        self._unstarted: dict[int, Task] = {}
        self._last_busy = time.monotonic()
        self._null = os.open(os.devnull, os.O_RDONLY)
        self._user = 0 if boot.has("root") else WORKLOAD
        environment = machine.image_environment(boot)
        self._requests: Launcher | Requests | Spawners
        if boot.has("shielded") and not boot.has("root") and posixspawn.is_available():
            self._requests = Launcher(self._loop, tree, self._processes, environment, self._hear)
            return
        if boot.has("root"):
            from root import Spawners

            self._requests = Spawners(self._loop, tree, boot, environment, self._hear)
        else:
            line = spawner.start(tree, self._processes, environment)
            self._requests = Requests(self._loop, line, self._hear)
        # Orphans come to the first process, and this reaps them.
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    def quiet_millis(self) -> int:
        self._note_activity()
        return int((time.monotonic() - self._last_busy) * 1000)

    def _note_activity(self) -> bool:
        busy = any(task.is_busy() for task in self._tasks.values())
        if busy:
            self._last_busy = time.monotonic()
        return busy

    def run(self, stdout: Stream, request: Message, raw: bytes) -> None:
        stderr = self._channel.streams[request.number("stderr")]
        if request.has("columns"):
            self._run_on_a_terminal(stdout, stderr, request, raw)
            return
        task = Task(stdout, stderr, request.has("resident"))
        self._tasks[stdout.id] = task
        if request.has("stdin"):
            task.stdin = self._channel.streams[request.number("stdin")]
            stdin = _input_of(task.stdin)
        else:
            stdin = os.dup(self._null)
        stdio = [stdin, _output_of(task.stdout), _output_of(task.stderr)]
        for fd in stdio[0 if request.has("stdin") else 1 :]:
            # Or the command could not open /dev/stdout.
            os.fchown(fd, self._user, self._user)
        self._unstarted[self._requests.send(raw, stdio)] = task
        self._keep_sampling()

    def when_a_spare_waits(self, action: Callable[[], None]) -> None:
        """A machine that is stopped any sooner would have a fork to finish when it wakes."""
        if self._requests.has_spare():
            action()
        else:
            self._loop.later(0.01, lambda: self.when_a_spare_waits(action))

    def is_calm(self) -> bool:
        """Says whether all that exists of the workload is interpreters with no other thread."""
        return all(t.resident and t.group and t.group.size() == 1 for t in self._tasks.values())

    def disown(self, keep: set[int]) -> None:
        """In a copy of the machine, lets commands run on unheard, and holds these interpreters."""
        tasks, self._tasks = self._tasks, {}
        self._held = {}
        for number, task in enumerate(tasks.values(), 1):
            if task.id in keep and task.stdin:
                fds = task.stdin.copy_sink(), task.stdout.take_source(), task.stderr.take_source()
                self._held[task.id] = task, fds
            # Out of the way of the new JVM's numbers.
            task.id = -number
            self._tasks[task.id] = task
            task.stdout.discard_source()
            task.stderr.discard_source()
        kept = [task for task, _ in self._held.values()]
        for task in list(self._tasks.values()):
            if task.resident and task not in kept:
                self._doom(task)

    def adopt(self, stdout: Stream, request: Message) -> None:
        """Connects an interpreter that was held to new streams."""
        stdin, stderr = (self._channel.streams[request.number(n)] for n in ("stdin", "stderr"))
        task, fds = self._held.pop(request.number("task"), (None, ()))
        for fd, connect in zip(fds, (stdin.write_to, stdout.read_from, stderr.read_from)):
            if fd is not None:
                connect(fd)
        if task is None or None in fds or task.id not in self._tasks or task.reported:
            stdout.note(encode(kinds.EXIT, code=-signal.SIGKILL))
            for stream in (stdout, stderr):
                stream.discard_source()
                stream.send(END)
            if task is not None:
                self._doom(task)
            return
        del self._tasks[task.id]
        task.id, task.stdin, task.stdout, task.stderr = stdout.id, stdin, stdout, stderr
        self._tasks[task.id] = task

    def _run_on_a_terminal(self, out: Stream, stderr: Stream, request: Message, raw: bytes) -> None:
        from terminal import Terminal

        stderr.send(END)
        try:
            terminal = Terminal(self._channel, out.id, request)
        except OSError as error:
            # The workload has taken every terminal that the kernel allows.
            out.note(encode(kinds.FAILED, step="terminal", text=f"No terminal: {error.strerror}"))
            out.note(encode(kinds.EXIT, code=126))
            out.send(END)
            return
        task = self._tasks[out.id] = Task(terminal, stderr, resident=False)
        os.fchown(terminal.device, self._user, self._user)
        self._unstarted[self._requests.send(raw, [os.dup(terminal.device) for _ in range(3)])] = (
            task
        )
        self._keep_sampling()

    def resize(self, note: Message) -> None:
        from terminal import Terminal

        task = self._tasks.get(note.number("task"))
        if task and task.code is None and isinstance(task.stdout, Terminal):
            task.stdout.resize(note)
            if self._tree.owns_uid:
                # Older gVisors neither send this nor say which group is in the foreground.
                _signal(set(task.members()), "WINCH")

    def serve_files(self, stream: Stream, raw: bytes) -> None:
        stdio = [_input_of(stream), _output_of(stream)]
        for fd in stdio:
            try:
                fcntl.fcntl(fd, F_SETPIPE_SZ, 1024 * 1024)
            except PermissionError:
                # A shared kernel's allowance for pipes is used up, which only costs speed.
                pass
        stream.widen()
        self._requests.send(raw, [*stdio, os.open(os.devnull, os.O_WRONLY)])

    def signal(self, task_id: int, name: str) -> None:
        task = self._tasks.get(task_id)
        if task is not None and name == "KILL":
            self._doom(task)
        elif task is not None and task.pid and task.code is None:
            try:
                os.killpg(task.pid, getattr(signal, "SIG" + name))
            except ProcessLookupError:
                pass

    def members(self, task_id: int) -> list[int]:
        return self._tasks[task_id].members() if task_id in self._tasks else []

    def stop(self) -> None:
        """Stops every command, with its files still open."""
        stopped: set[int] = set()
        # Again for those that were forked meanwhile, but not for ever.
        for _ in range(10):
            running = {pid for task in self._tasks.values() for pid in task.members()} - stopped
            if not running:
                break
            _signal(running, "STOP")
            stopped |= running

    def halt(self) -> int:
        """Kills every command, and returns how many are not yet gone."""
        for task in list(self._tasks.values()):
            self._doom(task)
        return len(self._tasks)

    def mark(self, task_id: int) -> None:
        if task := self._tasks.get(task_id):
            task.elders = {task.pid} if task.is_alone() else set(task.members())
            self._channel.note_unhurried(task.stdout.id, encode(kinds.MARKED, time=changes.now()))
            self._keep_sampling()

    def interrupt(self, note: Message) -> None:
        task = self._tasks.get(note.number("task"))
        if task is None or not task.pid or task.code is not None:
            return
        if note.has("itself"):
            _signal({task.pid}, "INT")
        told: set[int] = set()
        # Again for those that were forked meanwhile, but not for ever.
        for _ in range(10 if note.text("name") == "KILL" else 1):
            started = task.started_since_mark() - told
            if not started:
                break
            _signal(started, note.text("name"))
            told |= started

    def relieve_memory(self) -> None:
        """Kills the largest command, if commands are what holds the memory."""
        if any(task.doomed for task in self._tasks.values()):
            return
        sizes = {task: task.group.memory() for task in self._tasks.values() if task.group}
        if sum(sizes.values()) >= self._memory // 2:
            largest = max(sizes, key=lambda task: sizes[task])
            largest.limits.add("MEMORY")
            if largest.reported:
                self._channel.note(encode(kinds.STARVED))
            self._doom(largest)

    def _hear(self, report: Message) -> None:
        if report.kind == kinds.EXIT:
            # File workers end here too, and children that a command made with CLONE_PARENT.
            if task := self._by_pid.pop(report.number("pid"), None):
                self._note_exit(task, report.number("code"))
        elif task := self._unstarted.get(report.number("task")):
            if report.kind == "joining":
                task.group = task.group or Group(self._tree, report.number("group"))
                if report.has("pid"):
                    task.pid = report.number("pid")
                    self._by_pid[task.pid] = task
            elif report.kind == "left" and task.group:
                task.group.remove()
                task.group = None
            else:
                del self._unstarted[report.number("task")]
                task.stdout.note(bytes(report.data))
                if task.group is None:
                    self._note_exit(task, 126)

    def _note_exit(self, task: Task, code: int) -> None:
        task.code = code
        self._unstarted = {n: other for n, other in self._unstarted.items() if other is not task}
        self._note_process_count(leaving=1)
        if task.group and task.group.was_starved():
            task.limits.add("MEMORY")
        self.tell_usage()
        if task.resident:
            self._doom(task)
        if task.id in self._tasks:
            self._settle(task)

    def measure(self) -> dict[str, int]:
        """Returns what the workload is using now."""
        processes = sum(task.group.size() for task in self._tasks.values() if task.group)
        return {"disk": disk_used(), "processes": processes, **self._tree.measure()}

    def tell_usage(self) -> None:
        usage = self._tree.usage()
        if usage and usage != self._usage:
            self._usage = usage
            self._channel.note(encode(kinds.USAGE, **usage))

    def _doom(self, task: Task) -> None:
        if not task.doomed:
            task.doomed = True
            self._hunt(task)

    def _hunt(self, task: Task) -> None:
        if task.id in self._tasks:
            if task.group:
                task.group.kill()
            self._settle(task)
            self._loop.later(0.005, lambda: self._hunt(task))

    def _settle(self, task: Task) -> None:
        if task.code is None:
            return
        if not task.doomed:
            self._report_exit(task)
        if task.group is None or task.group.remove():
            del self._tasks[task.id]
            self._last_busy = time.monotonic()
            # A killed command is reported only once all of it is dead.
            self._report_exit(task)

    def _report_exit(self, task: Task) -> None:
        if task.reported or task.code is None:
            return
        task.reported = True
        if task.had_disk and not has_disk():
            task.limits.add("DISK")
        task.stdout.note(encode(kinds.EXIT, code=task.code, limit=sorted(task.limits)))
        task.stdout.end_with_what_is_waiting()
        task.stderr.end_with_what_is_waiting()
        self._channel.flush()

    def _keep_sampling(self, seconds: float = SAMPLE_SECONDS) -> None:
        at = time.monotonic() + seconds
        wanted = self._tasks or self._over_memory_since
        if wanted and (self._sample_at is None or at < self._sample_at):
            self._sample_at = at
            self._loop.later(seconds, lambda: self._sample(at))

    def _sample(self, at: float) -> None:
        if at != self._sample_at:
            return
        self._sample_at = None
        self._note_process_count(leaving=0)
        self._watch_memory()
        appearance.update_times()
        self.tell_usage()
        # Where nothing outside watches memory, a lone interpreter may be what takes it.
        busy = self._note_activity() or bool(self._usage)
        for task in list(self._tasks.values()):
            self._settle(task)
        self._keep_sampling(SAMPLE_SECONDS if busy else SLOW_SAMPLE_SECONDS)

    def _watch_memory(self) -> None:
        if not self._tree.is_over_memory():
            self._over_memory_since = None
            return
        self._over_memory_since = self._over_memory_since or time.monotonic()
        self.relieve_memory()
        # Shared memory can outlast the command that filled it, and then no kill helps.
        if time.monotonic() - self._over_memory_since > LONGEST_PRESSURE:
            self._channel.note(encode(kinds.EXHAUSTED))

    def _note_process_count(self, leaving: int) -> None:
        # The kernel refuses the fork and tells nobody else, so the count is the only evidence.
        sizes = {task: task.group.size() for task in self._tasks.values() if task.group}
        total = sum(sizes.values())
        if sizes and self._processes > 2 and total + leaving >= self._processes - 1:
            max(sizes, key=lambda task: sizes[task]).limits.add("PROCESSES")
        # In a user namespace of its own, a command is exempt from older gVisors' RLIMIT_NPROC.
        if total > self._processes + len(sizes) and not any(task.doomed for task in sizes):
            largest = max(sizes, key=lambda task: sizes[task])
            largest.limits.add("PROCESSES")
            self._doom(largest)


def _input_of(stream: Stream) -> int:
    theirs, ours = os.pipe()
    stream.write_to(ours)
    return theirs


def _output_of(stream: Stream) -> int:
    ours, theirs = os.pipe()
    stream.read_from(ours)
    return theirs
