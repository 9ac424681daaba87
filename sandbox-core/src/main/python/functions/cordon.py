"""The application's functions, which run outside the sandbox.

    from cordon import find_order
    order = find_order(id=7)              # or, in a coroutine: await find_order.aio(id=7)

Arguments and results are what JSON can hold. A call that fails raises HostFunctionError.
"""

from __future__ import annotations

import _socket
import _thread
import json
import os
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.path.dirname(__file__)
MOST_IDLE = 16
MOST_AWAITED = 64
# A thread that is being stopped hears of it only between two waits.
WAKE_AFTER = struct.pack("ll", 0, 200_000)

idle: list[_socket.socket] = []
busy: set[_socket.socket] = set()
local = _thread._local()


class HostFunctionError(Exception):
    """A call failed. Its kind is invalid, unavailable, limit, failed or interrupted."""

    def __init__(self, message: str, kind: str = "failed") -> None:
        super().__init__(message)
        self.kind = kind


class Omitted:
    def __repr__(self) -> str:
        return "..."


def plain(value: Any) -> object:
    """Takes dates, sets, decimals, paths, data classes and the values of numpy and pandas."""
    for method in ("isoformat", "tolist", "__fspath__"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, (set, frozenset, range, type({}.keys()), type({}.values()))):
        return list(value)
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(value, "as_integer_ratio"):
        return float(value)
    raise TypeError(f"A host function takes what JSON can hold, and not {type(value).__name__}")


encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=plain
).encode


def connect() -> _socket.socket:
    line = _socket.socket(_socket.AF_UNIX)
    busy.add(line)
    try:
        line.setblocking(True)
        line.connect(FOLDER + "/socket")
        line.setsockopt(_socket.SOL_SOCKET, _socket.SO_RCVTIMEO, WAKE_AFTER)
    except BaseException:
        hang_up(line)
        raise
    return line


def hang_up(line: _socket.socket) -> None:
    """This is what interrupts a handler that is still running."""
    busy.discard(line)
    try:
        line.close()
    except OSError:
        pass


def forget_lines() -> None:
    """A child must neither share its parent's connections nor keep them open."""
    for line in [*idle, *busy]:
        hang_up(line)
    idle.clear()


def exchange(request: bytes) -> bytes:
    line = None
    try:
        try:
            line = idle.pop()
            busy.add(line)
            line.sendall(request, _socket.MSG_NOSIGNAL)
        except (IndexError, OSError):
            # A kept connection dies with a snapshot. No whole request left, so none is repeated.
            if line:
                hang_up(line)
            line = connect()
            line.sendall(request, _socket.MSG_NOSIGNAL)
        pieces: list[bytes] = []
        while not is_whole(pieces):
            try:
                pieces.append(line.recv(65536))
            except BlockingIOError:
                pass
        if len(idle) < MOST_IDLE:
            kept, line = line, None
            busy.discard(kept)
            idle.append(kept)
        return b"".join(pieces)
    finally:
        if line:
            hang_up(line)


async def exchange_in_a_loop(request: bytes) -> bytes:
    import asyncio

    loop: Any = asyncio.get_running_loop()
    if getattr(local, "loop", None) is not loop:
        local.loop, local.gate = loop, asyncio.Semaphore(MOST_AWAITED)
    async with local.gate:
        line = connect()
        try:
            line.setblocking(False)
            await loop.sock_sendall(line, request)
            pieces: list[bytes] = []
            while not is_whole(pieces):
                pieces.append(await loop.sock_recv(line, 65536))
            return b"".join(pieces)
        finally:
            loop.remove_reader(line)
            loop.remove_writer(line)
            hang_up(line)


def is_whole(pieces: list[bytes]) -> bool:
    """A reply is two lines."""
    if pieces and not pieces[-1]:
        raise ConnectionResetError("the connection was closed")
    return bool(pieces) and pieces[-1][-1] == 10 and sum(p.count(10) for p in pieces) == 2


def define(entry: dict[str, Any]) -> Any:
    name, parameters = entry["name"], entry["parameters"]
    omitted = Omitted()
    # Python itself then binds the arguments, with its usual errors. The JVM has checked the names.
    listed = [p["name"] + ("" if p["required"] else "=_omitted") for p in parameters]
    members = [f"{p['name']!r}: {p['name']}" for p in parameters]
    more = ["**_more"] if entry["open"] else []
    scope: dict[str, Any] = {"_omitted": omitted}
    exec(f"def {name}({', '.join(listed + more)}): return {{{', '.join(members + more)}}}", scope)
    bind = scope[name]
    never_none = {p["name"] for p in parameters if not p["required"] and not p["nullable"]}
    first_is_dict = bool(parameters) and parameters[0]["object"]

    def request(args: tuple[Any, ...], named: dict[str, Any]) -> bytes:
        if len(args) == 1 and not named and isinstance(args[0], dict) and not first_is_dict:
            given = args[0]
        else:
            given = bind(*args, **named)
        sent = {
            key: value
            for key, value in given.items()
            if value is not omitted and (value is not None or key not in never_none)
        }
        return f"{name}\0{encode(sent)}\0".encode(errors="backslashreplace")

    def result(reply: bytes) -> Any:
        status, _, text = reply[:-1].decode().partition("\n")
        if status != "ok":
            raise HostFunctionError(f"{name}: {text}", status)
        return json.loads(text)

    def unreachable(error: OSError) -> HostFunctionError:
        return HostFunctionError(f"{name}: The application did not answer: {error}", "unavailable")

    def call(*args: Any, **named: Any) -> Any:
        try:
            return result(exchange(request(args, named)))
        except (ConnectionError, FileNotFoundError) as error:
            raise unreachable(error) from None

    async def aio(*args: Any, **named: Any) -> Any:
        try:
            return result(await exchange_in_a_loop(request(args, named)))
        except (ConnectionError, FileNotFoundError) as error:
            raise unreachable(error) from None

    for function in (call, aio):
        function.__name__ = function.__qualname__ = name
        function.__doc__ = entry["doc"]
        vars(function)["__wrapped__"] = bind
    vars(call)["aio"] = aio
    return call


def publish() -> None:
    """Takes this module's place with one in which a function can have any name."""
    with open(FOLDER + "/catalog.json", encoding="utf-8") as file:
        members = {entry["name"]: define(entry) for entry in json.load(file)}
    members["HostFunctionError"] = HostFunctionError
    module = type(sys)(__name__, __doc__)
    vars(module).update(members, __all__=list(members), __file__=__file__, __spec__=__spec__)
    sys.modules[__name__] = module


def call_for_a_shell(name: bytes) -> None:
    status, _, text = exchange(b"%s\0%s\0" % (name, sys.stdin.buffer.read())).partition(b"\n")
    if status != b"ok":
        sys.stderr.buffer.write(name + b": " + text)
        sys.exit(1)
    sys.stdout.buffer.write(text)


if __name__ == "__main__":
    call_for_a_shell(os.fsencode(sys.argv[1]))
else:
    if hasattr(os, "fork"):
        os.register_at_fork(after_in_child=forget_lines)
    publish()
