"""Has urllib.request send each request over the line, since there is no socket to send it on."""

from __future__ import annotations

import http.client
import io
import urllib.error
import urllib.request
import urllib.response

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LARGEST = 16 << 20


class Response(urllib.response.addinfourl):
    reason = msg = ""

    def getheader(self, name: str, default: str | None = None) -> str | None:
        return self.headers.get(name, default)

    def getheaders(self) -> list[tuple[str, str]]:
        return list(self.headers.items())


def _body(data: Any) -> bytes:
    if hasattr(data, "read"):
        data = data.read()
    if not isinstance(data, (bytes, bytearray, memoryview)):
        data = b"".join(data or ())
    if len(data) > LARGEST:
        raise urllib.error.URLError("A request's body can have up to 16 MiB")
    return bytes(data)


def install(ask: Any) -> None:
    def send(_: object, request: urllib.request.Request) -> Response:
        headers = request.header_items()
        timed = isinstance(request.timeout, (int, float))
        reply = ask(
            "http",
            method=request.get_method(),
            url=request.full_url,
            name=[name for name, _ in headers],
            value=[value for _, value in headers],
            body=_body(request.data),
            millis=[min(int((request.timeout or 0) * 1000), 1 << 30)] if timed else [],
        )
        if reply.has("timeout"):
            raise TimeoutError("timed out")
        if reply.kind == "error":
            raise urllib.error.URLError(reply.text("text"))
        received = http.client.HTTPMessage()
        for name, value in zip(reply.texts("name"), reply.texts("value")):
            received[name] = value
        response = Response(
            io.BytesIO(reply.raw("body")), received, request.full_url, reply.number("status")
        )
        response.reason = response.msg = reply.text("reason")
        return response

    def connect(_: object) -> None:
        raise OSError("This WebAssembly sandbox has no sockets. Use urllib.request.")

    handler: Any = urllib.request.HTTPHandler
    handler.http_open = handler.https_open = send
    handler.https_request = handler.http_request
    connection: Any = http.client.HTTPConnection
    connection.connect = connect
