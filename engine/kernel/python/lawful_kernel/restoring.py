"""Brings back the names of a snapshot. One that fails costs only itself, and what needs it."""

import binascii
import contextlib
import importlib
import io
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .saving import Entry
from .source import Definition, Sources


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

    def receive(self, chunk: str) -> None:
        self._received.write(binascii.a2b_base64(chunk))

    def _apply(self, kind: str, name: str, content: Any) -> None:
        match kind:
            case "path":
                sys.path[:0] = content
            case "module":
                self._namespace[name] = importlib.import_module(content[0])
                for inner in content[1:]:
                    with contextlib.suppress(Exception):
                        importlib.import_module(inner)
            case "definition":
                self._sources.define_again(Definition(*content))
            case "alias":
                self._namespace[name] = self._namespace[content]
            case "value":
                self._namespace[name] = pickle.loads(content)
            case "remote":
                self._register(pickle.loads(content))

    def _should_retry(self, entry: Entry, seconds: float) -> bool:
        try:
            with _within(seconds):
                self._apply(*entry)
        except BaseException as error:
            return not isinstance(error, _TooSlow)
        return False

    def restore(self, seconds: float) -> None:
        self._received.seek(0)
        with self._received as received:
            pending: list[Entry] = list(iter(lambda: pickle.load(received), None))
        # A value may need a class, and a class a value, so those that failed get another round.
        while pending:
            failed = [entry for entry in pending if self._should_retry(entry, seconds)]
            pending = failed if len(failed) < len(pending) else []
