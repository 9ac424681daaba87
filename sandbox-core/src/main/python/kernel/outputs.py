"""Turns values into outputs by the conventions of notebooks, and sends them."""

from __future__ import annotations

import binascii
import sys
from collections.abc import Callable
from typing import Any

import charts
from messages import encode
from wire import Wire

METHODS = {
    "_repr_html_": "text/html",
    "_repr_markdown_": "text/markdown",
    "_repr_latex_": "text/latex",
    "_repr_json_": "application/json",
    "_repr_svg_": "image/svg+xml",
    "_repr_png_": "image/png",
    "_repr_jpeg_": "image/jpeg",
    "_repr_pdf_": "application/pdf",
}
BINARY = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")


def _bytes(mime: str, content: object) -> bytes:
    if isinstance(content, bytes):
        return content
    if not isinstance(content, str):
        import json

        return json.dumps(content, default=str).encode()
    if mime in BINARY:
        return binascii.a2b_base64(content)
    return content.encode(errors="backslashreplace")


def _ask(value: object, method: str, **arguments: None) -> Any:
    """Returns what a display method gives, less any metadata. One that fails gives nothing."""
    try:
        content = getattr(value, method)(**arguments)
    except Exception:
        return None
    return content[0] if isinstance(content, tuple) and content else content


def _has_methods(value: object) -> bool:
    # A class has its instances' methods, and a mock has whatever it is asked for.
    try:
        return not isinstance(value, type) and not hasattr(value, "_no_object_has_this_")
    except Exception:
        return False


def _forms(value: object) -> dict[str, object]:
    if type(value) in (bool, int, float, str):
        return {"text/plain": repr(value)}
    forms = charts.forms(value)
    if _has_methods(value) and "text/html" not in forms:
        bundle = _ask(value, "_repr_mimebundle_", include=None, exclude=None)
        forms.update(bundle if isinstance(bundle, dict) else {})
        for method, mime in METHODS.items():
            if mime not in forms and not (mime == "image/jpeg" and forms.get("image/png")):
                forms[mime] = _ask(value, method)
        if all(form is None for form in forms.values()):
            # It shows itself, by calling display().
            _ask(value, "_ipython_display_")
    if forms.get("text/plain") is None:
        forms["text/plain"] = repr(value)
    return forms


class Screen:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._charts: set[bytes] = set()

    def display(self, *values: object, raw: bool = False, **options: object) -> _Handle | None:
        """Shows each value as a notebook would."""
        for value in values:
            self._send(
                "display", dict(value) if raw and isinstance(value, dict) else self._of(value)
            )
        return _Handle(self) if options.get("display_id") else None

    def show_value(self, value: object) -> None:
        forms = self._of(value)
        # Drawing what comes next could take long, or end the interpreter.
        if "matplotlib.pyplot" in sys.modules:
            self._send("value", forms)
        else:
            self._send("value", forms, self._wire.send_with_the_next)

    def show_figures(self) -> None:
        """Shows and closes pyplot's figures, but for those that this call has shown already."""
        pyplot = sys.modules.get("matplotlib.pyplot")
        for number in pyplot.get_fignums() if pyplot else ():
            assert pyplot is not None
            figure = pyplot.figure(number)
            pyplot.close(figure)
            # Its background is the one child of a figure that has nothing on it.
            if len(figure.get_children()) > 1 and "image/png" in (forms := self._of(figure)):
                self._send("display", forms)

    def clear(self) -> None:
        """Ends a call, and drops the figures that it did not get to show."""
        self._charts.clear()
        if close := getattr(sys.modules.get("matplotlib.pyplot"), "close", None):
            close("all")

    def _of(self, value: Any) -> dict[str, object]:
        figure_class = getattr(sys.modules.get("matplotlib.figure"), "Figure", None)
        if figure_class is None or not isinstance(value, figure_class):
            return _forms(value)
        import io

        png = io.BytesIO()
        value.savefig(png, format="png", bbox_inches="tight")
        forms: dict[str, object] = {"text/plain": repr(value)}
        if png.getvalue() not in self._charts:
            self._charts.add(png.getvalue())
            forms["image/png"] = png.getvalue()
        return forms

    def _send(
        self, kind: str, forms: dict[str, object], send: Callable[[bytes], None] | None = None
    ) -> None:
        if not self._wire.is_owner or not self._wire.is_in_a_call:
            # Two processes' records would be mixed up, and between calls no result can take them.
            print(forms.get("text/plain") or f"<{', '.join(forms)}>")
            return
        present = {mime: form for mime, form in forms.items() if form is not None}
        contents = [_bytes(mime, form) for mime, form in present.items()]
        (send or self._wire.send)(encode(kind, type=list(present), content=contents))


class _Handle:
    """What display() returns for a display_id. An update is one more output."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen

    def update(self, value: object, raw: bool = False, **options: object) -> None:
        self._screen.display(value, raw=raw)

    display = update

    def __repr__(self) -> str:
        return "<DisplayHandle>"


class _Shown:
    """Content that says what type it has, like the classes of IPython.display."""

    mime = ""

    def __init__(self, data: Any = None, filename: Any = None, **options: object) -> None:
        if filename is None and self.mime.startswith("image/") and _names_a_file(data):
            filename = data
        if filename is not None:
            with open(filename, "rb") as file:
                data = file.read()
        self.data = data

    def _repr_mimebundle_(self, **options: object) -> dict[str, object]:
        is_jpeg = isinstance(self.data, bytes) and self.data.startswith(b"\xff\xd8")
        return {"image/jpeg" if is_jpeg else self.mime: self.data}

    def __repr__(self) -> str:
        is_text = isinstance(self.data, str) and not self.mime.startswith("image/")
        return str(self.data) if is_text else f"<{type(self).__name__}>"


def _names_a_file(data: object) -> bool:
    return hasattr(data, "__fspath__") or (isinstance(data, str) and "<" not in data)


def display_module(display: Callable[..., object]) -> Any:
    """Stands in for IPython.display, which may be missing and would not find this screen."""

    def from_ipython(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(__import__("IPython.display").display, name)

    module: Any = type(sys)("IPython.display")
    module.display = display
    module.clear_output = lambda wait=False: None
    module.__getattr__ = from_ipython
    for name, mime in {
        "HTML": "text/html",
        "Markdown": "text/markdown",
        "Latex": "text/latex",
        "Math": "text/latex",
        "JSON": "application/json",
        "SVG": "image/svg+xml",
        "Image": "image/png",
    }.items():
        setattr(module, name, type(name, (_Shown,), {"mime": mime}))
    return module
