"""Relays DNS questions and connections to the JVM, which decides on each."""

from __future__ import annotations

import kinds
from channel import Channel
from lean import socket, struct
from messages import Message, encode

RESOLVER = ("127.0.0.53", 53)
MAX_STREAMS = 8192
RTM_NEWADDR, REQUEST_AND_ACKNOWLEDGE, IFA_LOCAL = 20, 5, 2


class Network:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._loop = channel.loop
        self._listeners: dict[tuple[str, int], socket.socket] = {}
        self._connections = 0
        self._dns = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._dns.bind(RESOLVER)
        self._dns.setblocking(False)
        self._questions = 0
        self._loop.on_readable(self._dns.fileno(), self._ask)

    def answer(self, note: Message) -> None:
        self._questions -= 1
        self._loop.on_readable(self._dns.fileno(), self._ask)
        if note.has("packet"):
            try:
                self._dns.sendto(note.raw("packet"), (note.text("address"), note.number("port")))
            except OSError:
                pass

    def forget_questions(self) -> None:
        self._questions = 0
        self._loop.on_readable(self._dns.fileno(), self._ask)

    def listen(self, note: Message) -> None:
        for network in note.texts("route"):
            _add_to_loopback(network)
        for address in note.texts("address"):
            for port in map(int, note.all("port")):
                if (address, port) not in self._listeners:
                    self._listen(address, port)

    def _ask(self) -> None:
        try:
            packet, (address, port) = self._dns.recvfrom(1500)
        except OSError:
            return
        self._channel.note(encode(kinds.QUESTION, packet=packet, address=address, port=port))
        self._questions += 1
        if self._questions >= 64:
            self._loop.on_readable(self._dns.fileno(), None)

    def _listen(self, address: str, port: int) -> None:
        # One listener for each address leaves the same port free for the workload's own servers.
        listener = socket.socket(_family(address))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((address, port))
            listener.listen(1024)
        except OSError:
            # The workload holds the port on every address, so it gets these connections itself.
            listener.close()
            return
        listener.setblocking(False)
        self._listeners[address, port] = listener
        self._loop.on_readable(listener.fileno(), lambda: self._accept(listener))

    def _accept(self, listener: socket.socket) -> None:
        try:
            connection = socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
        except OSError:
            return
        try:
            address, port = connection.getsockname()[:2]
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except OSError:
            connection.close()
            return
        if self._connections >= MAX_STREAMS:
            connection.close()
            return
        stream = self._channel.open(encode(kinds.CONNECTION, address=address, port=port))
        self._connections += 1
        stream.on_close = self._forget
        stream.carry(connection)

    def _forget(self) -> None:
        self._connections -= 1


def _family(address: str) -> int:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def _add_to_loopback(network: str) -> None:
    address, prefix = network.split("/")
    packed = socket.inet_pton(_family(address), address)
    body = struct.pack("BBBBI", _family(address), int(prefix), 0, 0, socket.if_nametoindex("lo"))
    body += struct.pack("HH", 4 + len(packed), IFA_LOCAL) + packed
    header = struct.pack("IHHII", 16 + len(body), RTM_NEWADDR, REQUEST_AND_ACKNOWLEDGE, 1, 0)
    netlink = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)
    try:
        netlink.send(header + body)
        netlink.recv(4096)
    finally:
        netlink.close()
