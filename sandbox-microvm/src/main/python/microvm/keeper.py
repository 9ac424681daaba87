"""Makes a folder for one provider, prints its name, and deletes it when its input ends.

It holds a lock on the folder meanwhile. So one that can be locked was left by a keeper that was
killed, and is deleted too. gVisor's wardens share the folder above in the same way.
"""

import contextlib
import fcntl
import glob
import os
import shutil
import stat
import sys
import tempfile

# The 1 is the version of this layout.
PREFIX = "m1-"


def lock(folder: str, how: int) -> int:
    held = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    fcntl.flock(held, fcntl.LOCK_EX | how)
    return held


def claim(root: str) -> str:
    with contextlib.suppress(FileExistsError):
        os.mkdir(root, 0o700)
    status = os.lstat(root)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise OSError("It must be a folder, not a link, that you own and that has mode 700")
    gate = lock(root, 0)
    for folder in glob.glob(f"{glob.escape(root)}/{PREFIX}*"):
        with contextlib.suppress(OSError):
            lock(folder, fcntl.LOCK_NB)
            shutil.rmtree(folder)
    own = tempfile.mkdtemp(prefix=PREFIX, dir=root)
    lock(own, fcntl.LOCK_NB)
    os.close(gate)
    return own


os.setsid()
try:
    claimed = claim(sys.argv[1])
except OSError as error:
    sys.exit(str(error))
try:
    print(os.path.basename(claimed), flush=True)
    sys.stdin.read()
finally:
    shutil.rmtree(claimed, ignore_errors=True)
