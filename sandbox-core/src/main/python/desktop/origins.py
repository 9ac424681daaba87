"""A plugin for websockify, which keeps a viewer from the pages in the sandbox's own browser."""

from __future__ import annotations

from email.message import Message

from websockify.auth_plugins import InvalidOriginError


class SameOrigin:
    def __init__(self, source: object) -> None:
        """websockify passes a setting, of which this has none."""

    def authenticate(self, headers: Message, **target: object) -> None:
        own = f"http://{headers['Host']}"
        if headers.get("Origin", own) != own:
            raise InvalidOriginError(own, headers["Origin"])
