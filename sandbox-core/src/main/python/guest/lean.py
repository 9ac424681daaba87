"""The C modules beneath `signal`, `socket`, `struct` and `collections.abc`.

In gVisor, importing those four and all that they bring takes a tenth of a sandbox's start, and
makes every fork slower.
"""

from __future__ import annotations

import _socket as socket
import _struct as struct
from _collections_abc import Callable, Iterable, Iterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

__all__ = ["TYPE_CHECKING", "Callable", "Iterable", "Iterator", "signal", "socket", "struct"]
