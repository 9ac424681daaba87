"""The programs that outlive an action: the X server, the window manager and the viewers'."""

from __future__ import annotations

import os
import signal
import subprocess
import time
from collections.abc import Callable

from failures import FAILED, NOVNC, Failure, require

DISPLAY = ":1"
FOLDER = "/tmp/.cordon-desktop"
POLL_SECONDS = 0.02
VIEWERS = ("watch", "takeOver")


def read(name: str) -> str:
    try:
        with open(f"{FOLDER}/{name}") as file:
            return file.read()
    except FileNotFoundError:
        return ""


def write(name: str, text: str) -> None:
    with open(f"{FOLDER}/{name}", "w") as file:
        file.write(text)


def spawn(name: str, argv: list[str]) -> subprocess.Popen[bytes]:
    """Starts a program whose output goes to a log, where it disturbs no call's result."""
    with open(f"{FOLDER}/{name}.log", "wb") as log:
        return subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )


def last_words(name: str) -> str:
    with open(f"{FOLDER}/{name}.log", "rb") as log:
        log.seek(max(0, os.fstat(log.fileno()).st_size - 600))
        return " ".join(log.read(600).decode(errors="replace").split())


def _pid(name: str) -> int | None:
    """Returns the id of a server that runs. Another process may have been given its old one."""
    pid, _, program = read(name + ".pid").partition(" ")
    try:
        with open(f"/proc/{int(pid)}/cmdline", "rb") as file:
            return int(pid) if program.encode() in file.read() else None
    except (OSError, ValueError):
        return None


def is_running(name: str) -> bool:
    return _pid(name) is not None


def serve(name: str, argv: list[str], is_ready: Callable[[], object]) -> None:
    """Starts a server unless it runs. The JVM's timeout bounds the wait, and kills it too."""
    if is_running(name):
        return
    process = spawn(name, argv)
    write(name + ".pid", f"{process.pid} {argv[0]}")
    while not is_ready():
        if process.poll() is not None:
            raise Failure(FAILED, f"{argv[0]} did not start: {last_words(name)}")
        time.sleep(POLL_SECONDS)


def _end(name: str) -> None:
    patience = time.monotonic() + 2
    while pid := _pid(name):
        try:
            os.killpg(pid, signal.SIGTERM if time.monotonic() < patience else signal.SIGKILL)
        except ProcessLookupError:
            return
        time.sleep(POLL_SECONDS)


def stop() -> None:
    for viewer in VIEWERS:
        _end(viewer + "-web")
        _end(viewer + "-vnc")
    _end("jwm")
    _end("xvfb")


def start_x(width: int, height: int) -> None:
    # What is left of a desktop that crashed.
    stop()
    os.makedirs("/tmp/.X11-unix", exist_ok=True)
    write("screen", f"{width} {height}")
    # Keys do not repeat, or one that was down when the sandbox stalled would be typed many times.
    options = f"-screen 0 {width}x{height}x24 -dpi 96 -nolisten tcp -noreset -r -s 0 -displayfd 1"
    # Loading OpenGL takes most of its time to start, and much of its memory.
    argv = ["Xvfb", DISPLAY, *options.split(), "-extension", "GLX"]
    serve("xvfb", argv, lambda: DISPLAY[1:] in read("xvfb.log").splitlines())


def _listens(address: str | tuple[str, int]) -> bool:
    import socket

    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as probe:
        return probe.connect_ex(address) == 0


def start_viewer(name: str, port: int, origins: str) -> None:
    """Each kind has its own VNC server, so that one who watches cannot reach the other's."""
    require("a desktop's viewer", "x11vnc", "websockify", "novnc")
    # On a port, it would take a WebSocket from any page in the sandbox's own browser.
    vnc = f"{FOLDER}/{name}.socket"
    options = f"-unixsock {vnc} -rfbport 0 -rfbportv6 0 -no6 -noipv6 -nopw -norc -forever -shared"
    # With a remote control, or the clipboard, input would have another way in.
    rights = ["-viewonly", "-nosel"] if name == "watch" else []
    argv = ["x11vnc", *options.split(), "-quiet", "-noremote", "-nolookup", "-repeat", *rights]
    serve(name + "-vnc", argv, lambda: _listens(vnc))
    write("origins.py", origins)
    os.environ.update(OPENBLAS_NUM_THREADS="1", PYTHONPATH=FOLDER)
    options = f"--web {NOVNC} --auth-plugin origins.SameOrigin --unix-target {vnc} 127.0.0.1:{port}"
    argv = ["websockify", *options.split()]
    serve(name + "-web", argv, lambda: _listens(("127.0.0.1", port)))
