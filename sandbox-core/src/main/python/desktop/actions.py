"""Does one action on the desktop, as the workload.

The request is a message on standard input, whose kind is the action. The answer on standard output
is numbers with spaces between them, or for a screenshot rows of RGB pixels.
"""

from __future__ import annotations

import errno
import os
import shutil
import sys
import time
from typing import Any

import servers
from failures import FAILED, GONE, LIMITED, Failure, require
from inputs import Keyboard, keysym_of, xdotool
from messages import Message

BUTTONS = {"LEFT": 1, "MIDDLE": 2, "RIGHT": 3}
WHEEL = {"down": (4, 5), "right": (6, 7)}
DRAG_STEPS = 10
SETTLE_SECONDS = 1.0
STILL_SECONDS = 0.1
LAUNCH_SECONDS = 15.0


def pair(request: Message, key: str) -> tuple[int, int]:
    first, second = map(int, request.texts(key))
    return first, second


def connect() -> Any:
    import contextlib

    from Xlib.display import Display

    # It prints a warning about the file of authorities, which this server does not use.
    with contextlib.redirect_stdout(None):
        return Display(servers.DISPLAY)


def of_the_root(display: Any, name: str) -> list[int]:
    found = display.screen().root.get_full_property(display.get_atom(name), 0)
    return list(found.value) if found else []


def start(request: Message) -> None:
    require("a desktop", "xvfb", "jwm", "xdotool", "python3-pil", "python3-xlib")
    os.makedirs(servers.FOLDER, exist_ok=True)
    fresh = not servers.is_running("xvfb")
    try:
        if fresh:
            servers.start_x(*pair(request, "screen"))
        display = connect()
        if fresh:
            Keyboard(display).note_spare_keys()
        servers.write("jwmrc", request.text("jwmrc"))
        argv = ["jwm", "-f", servers.FOLDER + "/jwmrc"]
        servers.serve("jwm", argv, lambda: of_the_root(display, "_NET_WORKAREA"))
    except Exception:
        # Half a desktop is of no use, and would keep the session from being idle.
        if fresh:
            servers.stop()
        raise
    print(servers.read("screen"))


def screenshot(request: Message) -> None:
    from PIL import Image, ImageGrab

    area = (*pair(request, "from"), *pair(request, "to"))
    deadline = time.monotonic() + SETTLE_SECONDS
    earlier, image = None, ImageGrab.grab(area, xdisplay=servers.DISPLAY)
    while image != earlier and time.monotonic() < deadline:
        time.sleep(STILL_SECONDS)
        earlier, image = image, ImageGrab.grab(area, xdisplay=servers.DISPLAY)
    sys.stdout.buffer.write(image.resize(pair(request, "size"), Image.LANCZOS).tobytes())


def launch(request: Message) -> None:
    display = connect()
    before = set(of_the_root(display, "_NET_CLIENT_LIST"))
    log = f"launch-{os.getpid()}"
    process = servers.spawn(log, [shutil.which("bash") or "sh", "-c", "--", request.text("line")])
    deadline = time.monotonic() + LAUNCH_SECONDS
    while not set(of_the_root(display, "_NET_CLIENT_LIST")) - before:
        if code := process.poll():
            raise Failure(FAILED, f"The program exited with {code}: {servers.last_words(log)}")
        if code == 0:
            # It may have left the window to a child, or to a copy of it that was running.
            deadline = min(deadline, time.monotonic() + 2)
        if time.monotonic() > deadline:
            print(0)
            return
        time.sleep(0.05)
    print(1)


def mouse_orders(request: Message) -> list[str]:
    if request.kind in ("mouseDown", "mouseUp"):
        return [f"{request.kind.lower()} {BUTTONS[request.text('button')]}"]
    x, y = pair(request, "at")
    orders = [f"mousemove {x} {y}"]
    if request.kind == "click":
        button = BUTTONS[request.text("button")]
        orders.append(f"click --repeat {request.number('times')} --delay 30 {button}")
    elif request.kind == "scroll":
        for axis, buttons in WHEEL.items():
            if notches := request.number(axis):
                orders.append(f"click --repeat {abs(notches)} --delay 10 {buttons[notches > 0]}")
    elif request.kind == "drag":
        to_x, to_y = pair(request, "to")
        orders += ["mousedown 1", "sleep 0.05"]
        # Programs take a jump for no drag at all.
        for step in range(1, DRAG_STEPS + 1):
            place = x + (to_x - x) * step // DRAG_STEPS, y + (to_y - y) * step // DRAG_STEPS
            orders += ["mousemove {} {}".format(*place), "sleep 0.02"]
        orders.append("mouseup 1")
    return orders


def send_input(request: Message) -> None:
    keyboard = Keyboard(connect())
    keyboard.release_all()
    if request.kind == "type":
        keyboard.type(request.text("text"))
    elif request.kind == "press":
        keysyms = [keysym_of(key) for key in request.texts("key")]
        keyboard.press(keysyms, request.number("millis") / 1000)
    else:
        down = keyboard.buttons()
        xdotool(*(f"keydown {key}" for key in request.texts("key")), *mouse_orders(request))
        if request.kind != "mouseDown":
            keyboard.await_the_window_manager(down)
        keyboard.release_all()
        keyboard.await_the_program()


def require_the_desktop(request: Message) -> None:
    if not servers.is_running("xvfb") or servers.read("screen").split() != request.texts("screen"):
        raise Failure(GONE, "The desktop has stopped or crashed. Call desktop() to start another.")


def perform(request: Message) -> None:
    if request.kind == "start":
        start(request)
        return
    if request.kind == "stop":
        servers.stop()
        return
    require_the_desktop(request)
    try:
        if request.kind == "screenshot":
            screenshot(request)
        elif request.kind == "launch":
            launch(request)
        elif request.kind == "pointer":
            place = connect().screen().root.query_pointer()
            print(place.root_x, place.root_y)
        elif request.kind in servers.VIEWERS:
            servers.start_viewer(request.kind, request.number("port"), request.text("origins"))
        else:
            send_input(request)
    except Exception:
        # If it died meanwhile, that is the better explanation.
        require_the_desktop(request)
        raise


def main() -> None:
    os.environ["DISPLAY"] = servers.DISPLAY
    # Or GTK waits for a service that no sandbox runs.
    os.environ.setdefault("NO_AT_BRIDGE", "1")
    try:
        perform(Message(sys.stdin.buffer.read()))
    except Failure as failure:
        print(failure, file=sys.stderr)
        sys.exit(failure.code)
    except Exception as error:
        number = getattr(error, "errno", None) or 0
        limit = {errno.EAGAIN: "processes", errno.ENOSPC: "disk"}.get(number)
        cause = f"The sandbox is at its {limit} limit." if limit else repr(error)
        print("The desktop's action failed.", cause, file=sys.stderr)
        sys.exit(LIMITED if limit else FAILED)
