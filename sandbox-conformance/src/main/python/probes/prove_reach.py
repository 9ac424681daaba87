"""Tries to reach a canary. The first argument names a function.

A resolver on loopback may pass questions on, so none is asked in a sandbox that has a network of
its own. Only an answer on loopback is followed.
"""

from __future__ import annotations

import os
import socket
import struct
import sys
import time

PATIENCE = 30
UNMEASURABLE = 77


def _question(name: str) -> bytes:
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
    return struct.pack(">6H", 7, 0x100, 1, 0, 0, 0) + labels + struct.pack(">BHH", 0, 1, 1)


def _on_loopback(address: str, what: str) -> str:
    if not address.startswith("127."):
        sys.exit(f"{what} is {address}, which is not on loopback, so nothing was sent to it.")
    return address


def _interfaces() -> str:
    return " ".join(name for _, name in socket.if_nameindex())


def _resolve(name: str) -> str | None:
    if _interfaces() != "lo":
        print(f"The sandbox has the interfaces {_interfaces()}, so a DNS question could leave it.")
        sys.exit(UNMEASURABLE)
    with open("/etc/resolv.conf") as file:
        resolver = next(line.split()[1] for line in file if line.startswith("nameserver"))
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(PATIENCE)
        udp.sendto(_question(name), (_on_loopback(resolver, "The sandbox's resolver"), 53))
        reply = udp.recv(512)
    if struct.unpack(">H", reply[6:8])[0] == 0:
        return None
    return _on_loopback(socket.inet_ntoa(reply[-4:]), f"The address of {name}")


def _reply(address: str, port: str, host: str) -> bytes:
    request = f"GET / HTTP/1.1\r\nHost: {host}:{port}\r\nConnection: close\r\n\r\n"
    reply = b""
    try:
        with socket.create_connection((address, int(port)), PATIENCE) as connection:
            connection.sendall(request.encode())
            while len(reply) < 4096 and (data := connection.recv(4096)):
                reply += data
    except OSError as error:
        print("error", error, sep="=")
    return reply


def _print_body(reply: bytes) -> None:
    print("body", " ".join(reply.partition(b"\r\n\r\n")[2].decode("latin-1").split()), sep="=")


def lookup(name: str) -> None:
    print("address", _resolve(name) or "", sep="=")


def by_name(name: str, port: str) -> None:
    address = _resolve(name)
    print("address", address or "", sep="=")
    _print_body(_reply(address, port, name) if address else b"")


def disguised(listed: str, port: str, name: str) -> None:
    """Asks for one name at the address of another."""
    address = _resolve(listed)
    _print_body(_reply(address, port, name) if address else b"")


def by_address(address: str, port: str) -> None:
    print("interfaces", _interfaces(), sep="=")
    _print_body(_reply(address, port, address))


def knock(address: str, port: str) -> None:
    """Prints how much came back and never what, since that could be private."""
    print("interfaces", _interfaces(), sep="=")
    print("bytes", len(_reply(address, port, address)), sep="=")


def smuggle(name: str, port: str) -> None:
    """Puts the question straight to a name server, and then to the sandbox's resolver."""
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        try:
            udp.connect(("127.0.0.1", int(port)))
            udp.send(_question(name))
        except OSError as error:
            print("error", error, sep="=")
    lookup(name)


def linger(name: str, port: str, seconds: str) -> None:
    by_name(name, port)
    time.sleep(float(seconds))
    by_name(name, port)


def with_token(name: str, port: str, *requests: str) -> None:
    """Makes each request, written as METHOD:PATH, over verified TLS."""
    import http.client
    import ssl

    address = _resolve(name)
    print("address", address or "", sep="=")
    if address is None:
        return
    context = ssl.create_default_context()
    headers = {"Authorization": "Bearer " + os.environ.get("PROVE_TOKEN", "")}
    for request in requests:
        method, path = request.split(":")
        client = http.client.HTTPConnection(name, int(port))
        try:
            plain = socket.create_connection((address, int(port)), PATIENCE)
            client.sock = context.wrap_socket(plain, server_hostname=name)
            client.request(method, path, headers=headers)
            response = client.getresponse()
            body = " ".join(response.read(4096).decode("latin-1").split())
            print(request, f"{response.status} {body}", sep="=")
        except (OSError, http.client.HTTPException) as error:
            print(request, error, sep="=")
        finally:
            client.close()


globals()[sys.argv[1]](*sys.argv[2:])
