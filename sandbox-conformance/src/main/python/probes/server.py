"""A server for a forwarded port. The first byte of each connection says what it should do."""

from __future__ import annotations

import socket
import struct
import sys
import threading


def serve(connection: socket.socket) -> None:
    with connection:
        order = connection.recv(1)
        try:
            if order == b"r":
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            elif order == b"e":
                while data := connection.recv(1 << 16):
                    connection.sendall(data)
                connection.sendall(b"end")
            elif order == b"h":
                connection.sendall(b"early")
                connection.shutdown(socket.SHUT_WR)
                print("heard", connection.makefile().read())
        except ConnectionResetError:
            print("reset")


def accept(listener: socket.socket) -> None:
    while True:
        threading.Thread(target=serve, args=(listener.accept()[0],)).start()


def main() -> None:
    for address, port in zip(sys.argv[1::2], sys.argv[2::2]):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        listener = socket.create_server((address, int(port)), family=family)
        threading.Thread(target=accept, args=(listener,)).start()
    print("listening")


main()
