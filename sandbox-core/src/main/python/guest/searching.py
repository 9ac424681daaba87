"""Finds the lines of files that match a pattern, so that only those cross the channel."""

from __future__ import annotations

import errno
import io

import kinds
from lean import Iterator
from messages import Message, encode

# A line that is longer is searched in pieces.
BLOCK = 256 * 1024
WIDEST = 300
BOM = b"\xef\xbb\xbf"


class Search:
    def __init__(self, call: Message) -> None:
        import re

        pattern = call.text("pattern")
        try:
            self._search = re.compile(
                re.escape(pattern) if call.has("literal") else pattern,
                re.IGNORECASE if call.has("ignoreCase") else 0,
            ).search
        except Exception as error:
            raise OSError(errno.EINVAL, f"The pattern is not valid: {error}"[:200]) from None
        self._context = call.number("context")
        self.skip = call.number("skip")
        self.left = call.number("most")

    def through(self, index: int, file: io.BufferedReader) -> Iterator[bytes]:
        """Yields a message for each line to show, and none for a binary file."""
        block = file.read(BLOCK).removeprefix(BOM)
        if b"\0" in block[:8000]:
            return
        first = 1
        while block and self.left:
            block += file.readline(BLOCK)
            text = block.decode(errors="replace").replace("\r\n", "\n")
            lines = text.removesuffix("\n").split("\n")
            if any(map(self._search, lines)):
                yield from self._show(index, first, lines)
            first += block.count(b"\n")
            block = file.read(BLOCK)

    def _show(self, index: int, first: int, lines: list[str]) -> Iterator[bytes]:
        starts: dict[int, int] = {}
        for at, line in enumerate(lines):
            if self.left and (match := self._search(line)):
                if self.skip:
                    self.skip -= 1
                else:
                    self.left -= 1
                    starts[at] = match.start()
        near = range(-self._context, self._context + 1)
        for at in sorted({at + step for at in starts for step in near}):
            if 0 <= at < len(lines):
                text = _around(lines[at], starts.get(at, 0))
                yield encode(
                    kinds.ENTRY, file=index, line=first + at, text=text, match=int(at in starts)
                )


def _around(line: str, at: int) -> str:
    start = max(0, min(at - WIDEST // 3, len(line) - WIDEST))
    end = start + WIDEST
    return ("[...]" if start else "") + line[start:end] + ("[...]" if end < len(line) else "")
