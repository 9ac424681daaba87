"""The Bash interpreter.

Each call runs in a shell of its own, so `exit` and `set -e` mean what they do in a script. As it
exits, that shell writes its folder, variables and functions down for the next one.
"""

from __future__ import annotations

import os
import signal
import subprocess

import wire
from messages import Message, encode

# All on one line, so that Bash numbers the code's lines from 1. Without the trap, Bash
# ignores an interrupt that comes as a command ends by itself, or that the command handles.
RUN = (
    "__cordon_own=$'\\n'$(compgen -v | while read -r n; do"
    " [[ ${{!n@a}} == *x* ]] || echo $n; done)$'\\nPIPESTATUS\\nFUNCNAME\\nSHLVL\\n_\\n';"
    " __cordon_save() {{ {{ set +eux; local IFS=$'\\n' __cordon_name;"
    " printf 'cd -- %q\\n' \"$PWD\";"
    " for __cordon_name in $(compgen -v); do"
    " [[ $__cordon_name == __cordon_* || $__cordon_own == *$'\\n'$__cordon_name$'\\n'* ]]"
    " || declare -p $__cordon_name; done; declare -f; }} >|/dev/fd/{state}; }} 2>/dev/null;"
    " source /dev/fd/{state} 2>/dev/null; trap __cordon_save EXIT; trap 'exit 130' INT;"
    ' eval "$(</dev/fd/{code})"; {{ __cordon_status=$?; __cordon_save; }} 2>/dev/null;'
    " exit $__cordon_status"
)


def _quote(value: bytes) -> bytes:
    return b"'" + value.replace(b"'", b"'\\''") + b"'"


def _run(request: Message, state: int, code: int) -> int:
    wire.update(os.environb, request)
    changes = [b"unset " + name for name in request.all("unset")]
    changes += [b"export " + _quote(entry) for entry in request.all("set")]
    os.pwrite(state, b"\n".join([b"", *changes, b""]), os.fstat(state).st_size)
    os.ftruncate(code, 0)
    os.pwrite(code, request.raw("code"), 0)
    line = RUN.format(state=state, code=code)
    return subprocess.call(["bash", "-c", line, "bash"], pass_fds=(state, code))


def main() -> None:
    line = wire.Wire()
    # The shell gets the interrupt too, and this process only has to see it out.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    state, code = os.memfd_create("state"), os.memfd_create("code")
    while True:
        request = line.receive()
        line.send(encode("begun"))
        status = _run(request, state, code)
        if status == 0:
            line.finish(encode("done"))
        else:
            text = f"The script exited with code {128 - status if status < 0 else status}."
            line.finish(encode("done", name="ExitStatus", message=text, traceback=""))
