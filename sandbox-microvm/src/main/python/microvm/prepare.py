"""Makes the guest's kernel and initramfs of Debian's packages, in the folder that it is given.

apt fetches them from this machine's own sources, and checks them. Nothing is installed.
"""

from __future__ import annotations

import fcntl
import hashlib
import lzma
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

KERNEL = "linux-image-amd64"
# Ext4 asks for its checksum by name, so no module depends on that one.
MODULES = "virtio_mmio virtio_console virtio_blk 9pnet_virtio 9p crc32c_generic ext4"
# All the rest comes with each machine, so that a later Cordon can use this initramfs.
INIT = """#!/busybox sh
set -e
for module in /modules/*; do /busybox insmod "$module"; done
options=ro,trans=virtio,version=9p2000.L,msize=512000,cache=loose,access=any
/busybox mount -t 9p -o $options share /share
exec /busybox sh /share/start
"""
XZ = b"\xfd7zXZ\0"


def run(folder: Path, *command: str | Path, given: bytes = b"") -> bytes:
    env = {**os.environ, "LC_ALL": "C"}
    done = subprocess.run(command, cwd=folder, env=env, input=given, capture_output=True)
    if done.returncode:
        raise OSError(f"{command[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def fetch(work: Path) -> None:
    packages = [KERNEL]
    for package in packages:
        needs = run(work, "apt-cache", "depends", package).decode()
        parts = re.findall(r"(?m)^ +Depends: (linux-(?:image|binary|modules)-\S+)", needs)
        packages += [part for part in parts if part not in packages]
    run(work, "apt-get", "download", "-qq", "-oAPT::Sandbox::User=", "busybox-static", *packages)
    for archive in sorted(work.glob("*.deb")):
        run(work, "dpkg-deb", "--extract", archive, work)


def only(work: Path, *patterns: str) -> Path:
    for pattern in patterns:
        for found in work.glob(pattern):
            return found
    raise OSError(f"The packages have no {patterns[0]}")


def unpacked(content: bytes) -> bytes:
    return lzma.LZMADecompressor().decompress(content) if content.startswith(XZ) else content


def bootable(image: bytes) -> bytes:
    """Undoes xz, which would cost every boot more than all the rest of the kernel's start."""
    offset, length = struct.unpack_from("<II", image, 0x248)
    payload = image[(image[0x1F1] + 1) * 512 + offset :][:length]
    return unpacked(payload) if payload.startswith(XZ) else image


def modules(folder: Path) -> dict[str, bytes]:
    """Returns the modules that are not built in, each after those that it needs."""
    files = {path.name.split(".")[0].replace("-", "_"): path for path in folder.rglob("*.ko*")}
    built_in = (folder / "modules.builtin").read_text().replace("-", "_")
    ordered: dict[str, bytes] = {}

    def add(name: str) -> None:
        if name in ordered or f"/{name}.ko" in built_in:
            return
        if name not in files:
            raise OSError(f"The kernel has no module {name}")
        content = unpacked(files[name].read_bytes())
        for needs in re.findall(rb"\0depends=([\w,-]+)\0", content):
            for needed in needs.decode().replace("-", "_").split(","):
                add(needed)
        ordered[name] = content

    for name in MODULES.split():
        add(name)
    return ordered


def initramfs(work: Path, release: str) -> bytes:
    tree = work / "initramfs"
    for name in ("modules", "share"):
        (tree / name).mkdir(parents=True)
    found = modules(only(work, f"**/lib/modules/{release}"))
    for number, (name, content) in enumerate(found.items()):
        (tree / f"modules/{number:02}-{name}.ko").write_bytes(content)
    busybox = shutil.copy(only(work, "usr/bin/busybox", "bin/busybox"), tree)
    (tree / "init").write_text(INIT)
    (tree / "init").chmod(0o755)
    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    return run(tree, busybox, "cpio", "-o", "-H", "newc", "-R", "0:0", given=names.encode())


def prepare(top: Path) -> None:
    os.umask(0o022)
    fcntl.flock(os.open(top, os.O_RDONLY), fcntl.LOCK_EX)
    with tempfile.TemporaryDirectory(dir=top) as name:
        work = Path(name)
        fetch(work)
        image = only(work, "boot/vmlinuz-*")
        release = image.name.removeprefix("vmlinuz-")
        files = {"kernel": bootable(image.read_bytes()), "initramfs": initramfs(work, release)}
    facts = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    facts["release"] = release
    files["kernel.properties"] = "".join(f"{key}={facts[key]}\n" for key in facts).encode()
    made = Path(tempfile.mkdtemp(prefix=release + ".", dir=top))
    for name, content in files.items():
        (made / name).write_bytes(content)
    # A kernel takes only its own modules, so one rename replaces both.
    (made / "link").symlink_to(made.name)
    (made / "link").replace(top / "current")
    for old in top.iterdir():
        if old not in (made, top / "current"):
            shutil.rmtree(old, ignore_errors=True)


try:
    prepare(Path(sys.argv[1]))
except OSError as error:
    sys.exit(str(error))
