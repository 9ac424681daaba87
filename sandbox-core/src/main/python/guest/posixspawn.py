"""The C library's posix_spawn. Python's own cannot change folder, and would stop every thread."""

from __future__ import annotations

import os

import libc
from lean import Iterable, signal
from libc import LIBC

RESET_IDS, DEFAULT_SIGNALS, SIGNAL_MASK, NEW_SESSION = 0x1, 0x4, 0x8, 0x80
# The last two are glibc's own.
MAY_BE_IGNORED = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, 32, 33)
# More than any C library needs for one of its structures.
ROOM = 512


def is_available() -> bool:
    """It is from glibc 2.34 on."""
    return hasattr(LIBC, "posix_spawn_file_actions_addclosefrom_np")


def _signals_to_reset() -> Iterable[int]:
    """Each that is named costs a system call. Before glibc 2.38, each other one costs two."""
    release = str(os.confstr("CS_GNU_LIBC_VERSION")).removeprefix("glibc ")
    version = [*map(int, release.split(".")[:2])]
    return range(1, signal.NSIG) if version < [2, 38] else MAY_BE_IGNORED


class Spawn:
    """Starts programs as the calling thread's real user, each in a new session."""

    def __init__(self) -> None:
        self._settings = libc.memory(bytes(ROOM))
        self._actions = libc.memory(bytes(ROOM))
        self._prepared_for: tuple[bytes, list[int]] | None = None
        defaults = sum(1 << number - 1 for number in _signals_to_reset())
        flags = RESET_IDS | DEFAULT_SIGNALS | SIGNAL_MASK | NEW_SESSION
        if (
            LIBC.posix_spawnattr_init(self._settings)
            or LIBC.posix_spawnattr_setflags(self._settings, flags)
            or LIBC.posix_spawnattr_setsigdefault(self._settings, defaults.to_bytes(ROOM, "little"))
            or LIBC.posix_spawnattr_setsigmask(self._settings, bytes(ROOM))
            or LIBC.posix_spawn_file_actions_init(self._actions)
        ):
            raise OSError("The C library's posix_spawn lacks a setting")

    def start(
        self, program: bytes, argv: list[bytes], env: list[bytes], cwd: bytes, stdio: list[int]
    ) -> int:
        """Returns the pid, or 0 if any step failed."""
        pid = libc.Int()
        failed = not self._prepare(cwd, stdio) or LIBC.posix_spawn(
            libc.reference_to(pid),
            program,
            self._actions,
            self._settings,
            _array(argv),
            _array(env),
        )
        return 0 if failed else pid.value

    def _prepare(self, cwd: bytes, stdio: list[int]) -> bool:
        """This takes system calls, and the last command's actions will mostly do."""
        if self._prepared_for != (cwd, stdio):
            actions, redirect = self._actions, LIBC.posix_spawn_file_actions_adddup2
            LIBC.posix_spawn_file_actions_destroy(actions)
            failed = (
                LIBC.posix_spawn_file_actions_init(actions)
                or any(redirect(actions, fd, target) for target, fd in enumerate(stdio))
                or LIBC.posix_spawn_file_actions_addchdir_np(actions, cwd)
                # A terminal that another thread is opening is inheritable for a moment.
                or LIBC.posix_spawn_file_actions_addclosefrom_np(actions, len(stdio))
            )
            self._prepared_for = None if failed else (cwd, stdio)
        return self._prepared_for is not None


def _array(strings: list[bytes]) -> object:
    # ctypes makes a class for each length, so there are few lengths.
    return (libc.Text * (1 << len(strings).bit_length()))(*strings)
