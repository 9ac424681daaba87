"""Makes importable what was installed or written since the last cell."""

from __future__ import annotations

import os
import site
import sys
from typing import Any

FUNCTIONS = "/run/cordon/functions"


def ask_all_but(left_out: list[Any], name: str, path: Any, target: Any) -> Any:
    """Returns the first spec for a module that any finder has, apart from those left out."""
    others = [f for f in sys.meta_path if f not in left_out and hasattr(f, "find_spec")]
    return next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)


class NewPackages:
    """Is a finder, so that only a cell that imports something pays for the look."""

    def __init__(self) -> None:
        self._is_due = True
        self._unread_site: str | None = None
        self.read_variables()

    def install(self) -> None:
        user_site = site.getusersitepackages()
        if site.ENABLE_USER_SITE and user_site not in sys.path:
            # Before the image's own packages, where Python would have put it had it existed.
            system = (i for i, path in enumerate(sys.path) if path.endswith("-packages"))
            sys.path.insert(next(system, len(sys.path)), user_site)
            self._unread_site = user_site
        sys.meta_path.insert(0, self)

    def read_variables(self) -> None:
        """An interpreter from a pool or a snapshot was started before its session had functions."""
        self._has_functions = FUNCTIONS in os.environ.get("PYTHONPATH", "")

    def begin_cell(self) -> None:
        self._is_due = True
        if self._has_functions and FUNCTIONS not in sys.path:
            sys.path.append(FUNCTIONS)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not self._is_due:
            return None
        known = list(sys.meta_path)
        self.look()
        # The import that is under way may never ask a finder that a .pth file has just added.
        return ask_all_but(known, name, path, target)

    def look(self) -> None:
        self._is_due = False
        if self._unread_site and os.path.isdir(self._unread_site):
            user_site, self._unread_site = self._unread_site, None
            site.addsitedir(user_site)
        finders: dict[str, Any] = sys.path_importer_cache
        for folder, finder in list(finders.items()):
            if finder is None and not folder.startswith("/usr/"):
                # The folder was missing.
                finders.pop(folder, None)
            # The image is read-only, and listing its folders again would slow every import.
            elif not getattr(finder, "path", "/usr/").startswith("/usr/"):
                finder.invalidate_caches()


NEW = NewPackages()
