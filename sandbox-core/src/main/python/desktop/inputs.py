"""The mouse and the keyboard. xdotool gets its orders on standard input, out of the trace."""

from __future__ import annotations

import select
import subprocess
import time
from collections.abc import Iterator
from typing import Any

import servers
from failures import FAILED, INVALID, Failure

UNICODE_KEYSYMS = 0x1000000
CONTROLS = {"\n": 0xFF0D, "\t": 0xFF09}
SHIFT = 0xFFE1
CAPS_LOCK = 0xFFE5
ANY_BUTTON = 0x1F00
LONGEST_BATCH = 200
PING_SECONDS = 5.0
BETWEEN_BATCHES_SECONDS = 20.0
WITHOUT_PING_SECONDS = 0.3
# x11vnc needs some too, for what a person types.
LEFT_UNBOUND = 2


def xdotool(*orders: str) -> None:
    script = "".join(order + "\n" for order in orders).encode()
    # What it prints may name a key, so it is not passed on.
    if subprocess.run(["xdotool", "-"], input=script, capture_output=True).returncode:
        raise Failure(FAILED, "xdotool failed, so the action may be partly done.")


def keysym_of(key: str) -> int:
    if len(key) == 1:
        return CONTROLS.get(key) or (ord(key) if ord(key) < 0x100 else UNICODE_KEYSYMS + ord(key))
    from Xlib import XK

    for group in ("xkb", "xf86"):
        XK.load_keysym_group(group)
    for name in (key, key.lower(), key.replace("XF86", "XF86_")):
        if keysym := XK.string_to_keysym(name):
            return int(keysym)
    raise Failure(
        INVALID,
        f"There is no key named {key}. Give a character, or an X keysym such as Return, Page_Down "
        "or F5. To enter text, type it.",
    )


class Keyboard:
    """Types characters that the layout lacks, by lending them keys that it does not use.

    xdotool does that too, but takes each key back at once. A program that is a moment late in
    reading the layout then sees another character, or none. Here a key is lent anew only when
    the program has said that it has dealt with all that came before.
    """

    def __init__(self, display: Any) -> None:
        self._display = display
        # Each keysym's key, and whether it needs shift.
        self._places: dict[int, tuple[int, int]] = {}
        first, last = display.display.info.min_keycode, display.display.info.max_keycode
        self._layout = dict(enumerate(display.get_keyboard_mapping(first, last - first + 1), first))

    def note_spare_keys(self) -> None:
        # Programs take the lowest code for no key at all.
        spare = [code for code, keysyms in self._layout.items() if not any(keysyms)][1:]
        servers.write("spare-keys", " ".join(map(str, spare[:-LEFT_UNBOUND])))

    def release_all(self) -> None:
        """An action that was cut short may have left keys down."""
        from Xlib import X

        for index, bits in enumerate(self._display.query_keymap()):
            for bit in range(8):
                if bits >> bit & 1:
                    self._display.xtest_fake_input(X.KeyRelease, index * 8 + bit)
        self._display.sync()

    def press(self, keysyms: list[int], seconds: float) -> None:
        for batch in self._batches(keysyms):
            downs = [f"keydown {keysym:#x}" for keysym in batch]
            ups = [f"keyup {keysym:#x}" for keysym in reversed(batch)]
            xdotool(*downs, f"sleep {seconds:.3f}", *ups)

    def type(self, text: str) -> None:
        """Sends the keys itself, since xdotool waits for the server several times for each."""
        from Xlib import X

        locked = self._display.screen().root.query_pointer().mask & X.LockMask
        toggle = [CAPS_LOCK] if locked else []
        for batch in self._batches([keysym_of(character) for character in text]):
            for keysym in toggle + batch + toggle:
                code, shifted = self._places[keysym]
                codes = [self._places[SHIFT][0], code] if shifted else [code]
                for down in codes:
                    # A press in the same millisecond as a release passes for a repeat.
                    self._display.xtest_fake_input(X.KeyPress, down, time=int(down == code))
                for up in reversed(codes):
                    self._display.xtest_fake_input(X.KeyRelease, up)
            self._display.sync()

    def _batches(self, keysyms: list[int]) -> Iterator[list[int]]:
        """Yields runs of keysyms, each when all of it is on the keyboard."""
        spare = [int(code) for code in servers.read("spare-keys").split()]
        usual = {
            keysym: (code, level)
            for code, row in sorted(self._layout.items(), reverse=True)
            for level, keysym in reversed(list(enumerate(row[:2])))
            if code not in spare
        }
        start = 0
        while start < len(keysyms):
            lent: dict[int, tuple[int, int]] = {}
            end = start
            for keysym in keysyms[start : start + LONGEST_BATCH]:
                if keysym not in usual and keysym not in lent:
                    if len(lent) == len(spare):
                        break
                    lent[keysym] = spare[len(lent)], 0
                end += 1
            if end == start:
                raise Failure(FAILED, "The keyboard has no spare key for that character.")
            for keysym, (code, _) in lent.items():
                self._display.change_keyboard_mapping(code, [(keysym, keysym)])
            self._display.sync()
            self._places = {**usual, **lent}
            yield keysyms[start:end]
            start = end
            more = start < len(keysyms)
            answered = self.await_the_program(BETWEEN_BATCHES_SECONDS if more else PING_SECONDS)
            if answered is None and lent:
                time.sleep(WITHOUT_PING_SECONDS)
            elif answered is False and more:
                message = f"The program stopped responding, so only {start} characters were sent."
                raise Failure(FAILED, message)

    def buttons(self) -> int:
        return int(self._display.screen().root.query_pointer().mask & ANY_BUTTON)

    def await_the_window_manager(self, down_before: int) -> None:
        """The server holds a press back until that has seen it, and lets keys overtake it.

        The button counts as down meanwhile, although its release has been sent.
        """
        deadline = time.monotonic() + PING_SECONDS
        while self.buttons() & ~down_before and time.monotonic() < deadline:
            time.sleep(servers.POLL_SECONDS)

    def _focus(self) -> int:
        name = self._display.get_atom("_NET_ACTIVE_WINDOW")
        active = self._display.screen().root.get_full_property(name, 0)
        return int(active.value[0]) if active else 0

    def await_the_program(self, seconds: float = PING_SECONDS) -> bool | None:
        """Says whether the window with the focus has caught up, or None if it cannot be asked."""
        from Xlib import X, error
        from Xlib.protocol.event import ClientMessage

        display = self._display
        ping = display.get_atom("_NET_WM_PING")
        window = display.create_resource_object("window", self._focus())
        try:
            if ping not in window.get_wm_protocols():
                return None
        except error.XError:
            return None
        display.screen().root.change_attributes(event_mask=X.SubstructureNotifyMask)
        mark = time.monotonic_ns() % 2**31
        kind = display.get_atom("WM_PROTOCOLS")
        data = (32, [ping, mark, window.id, 0, 0])
        question = ClientMessage(window=window, client_type=kind, data=data)
        window.send_event(question, onerror=error.CatchError())
        deadline = time.monotonic() + seconds
        while self._focus() == window.id:
            while display.pending_events():
                event = display.next_event()
                if event.type == X.ClientMessage and list(event.data[1][:2]) == [ping, mark]:
                    return True
            if time.monotonic() > deadline:
                return False
            select.select([display], [], [], 0.05)
        return None
