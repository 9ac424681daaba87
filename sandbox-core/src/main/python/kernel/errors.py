"""Describes an exception with the user's own lines only."""

from __future__ import annotations

import sys
import traceback

CELL = "<cell "
LONGEST = 20_000


def _is_the_users(filename: str) -> bool:
    return filename.startswith((CELL, "/workspace/", "/tmp/")) and "-packages/" not in filename


def _cut(text: str) -> str:
    return (
        text if len(text) <= LONGEST else f"{text[: LONGEST // 2]}\n[...]\n{text[-LONGEST // 2 :]}"
    )


def describe(error: BaseException) -> dict[str, str]:
    report = traceback.TracebackException(type(error), error, error.__traceback__)
    pending = [report]
    while pending:
        part = pending.pop()
        part.stack[:] = [frame for frame in part.stack if _is_the_users(frame.filename)]
        for link in ("__cause__", "__context__"):
            earlier = getattr(part, link)
            if earlier and any(_is_the_users(frame.filename) for frame in earlier.stack):
                pending.append(earlier)
            elif earlier:
                # A library raised and caught it on the way.
                setattr(part, link, None)
        pending += getattr(part, "exceptions", None) or []
    try:
        message = str(error)
    except Exception:
        message = ""
    # As in a notebook, for pdb.pm() and traceback.print_last().
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, error.__traceback__
    return {
        "name": type(error).__name__[:200],
        "message": _cut(message),
        "traceback": _cut("".join(report.format())),
    }
