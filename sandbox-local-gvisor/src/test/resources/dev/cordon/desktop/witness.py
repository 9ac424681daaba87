"""Fills the screen with a red window, and writes down each press and release that it gets."""

from Xlib import X
from Xlib.display import Display

KINDS = {
    X.ButtonPress: "down",
    X.ButtonRelease: "up",
    X.KeyPress: "keydown",
    X.KeyRelease: "keyup",
}


def main() -> None:
    display = Display()
    screen = display.screen()
    mask = X.ButtonPressMask | X.ButtonReleaseMask | X.KeyPressMask | X.KeyReleaseMask
    window = screen.root.create_window(
        0, 0, 100, 100, 0, screen.root_depth, background_pixel=0xFF0000, event_mask=mask
    )
    state = [display.get_atom("_NET_WM_STATE_FULLSCREEN")]
    window.change_property(display.get_atom("_NET_WM_STATE"), display.get_atom("ATOM"), 32, state)
    window.map()
    with open("events", "w", buffering=1) as log:
        while True:
            event = display.next_event()
            if event.type in KINDS:
                place = f"{event.root_x},{event.root_y}"
                print(KINDS[event.type], event.detail, place, event.state & 0xFF, file=log)


main()
