"""Carries the supervisor's streams over a terminal of Daytona's daemon: relay.py DAEMON_PID

The daemon discards output that its client is slow to take. So each side sends only as far as it
has credit, and each frame has a checksum of all so far. Frames.java is the other end.
"""

from __future__ import annotations

import json
import os
import queue
import struct
import subprocess
import sys
import termios
import threading
import time
import zlib
from typing import IO

READY = b"\0cordon relay\0"
DATA, CREDIT, END = 1, 2, 3
HEAD = struct.Struct(">BH")
NUMBER = struct.Struct(">I")
OUTPUT_WINDOW, OUTPUT_FRAME = 128, 16 * 1024
CREDIT_STEP = 64
LAST_WORDS = 4096


def cost(data: bytes) -> int:
    return 1 + len(data) // 1024


def write_all(fd: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]


class Relay:
    def __init__(self) -> None:
        self._sending = threading.Lock()
        self._sent = 0
        self._credited = threading.Condition()
        self._credit = OUTPUT_WINDOW
        # The JVM's own window bounds it.
        self._input: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.last_words = b""

    def send(self, kind: int, payload: bytes) -> None:
        head = HEAD.pack(kind, len(payload))
        with self._sending:
            self._sent = zlib.crc32(head + payload, self._sent)
            write_all(1, head + payload + NUMBER.pack(self._sent))

    def receive(self) -> None:
        """Never waits for the supervisor, since credit comes this way too."""
        read = sys.stdin.buffer.read
        received = 0
        try:
            while True:
                head = read(HEAD.size)
                kind, length = HEAD.unpack(head)
                payload = read(length)
                received = zlib.crc32(head + payload, received)
                if read(NUMBER.size) != NUMBER.pack(received):
                    self.end(1, b"The terminal lost or changed some input.")
                if kind == DATA:
                    self._input.put(payload)
                else:
                    with self._credited:
                        self._credit += NUMBER.unpack(payload)[0]
                        self._credited.notify()
        finally:
            # The supervisor's input ends with this process.
            os._exit(1)

    def pass_input(self, supervisor: IO[bytes]) -> None:
        owed = 0
        while True:
            data = self._input.get()
            try:
                write_all(supervisor.fileno(), data)
            except BrokenPipeError:
                return
            owed += cost(data)
            if owed >= CREDIT_STEP:
                self.send(CREDIT, NUMBER.pack(owed))
                owed = 0

    def pass_output(self, supervisor: IO[bytes]) -> None:
        while data := supervisor.read(OUTPUT_FRAME):
            with self._credited:
                while self._credit < cost(data):
                    self._credited.wait()
                self._credit -= cost(data)
            self.send(DATA, data)

    def keep_last_words(self, supervisor: IO[bytes]) -> None:
        while data := supervisor.read(LAST_WORDS):
            self.last_words = (self.last_words + data)[-LAST_WORDS:]

    def end(self, code: int, words: bytes) -> None:
        self.send(END, NUMBER.pack(code if code >= 0 else 128 - code) + words)
        # When the terminal's process exits, the daemon drops what it has yet to send.
        time.sleep(10)
        os._exit(1)


def start() -> subprocess.Popen[bytes]:
    sudo = ["sudo", "-n", "--"] if os.geteuid() else []
    prepare = [sys.executable, "-I", "-S", "-c", os.environ["CORDON_PREPARE"], sys.argv[1]]
    pipe = subprocess.PIPE
    try:
        # With no terminal, sudo cannot take this one's input or put its own in between.
        return subprocess.Popen(
            sudo + prepare + json.loads(os.environ["CORDON_ARGUMENTS"]),
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
    except FileNotFoundError:
        sys.exit("The snapshot's user is not root, and there is no sudo.")


def main() -> None:
    child = start()
    assert child.stdin and child.stdout and child.stderr
    modes = termios.tcgetattr(0)
    # No echo, no signals, and no byte has a meaning in either direction.
    modes[0] = modes[1] = modes[3] = 0
    modes[6][termios.VMIN], modes[6][termios.VTIME] = 1, 0
    termios.tcsetattr(0, termios.TCSAFLUSH, modes)
    write_all(1, READY)
    relay = Relay()
    errors = threading.Thread(target=relay.keep_last_words, args=[child.stderr])
    errors.start()
    threading.Thread(target=relay.receive).start()
    threading.Thread(target=relay.pass_input, args=[child.stdin]).start()
    relay.pass_output(child.stdout)
    code = child.wait()
    errors.join(1)
    relay.end(code, relay.last_words)


if __name__ == "__main__":
    main()
