"""Restores the names of a snapshot. If one fails, only it and the names that need it are lost."""

import binascii
import contextlib
import importlib
import io
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .attributes import CONTAINERS, refill, set_state
from .restore_guard import Blocked, RestoreGuard
from .save import Entry
from .source import Definition, Sources

# What an entry raises that needs another name of the kernel.
MISSING_NAME = (NameError, AttributeError, KeyError)


def _module_missed_by(error: BaseException | None) -> str | None:
    return error.module if isinstance(error, Blocked) else None


class _TooSlow(BaseException):
    pass


def _raise_too_slow(number: int, frame: object) -> None:
    raise _TooSlow


@contextlib.contextmanager
def _within(seconds: float) -> Iterator[None]:
    previous = signal.signal(signal.SIGALRM, _raise_too_slow)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


class Restorer:
    def __init__(
        self, namespace: dict[str, Any], sources: Sources, register: Callable[[Any], object]
    ) -> None:
        self._namespace = namespace
        self._sources = sources
        self._register = register
        self._received = io.BytesIO()
        self._guard = RestoreGuard()
        self._seconds = 0.0
        # The project's modules that were not imported, and the entries that wait for a cell to import them.
        self.missing_modules: list[str] = []
        self._deferred: list[Entry] = []
        # The containers that this pass has loaded, each with its length and its pickle.
        self._containers: list[tuple[Any, int, bytes]] = []

    def receive(self, chunk: str) -> None:
        self._received.write(binascii.a2b_base64(chunk))

    def _apply(self, kind: str, name: str, content: Any) -> None:
        match kind:
            case "path":
                sys.path[:0] = content
            case "cwd":
                os.chdir(content)
            case "environment":
                for variable, value in content.items():
                    if value is None:
                        os.environ.pop(variable, None)
                    else:
                        os.environ[variable] = value
            case "module":
                module = importlib.import_module(content[0])
                for inner in content[1:]:
                    with contextlib.suppress(Exception):
                        importlib.import_module(inner)
                self._namespace[name] = module
            case "definition":
                self._sources.define_again(Definition(*content))
            case "attribute":
                set_state(self._namespace[name], pickle.loads(content))
            case "alias":
                self._namespace[name] = self._namespace[content]
            case "value":
                value = self._namespace[name] = pickle.loads(content)
                if isinstance(value, CONTAINERS):
                    self._containers.append((value, len(value), content))
            case "remote":
                self._register(pickle.loads(content))

    def _failure_of(self, entry: Entry) -> BaseException | None:
        try:
            with _within(self._seconds), self._guard.active():
                self._apply(*entry)
        except BaseException as error:
            return error
        return None

    def _undo_registrations(self) -> None:
        """A decorator that adds to a list of the kernel's has now done so a second time."""
        while self._containers:
            container, length, content = self._containers.pop()
            if len(container) != length:
                with contextlib.suppress(Exception, Blocked), self._guard.active():
                    refill(container, pickle.loads(content))

    def _apply_all(self, entries: list[Entry]) -> None:
        """A value may need a class, and a class a value, so those that failed get another round."""
        while True:
            outcomes = [(entry, self._failure_of(entry)) for entry in entries]
            failed = [(entry, error) for entry, error in outcomes if not isinstance(error, _TooSlow | None)]
            if len(failed) == len(entries):
                break
            entries = [entry for entry, _ in failed]
        self._undo_registrations()
        self.missing_modules = sorted({name for _, error in failed if (name := _module_missed_by(error))})
        waiting = {
            name
            for (kind, name, _), error in failed
            if kind != "attribute" and (_module_missed_by(error) or isinstance(error, MISSING_NAME))
        }
        self._deferred = [entry for entry, _ in failed if self.missing_modules and entry[1] in waiting]

    def restore(self, seconds: float) -> None:
        self._seconds = seconds
        self._received.seek(0)
        with self._received as received:
            self._apply_all(list(iter(lambda: pickle.load(received), None)))

    def deferred(self) -> list[Entry]:
        """A name that a cell has bound since then keeps its new value."""
        self._deferred = [entry for entry in self._deferred if entry[1] not in self._namespace]
        return self._deferred

    def deferred_names(self) -> list[str]:
        return list(dict.fromkeys(name for _, name, _ in self.deferred()))

    def restore_deferred(self) -> list[str]:
        """Restores what waited for a module that a cell has now imported, and returns those names."""
        if not self._deferred:
            return []
        names = self.deferred_names()
        if any(module in sys.modules for module in self.missing_modules):
            self._apply_all(self._deferred)
        return [name for name in names if name in self._namespace]
