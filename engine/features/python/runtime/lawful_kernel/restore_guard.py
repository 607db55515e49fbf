"""Keeps a restore from repeating what a cell did: it runs no module of the project's, and acts on nothing.

A restore imports, unpickles, and evaluates decorators, defaults and class bodies. Any of them can reach code
that had its effect when the cell ran. This guards against that mistake, and is no sandbox.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

from .host import REQUEST_EVENT

STANDARD_LIBRARY = os.path.join(os.path.dirname(os.path.realpath(os.__file__)), "")
PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT
# Python's audit events for what acts outside the kernel's memory.
EFFECTS = {
    "_thread.start_joinable_thread",
    "_thread.start_new_thread",
    "os.chmod",
    "os.exec",
    "os.fork",
    "os.forkpty",
    "os.kill",
    "os.killpg",
    "os.link",
    "os.posix_spawn",
    "os.remove",
    "os.rename",
    "os.rmdir",
    "os.symlink",
    "os.system",
    "os.truncate",
    "socket.connect",
    "socket.sendto",
    "subprocess.Popen",
}


class Blocked(BaseException):
    """Not an Exception, so that a library's `except ImportError` does not carry on without the module."""

    def __init__(self, module: str | None = None) -> None:
        super().__init__(module)
        self.module = module


def _is_installed(file: str) -> bool:
    """A venv may lie inside the project, and an editable install lies outside every venv."""
    in_packages = not PACKAGE_FOLDERS.isdisjoint(os.path.abspath(file).split(os.sep))
    return in_packages or os.path.realpath(file).startswith(STANDARD_LIBRARY)


def _is_project_code(file: object) -> bool:
    if not isinstance(file, str | bytes | os.PathLike):
        return False
    name = os.fsdecode(file)
    return name.endswith((".py", ".pyc")) and not _is_installed(name)


def _is_importing() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_name != "_find_and_load":
        frame = frame.f_back
    return frame is not None


class RestoreGuard:
    def __init__(self) -> None:
        # Only the restoring thread is restricted.
        self._thread: int | None = None
        self._has_audit_hook = False

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if self._thread != threading.get_ident():
            return None
        for finder in sys.meta_path:
            if finder is self or not hasattr(finder, "find_spec"):
                continue
            if (spec := finder.find_spec(name, path, target)) is not None:
                if spec.has_location and spec.origin is not None and not _is_installed(spec.origin):
                    raise Blocked(name)
                return spec
        return None

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._thread is None or self._thread != threading.get_ident():
            return
        if event == "open":
            # Reading a script is how runpy and exec(open(...).read()) run one.
            is_effect = bool(arguments[2] & WRITE_FLAGS) or _is_project_code(arguments[0])
        elif event == REQUEST_EVENT:
            is_effect = arguments[0] != "remote.register"
        else:
            is_effect = event in EFFECTS
        # An installed package may fill a cache or probe the system as it loads.
        if is_effect and not _is_importing():
            raise Blocked

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        if not self._has_audit_hook:
            # A hook cannot be removed, so a kernel that restores nothing never gets one.
            sys.addaudithook(self._on_event)
            self._has_audit_hook = True
        sys.meta_path.insert(0, self)
        self._thread = threading.get_ident()
        try:
            yield
        finally:
            self._thread = None
            sys.meta_path.remove(self)
