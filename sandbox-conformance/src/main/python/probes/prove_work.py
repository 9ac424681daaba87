"""Does what an ordinary program does. The first argument names a function."""

import os
import sys


def nothing() -> None:
    pass


def digest(source: str, target: str) -> None:
    """Takes a file through a child process, a thread, a socket and a memory map."""
    import hashlib

    if not hasattr(os, "fork"):
        # WebAssembly has none of these.
        with open(source, "rb") as content, open(target, "w") as out:
            out.write(hashlib.sha256(content.read()).hexdigest())
        return

    import mmap
    import socket
    import threading

    near, far = socket.socketpair()
    if os.fork() == 0:
        with open(source, "rb") as file:
            far.sendall(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        os._exit(0)
    far.close()

    def receive() -> None:
        with near.makefile("rb") as stream, open(target, "w") as out:
            out.write(hashlib.sha256(stream.read()).hexdigest())

    thread = threading.Thread(target=receive)
    thread.start()
    thread.join()
    os.wait()


def grandchild(path: str, port: str) -> None:
    """Two forks down, writes a file, tries a connection and starts a program."""
    import socket

    for _ in range(2):
        if os.fork():
            sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    with open(path, "w") as file:
        file.write("written")
    with socket.socket() as connection:
        connection.settimeout(30)
        if connection.connect_ex(("127.0.0.1", int(port))) == 0:
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            connection.recv(1)
    os.execv(sys.executable, [sys.executable, "--version"])


globals()[sys.argv[1]](*sys.argv[2:])
