"""posix_spawn through ctypes. Python's own cannot change folder, and would stop every thread."""

from __future__ import annotations

import ctypes

from linux import LIBC

RESET_IDS, DEFAULT_SIGNALS, SIGNAL_MASK, NEW_SESSION = 0x1, 0x4, 0x8, 0x80
# More than any C library needs for one of its structures.
ROOM = 512


def is_available() -> bool:
    """It is from glibc 2.29 and musl 1.1.24 on."""
    return hasattr(LIBC, "posix_spawn_file_actions_addchdir_np")


def as_real_user(
    program: bytes, argv: list[bytes], env: list[bytes], cwd: bytes, stdio: list[int]
) -> int:
    """Starts a program in a new session, and returns its pid, or 0 if any step failed."""
    settings, actions = ctypes.create_string_buffer(ROOM), ctypes.create_string_buffer(ROOM)
    pid = ctypes.c_int()
    flags = RESET_IDS | DEFAULT_SIGNALS | SIGNAL_MASK | NEW_SESSION
    if LIBC.posix_spawnattr_init(settings) or LIBC.posix_spawn_file_actions_init(actions):
        return 0
    failed = (
        LIBC.posix_spawnattr_setflags(settings, flags)
        or LIBC.posix_spawnattr_setsigdefault(settings, b"\xff" * ROOM)
        or LIBC.posix_spawnattr_setsigmask(settings, bytes(ROOM))
        or any(LIBC.posix_spawn_file_actions_adddup2(actions, fd, n) for n, fd in enumerate(stdio))
        or LIBC.posix_spawn_file_actions_addchdir_np(actions, cwd)
        or LIBC.posix_spawn(
            ctypes.byref(pid), program, actions, settings, _array(argv), _array(env)
        )
    )
    LIBC.posix_spawn_file_actions_destroy(actions)
    return 0 if failed else pid.value


def _array(strings: list[bytes]) -> ctypes.Array[ctypes.c_char_p]:
    # ctypes makes a class for each length, so there are few lengths.
    return (ctypes.c_char_p * (1 << len(strings).bit_length()))(*strings)
