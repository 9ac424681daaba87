"""The twin of Message.java: fields of u8 key length, key, u32 value length, value."""

from __future__ import annotations


class Message:
    """A kind and named values. A name may repeat."""

    def __init__(self, data: bytes | memoryview) -> None:
        self.data = data
        self._fields: dict[str, list[bytes | memoryview]] = {}
        at = 0
        while at < len(data):
            size_at = at + 1 + data[at]
            end = size_at + 4 + int.from_bytes(data[size_at : size_at + 4], "big")
            key = str(data[at + 1 : size_at], "utf-8")
            self._fields.setdefault(key, []).append(data[size_at + 4 : end])
            at = end
        self.kind = self.text("kind")

    def has(self, key: str) -> bool:
        return key in self._fields

    def all(self, key: str) -> list[bytes]:
        return [*map(bytes, self.uncopied(key))]

    def uncopied(self, key: str) -> list[bytes | memoryview]:
        return self._fields.get(key, [])

    def texts(self, key: str) -> list[str]:
        return [value.decode() for value in self.all(key)]

    def raw(self, key: str) -> bytes:
        return bytes(self._fields[key][0])

    def text(self, key: str) -> str:
        return self.raw(key).decode()

    def number(self, key: str) -> int:
        return int(self.raw(key))


def encode(kind: str, **fields: bytes | str | int | list[str] | list[bytes]) -> bytes:
    parts = []
    for key, given in {"kind": kind, **fields}.items():
        for value in given if isinstance(given, list) else [given]:
            data = value if isinstance(value, bytes) else str(value).encode(errors="replace")
            parts += [bytes([len(key)]), key.encode(), len(data).to_bytes(4, "big"), data]
    return b"".join(parts)


def sized(data: bytes) -> bytes:
    """Prefixes a message with its length, for a byte stream."""
    return len(data).to_bytes(4, "big") + data
