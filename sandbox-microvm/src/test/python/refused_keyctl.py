"""Gives up privileges where keyctl fails: refused_keyctl.py ERRNO_OF_A_JOIN ERRNO_OF_THE_REST

A seccomp filter on this process makes it fail. An errno of 0 makes the call succeed.
"""

import ctypes
import struct
import sys

import jail

LOAD, IF_EQUAL, FINISH = 0x20, 0x15, 0x06
NUMBER, FIRST_ARGUMENT = 0, 16
FAIL, ALLOW = 0x50000, 0x7FFF0000

program = [
    (LOAD, 0, 0, NUMBER),
    (IF_EQUAL, 1, 0, jail.KEYCTL),
    (FINISH, 0, 0, ALLOW),
    (LOAD, 0, 0, FIRST_ARGUMENT),
    (IF_EQUAL, 0, 1, jail.JOIN_SESSION_KEYRING),
    (FINISH, 0, 0, FAIL | int(sys.argv[1])),
    (FINISH, 0, 0, FAIL | int(sys.argv[2])),
]
steps = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
header = struct.pack("HP", len(program), ctypes.addressof(steps))
jail._call("forbid new privileges", "prctl", jail.NO_NEW_PRIVILEGES, 1, 0, 0, 0)
jail._call("install a seccomp filter", "prctl", jail.SECCOMP, 2, header, 0, 0)
try:
    jail.give_up_privileges(None, [])
    print("It goes on.")
except OSError as error:
    print(error)
