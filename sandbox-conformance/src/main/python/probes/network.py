"""Network probes. The first argument names a function, and the rest are its arguments."""

import os
import socket
import struct
import sys


def _question(name: str, kind: int) -> tuple[int, int]:
    with open("/etc/resolv.conf") as file:
        resolver = file.read().split()[1]
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
    packet = struct.pack(">6H", 7, 0x100, 1, 0, 0, 0) + labels + struct.pack(">BHH", 0, kind, 1)
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(30)
        udp.sendto(packet, (resolver, 53))
        _, flags, _, answers = struct.unpack(">4H", udp.recv(512)[:8])
    return flags & 15, answers


def _print_all(connection: socket.socket) -> None:
    while data := connection.recv(65536):
        os.write(1, data)


def ask(name: str, kind: str) -> None:
    code, answers = _question(name, int(kind))
    print(f"code {code}, answers {answers}")


def flood(name: str, count: str) -> None:
    print(sum(_question(name, 1)[1] for _ in range(int(count))))


def talk(host: str, port: str, text: str) -> None:
    with socket.create_connection((host, int(port)), 30) as connection:
        connection.sendall(text.encode())
        _print_all(connection)


def converse(host: str, port: str) -> None:
    """Waits for a greeting, sends its part, closes its half, and reads the rest."""
    with socket.create_connection((host, int(port)), 30) as connection:
        os.write(1, connection.recv(6))
        connection.sendall(bytes(3_000_000))
        connection.shutdown(socket.SHUT_WR)
        _print_all(connection)


def hold(host: str, port: str, count: str) -> None:
    address = socket.gethostbyname(host)
    held = []
    for _ in range(int(count)):
        try:
            connection = socket.create_connection((address, int(port)), 30)
            if connection.recv(1):
                held.append(connection)
        except ConnectionError:
            pass
    print(len(held))


def hello(host: str, port: str, server_name: str) -> None:
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    plain = socket.create_connection((host, int(port)), 30)
    _print_all(context.wrap_socket(plain, server_hostname=server_name or None))


def fetch(url: str) -> None:
    import importlib
    import ssl
    import urllib.request

    headers = {"Authorization": "Bearer " + os.environ["TOKEN"]}
    print(importlib.import_module("requests").get(url, headers=headers, timeout=30).text)
    strict = ssl.create_default_context()
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    request = urllib.request.Request(url, headers=headers)
    print(urllib.request.urlopen(request, context=strict).read().decode())


def repeat(host: str, port: str) -> None:
    """Makes one request for each line of input, all on one connection."""
    import http.client

    connection = http.client.HTTPSConnection(host, int(port))
    connection.connect()
    connection.auto_open = False
    for _ in sys.stdin:
        connection.request("GET", "/", headers={"Authorization": "Bearer " + os.environ["TOKEN"]})
        response = connection.getresponse()
        response.read()
        print(response.status)


def serve(address: str, port: str) -> None:
    listener = socket.create_server((address, int(port)))
    print("listening")
    while True:
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 10\r\n\r\nown server")


globals()[sys.argv[1]](*sys.argv[2:])
