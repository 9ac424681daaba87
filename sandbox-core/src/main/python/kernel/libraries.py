"""Fits libraries to a notebook as the code imports them, so that none is imported for nothing."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from fonts import Fallback
from outputs import Screen
from packages import ask_all_but

FONTS = Fallback()


class _Hooks:
    """A finder that finds nothing itself, and follows the real import with a hook."""

    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self._hooks = hooks

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._hooks:
            return None
        spec = ask_all_but([self], name, path, target)
        # A file of the user's may have a library's name.
        if spec is None or not hasattr(spec.loader, "path") or not spec.parent:
            return spec
        load = spec.loader.exec_module

        def load_and_fit(module: Any) -> None:
            load(module)
            _apply(self._hooks[name], module)

        spec.loader.exec_module = load_and_fit
        return spec


def _apply(hook: Callable[[Any], None], module: Any) -> None:
    try:
        hook(module)
    except (AttributeError, ImportError):
        # A version that lacks what the hook needs, or a package of the user's.
        pass


def fit(screen: Screen) -> None:
    def pyplot(module: Any) -> None:
        # Not a backend, since code often picks "Agg" and still expects its figure to be seen.
        module.show = functools.wraps(module.show)(lambda *_, **__: screen.show_figures())

    def figure(module: Any) -> None:
        module.Figure.show = lambda self, *_, **__: screen.display(self)

    def pil(module: Any) -> None:
        module.Image.show = lambda self, *_, **__: screen.display(self)

    def plotly(module: Any) -> None:
        def show(fig: Any, *_: object, **__: object) -> None:
            graphs: Any = __import__("plotly.graph_objects").graph_objects
            screen.display(graphs.Figure(fig) if isinstance(fig, dict) else fig)

        module.show = show

    def altair(module: Any) -> None:
        chart = module.TopLevelMixin
        chart.show = chart.display = lambda self, *_, **__: screen.display(self)

    def bokeh(module: Any) -> None:
        module.show = lambda obj, *_, **__: screen.display(obj)

    def skip(name: str) -> Callable[[Any], None]:
        # It would display the scripts that prepare a notebook's page.
        return lambda module: setattr(module, name, lambda *_, **__: None)

    def ipython(module: Any) -> None:
        # Other libraries display through these, which without IPython's own shell only print.
        module.display = screen.display
        module.publish_display_data = lambda data, *_, **__: screen.display(data, raw=True)

    def certifi(module: Any) -> None:
        # Its own roots lack the session's authority.
        own = module.where
        module.where = module.core.where = lambda: os.environ.get("SSL_CERT_FILE") or own()

    hooks: dict[str, Callable[[Any], None]] = {
        "matplotlib": lambda module: module.use("agg"),
        "matplotlib.pyplot": pyplot,
        "matplotlib.figure": figure,
        "matplotlib.text": FONTS.fit,
        "PIL.Image": pil,
        "plotly.io._renderers": plotly,
        "plotly.offline.offline": skip("init_notebook_mode"),
        "altair": altair,
        "bokeh.io.output": skip("output_notebook"),
        "bokeh.io.showing": bokeh,
        "IPython.core.display_functions": ipython,
        "IPython.display": ipython,
        "certifi": certifi,
        # Or pandas would drop columns to fit a terminal that is not there.
        "pandas": lambda module: module.set_option("display.max_columns", 20),
    }
    sys.meta_path.insert(0, _Hooks(hooks))
    # An image's .pth files may have imported some already.
    for name in hooks.keys() & sys.modules.keys():
        _apply(hooks[name], sys.modules[name])


def after_a_snapshot() -> None:
    """Parts this copy of the interpreter from the others, in the libraries that it has loaded."""
    loaded: dict[str, Any] = sys.modules
    for name in ("random", "numpy.random", "torch"):
        if hasattr(loaded.get(name), "seed"):
            loaded[name].seed()
    if hasattr(loaded.get("cordon"), "HostFunctionError"):
        # This session has functions of its own.
        del loaded["cordon"]
    if "tempfile" in loaded:
        loaded["tempfile"]._name_sequence = None
    if "_ssl" in loaded:
        # OpenSSL reseeds every generator of the process from this and from the kernel.
        loaded["_ssl"].RAND_add(os.urandom(48), 48.0)
    # Newer Pythons keep a TLS context here, which has never heard of this session's authority.
    for handler in getattr(getattr(loaded.get("urllib.request"), "_opener", None), "handlers", []):
        if context := getattr(handler, "_context", None):
            context.load_default_certs()
