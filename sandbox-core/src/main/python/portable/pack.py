"""Writes a tar file of this Python, with only what the supervisor loads, down to the C library."""

import encodings
import importlib
import importlib.util
import io
import marshal
import os
import sys
import tarfile

# All that the guest's programs import from the standard library, and the codecs that they name.
NEEDED = """__future__ _ctypes _heapq _struct errno fcntl gc hashlib heapq io re resource select
shutil signal socket stat struct subprocess time
encodings.ascii encodings.idna encodings.latin_1 encodings.unicode_escape"""


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def modules() -> dict[str, bytes]:
    library = os.path.dirname(os.path.dirname(encodings.__file__))
    there = f"{sys.platlibdir}/{os.path.basename(library)}"
    files = {f"{there}/lib-dynload/.keep": b""}
    for module in list(sys.modules.values()):
        path = getattr(module, "__file__", None) or ""
        name = there + path.removeprefix(library)
        if path.startswith(library) and path.endswith(".py"):
            # Compiled, since nothing could be cached in a read-only folder.
            code = marshal.dumps(compile(read(path), name, "exec", dont_inherit=True))
            files[name + "c"] = importlib.util.MAGIC_NUMBER + bytes(12) + code
        elif path.startswith(library):
            files[name] = read(path)
    return files


def libraries() -> dict[str, bytes]:
    """Takes each loaded library under its shortest versioned name, which is the one asked for."""
    with open("/proc/self/maps") as maps:
        loaded = {line.split(maxsplit=5)[-1].strip() for line in maps if ".so" in line}
    files = {}
    for path in loaded:
        folder, name = os.path.split(path)
        if name.startswith("ld-"):
            files["ld.so"] = read(path)
        elif "lib-dynload" not in folder:
            links = [os.path.join(folder, link) for link in os.listdir(folder) if ".so." in link]
            names = [link for link in links if os.path.realpath(link) == path] or [path]
            files["libs/" + min(map(os.path.basename, names), key=len)] = read(path)
    return files


def pack() -> bytes:
    for name in NEEDED.split():
        importlib.import_module(name)
    files = {"bin/python3": read(sys.executable), **modules(), **libraries()}
    folders = {name[:at] for name in files for at, letter in enumerate(name) if letter == "/"}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name in sorted(folders) + sorted(files):
            entry = tarfile.TarInfo(name)
            entry.mode, entry.size = 0o755, len(files.get(name, b""))
            entry.type = tarfile.DIRTYPE if name in folders else tarfile.REGTYPE
            tar.addfile(entry, io.BytesIO(files.get(name, b"")))
    return packed.getvalue()


whole = pack()
sys.stdout.buffer.write(whole)
sys.stdout.flush()
print(f"Packed {len(whole)} bytes", file=sys.stderr)
