"""The C modules beneath `signal`, `socket` and `collections.abc`, for the supervisor's start.

In gVisor, importing those three and all that they bring takes a tenth of a sandbox's start, and
makes every fork slower.
"""

from __future__ import annotations

import _socket as socket
from _collections_abc import Callable, Iterable, Iterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

__all__ = ["TYPE_CHECKING", "Callable", "Iterable", "Iterator", "signal", "socket"]
