"""Fits libraries to a notebook as the code imports them, so that none is imported for nothing."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from outputs import Screen


class _Hooks:
    """A finder that finds nothing itself, and follows the real import with a hook."""

    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self._hooks = hooks

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._hooks:
            return None
        others: list[Any] = [f for f in sys.meta_path if f is not self and hasattr(f, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        # A file of the user's may have a library's name.
        if spec is None or not hasattr(spec.loader, "path") or "-packages/" not in spec.origin:
            return spec
        load = spec.loader.exec_module

        def load_and_fit(module: Any) -> None:
            load(module)
            self._hooks[name](module)

        spec.loader.exec_module = load_and_fit
        return spec


def fit(screen: Screen) -> None:
    def pyplot(module: Any) -> None:
        # Not a backend, since code often picks "Agg" and still expects its figure to be seen.
        module.show = functools.wraps(module.show)(lambda *_, **__: screen.show_figures())

    def figure(module: Any) -> None:
        module.Figure.show = lambda self, *_, **__: screen.display(self)

    def pil(module: Any) -> None:
        module.Image.show = lambda self, *_, **__: screen.display(self)

    hooks: dict[str, Callable[[Any], None]] = {
        "matplotlib": lambda module: module.use("agg"),
        "matplotlib.pyplot": pyplot,
        "matplotlib.figure": figure,
        "PIL.Image": pil,
        # Or pandas would drop columns to fit a terminal that is not there.
        "pandas": lambda module: module.set_option("display.max_columns", 20),
    }
    sys.meta_path.insert(0, _Hooks(hooks))


def after_a_snapshot() -> None:
    """Parts this copy of the interpreter from the others, in the libraries that it has loaded."""
    loaded: dict[str, Any] = sys.modules
    for name in ("random", "numpy.random", "torch"):
        if hasattr(loaded.get(name), "seed"):
            loaded[name].seed()
    if "tempfile" in loaded:
        loaded["tempfile"]._name_sequence = None
    if "_ssl" in loaded:
        # OpenSSL reseeds every generator of the process from this and from the kernel.
        loaded["_ssl"].RAND_add(os.urandom(48), 48.0)
    # Newer Pythons keep a TLS context here, which has never heard of this session's authority.
    for handler in getattr(getattr(loaded.get("urllib.request"), "_opener", None), "handlers", []):
        if context := getattr(handler, "_context", None):
            context.load_default_certs()
