"""How an action fails. X11Display.java knows the exit codes."""

from __future__ import annotations

import importlib.util
import os
import shutil

INVALID = 64
MISSING = 65
GONE = 66
FAILED = 67
LIMITED = 68

NOVNC = "/usr/share/novnc"


class Failure(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def _is_installed(package: str) -> bool:
    if package == "novnc":
        return os.path.exists(NOVNC + "/vnc.html")
    if module := {"python3-pil": "PIL", "python3-xlib": "Xlib"}.get(package):
        return importlib.util.find_spec(module) is not None
    return shutil.which("Xvfb" if package == "xvfb" else package) is not None


def require(purpose: str, *packages: str) -> None:
    if missing := [package for package in packages if not _is_installed(package)]:
        raise Failure(
            MISSING,
            f"The image lacks what {purpose} needs. Install these Debian packages in it: "
            + " ".join(missing),
        )
