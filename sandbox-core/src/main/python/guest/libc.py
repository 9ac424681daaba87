"""The C library, through the module beneath ctypes, which loads in half the time."""

from __future__ import annotations

import os

from lean import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any

    _ctypes: Any
else:
    import _ctypes


def _simple(code: str) -> Any:
    return type("c_" + code, (_ctypes._SimpleCData,), {"_type_": code})


Byte, Int, Text, Word = map(_simple, "cizL")
_FLAGS = _ctypes.FUNCFLAG_CDECL | _ctypes.FUNCFLAG_USE_ERRNO
_Function = type("Function", (_ctypes.CFuncPtr,), {"_flags_": _FLAGS, "_restype_": Int})


class _Library:
    """Has each symbol as a function that returns an int."""

    _handle = _ctypes.dlopen(None, os.RTLD_NOW)

    def __getattr__(self, name: str) -> Any:
        function = vars(self)[name] = _Function((name, self))
        return function


LIBC = _Library()
address_of, errno, reference_to = _ctypes.addressof, _ctypes.get_errno, _ctypes.byref


def memory(content: bytes) -> Any:
    """Returns a copy that C may write to."""
    return (Byte * len(content)).from_buffer_copy(content)
