"""Wires the runtime together, and handles the host's messages."""

import atexit
import builtins
import contextlib
import io
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from .cells import Cells
from .children import Agents
from .display import Display
from .files import Files, FsError
from .host import Host, HostError, Message
from .main_thread import MainThread
from .reader import HangUp, Reader
from .remote import Remote
from .restore import Restorer
from .save import Saver, names_in
from .shell import BashError, Shell
from .skills import allow_skill_imports
from .source import Sources
from .tracebacks import summary_of
from .watcher import Groups, signal_group
from .wire import Wire, frame, stream_frame

# Longer text is sent before the closing frame, in pieces of this length.
TEXT_PIECE = 65_536
MAX_NAMES = 10_000
MAX_NAME_LENGTH = 200
# The watcher ends everything when stdin closes. If it has not after this long, it is assumed dead.
WATCHER_SECONDS = 1


def _new_main() -> dict[str, Any]:
    """A real module, as pickle, dataclasses and multiprocessing look names up in it."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module)["__builtins__"] = builtins
    return vars(module)


def _allow_project_imports() -> None:
    """After the standard library, which the runtime still imports from, and before installed packages."""
    installed = (place for place, folder in enumerate(sys.path) if folder.endswith("-packages"))
    sys.path.insert(next(installed, len(sys.path)), "")


def _truncated(names: list[str]) -> list[str]:
    return [name[:MAX_NAME_LENGTH] for name in names[:MAX_NAMES]]


class Kernel:
    def __init__(self, wire: Wire, groups: Groups) -> None:
        _allow_project_imports()
        allow_skill_imports()
        self._wire = wire
        namespace = self._namespace = _new_main()
        self._reported_keys: set[str] = set()
        self._host = Host(wire)
        self._main = MainThread()
        self._shell = Shell(self._host, groups)
        self._remote = Remote(self._host, self._main, wire)
        sources, display = Sources(namespace), Display(self._host)
        self._cells = Cells(namespace, sources, self._main, display, wire)
        self._restorer = Restorer(namespace, sources, self._remote.remote)
        self._saver = Saver(namespace, sources, self._remote.functions, self._restorer.deferred, wire)
        agents = Agents(self._host)
        # As builtins, they are in no snapshot, and `del` brings back one that a cell has shadowed.
        vars(builtins).update(
            fs=Files(self._host),
            bash=self._shell.bash,
            display=display.display,
            remote=self._remote.remote,
            spawn=agents.spawn,
            agents=agents,
            HostError=HostError,
            FsError=FsError,
            BashError=BashError,
        )

    def serve(self) -> NoReturn:
        self._wire.replace_standard_streams()
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        os.register_at_fork(after_in_child=_reset_sigint)
        # A login banner may have left its last line open.
        self._wire.send(b"\n" + frame("hello"))
        reader = Reader(self._wire.incoming, self._handle)
        threading.Thread(
            target=_run_or_exit, args=(reader.read_in_background,), name="lawful-reader", daemon=True
        ).start()
        _run_or_exit(lambda: self._main.serve(reader))

    def _handle(self, message: Message) -> None:
        """It never writes or waits, so messages from the host are always read."""
        match message["op"]:
            case "cell":
                self._main.post(lambda: self._run_cell(message))
            case "reply":
                self._host.settle(message)
            case "interrupt":
                self._cells.interrupt(message["id"])
                self._shell.stop_commands_of(None)
            case "call":
                self._remote.call(message["id"], message["name"], message["arguments"])
            case "cancel":
                self._remote.cancel(message["id"])
                self._shell.stop_commands_of(message["id"])
            case "save":
                self._main.post(lambda: self._save(message))
            case "chunk":
                self._restorer.receive(message["data"])
            case "restore":
                self._main.post(lambda: self._restore(message))
            case "shutdown":
                self._main.post(self._shut_down)

    def _finish(self, message: Message, text: str, error: str | None, **more: object) -> None:
        """The host keeps track of the names, so that it can say which were lost when the kernel dies."""
        if len(text) > TEXT_PIECE:
            for start in range(0, len(text), TEXT_PIECE):
                piece = text[start : start + TEXT_PIECE]
                self._wire.send(stream_frame(piece.encode("utf-8", "backslashreplace")))
            text = ""
        names = None
        if self._namespace.keys() != self._reported_keys:
            self._reported_keys = set(self._namespace)
            names = _truncated(names_in(self._namespace))
        self._wire.send(frame("done", id=message["id"], text=text, error=error, names=names, **more))

    def _run_cell(self, message: Message) -> None:
        text, error = self._cells.run(message["id"], message["code"], message["number"])
        if restored := self._restorer.restore_deferred():
            self._finish(message, text, error, restored=_truncated(restored))
        else:
            self._finish(message, text, error)

    def _save(self, message: Message) -> None:
        try:
            self._saver.save(message["id"], message["max_bytes"], message["seconds"])
        except Exception as error:
            self._finish(message, "", summary_of(error))

    def _restore(self, message: Message) -> None:
        try:
            self._restorer.restore(message["seconds"])
        except Exception as error:
            self._finish(message, "", summary_of(error))
        else:
            modules, names = self._restorer.missing_modules, self._restorer.deferred_names()
            self._finish(
                message, "", None, deferred={"modules": _truncated(modules), "names": _truncated(names)}
            )

    def _shut_down(self) -> None:
        """What Python does when it exits, except that it does not wait for threads."""
        atexit._run_exitfuncs()
        for value in list(self._namespace.values()):
            with contextlib.suppress(Exception):
                if isinstance(value, io.IOBase):
                    value.close()
        os._exit(0)


def _reset_sigint() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)


def _run_or_exit(work: Callable[[], None]) -> NoReturn:
    """A runtime that has lost one of its threads would hang, so it ends, and the host replaces it."""
    try:
        work()
    except HangUp:
        time.sleep(WATCHER_SECONDS)
        signal_group(os.getpgrp(), signal.SIGKILL)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
