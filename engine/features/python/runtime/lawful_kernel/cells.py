"""Runs one cell on the main thread, and interrupts it."""

import contextlib
import inspect
import io
import os
import signal
import sys
import threading
import time
from types import CodeType
from typing import Any

from .display import Display
from .main_thread import MainThread
from .source import Sources
from .tracebacks import summary_of, traceback_of
from .watcher import signal_group
from .wire import Wire

# A cell that has not stopped by then may be waiting for a child, as in os.system.
CHILDREN_AFTER_SECONDS = 0.5
AGAIN_AFTER_SECONDS = 0.05

# signal.getsignal wraps this one, and takes as long as a small cell to find that a function is no enum.
_handler_of = sys.modules["_signal"].getsignal


def _flush_or_reopen(stream: str, descriptor: int) -> None:
    """A cell may have closed it, or replaced it."""
    try:
        getattr(sys, stream).flush()
    except Exception:
        with contextlib.suppress(OSError):
            raw = io.FileIO(descriptor, "w", closefd=False)
            setattr(sys, stream, io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True))


class Cells:
    def __init__(
        self, namespace: dict[str, Any], sources: Sources, main: MainThread, display: Display, wire: Wire
    ) -> None:
        self._namespace = namespace
        self._sources = sources
        self._main = main
        self._display = display
        self._wire = wire
        self._running: str | None = None
        self._interrupted: str | None = None
        # Only the model's code is interrupted, and only once, so that it can clean up.
        self._is_interruptible = False
        self._handler = self._on_signal
        self._claim_signal()

    def _claim_signal(self) -> None:
        """An earlier cell may have set a handler of its own."""
        if _handler_of(signal.SIGINT) is not self._handler:
            signal.signal(signal.SIGINT, self._handler)

    def _on_signal(self, number: int, frame: object) -> None:
        if not self._is_interruptible:
            return
        self._is_interruptible = self._interrupted != self._running
        if not self._main.cancel_if_waiting():
            raise KeyboardInterrupt

    def interrupt(self, cell: str) -> None:
        """Called on another thread, perhaps before the cell has begun."""
        self._interrupted = cell
        self._signal_main(cell)
        threading.Thread(target=self._escalate, args=(cell,), daemon=True).start()

    def _signal_main(self, cell: str) -> None:
        main = threading.main_thread().ident
        if self._running == cell and main is not None:
            signal.pthread_kill(main, signal.SIGINT)

    def _escalate(self, cell: str) -> None:
        time.sleep(CHILDREN_AFTER_SECONDS)
        if self._running == cell:
            signal_group(os.getpgrp(), signal.SIGINT)
            time.sleep(AGAIN_AFTER_SECONDS)
            self._signal_main(cell)

    async def _evaluate_on_loop(self, parts: list[CodeType]) -> object:
        """All of them, as one with no await of its own may still start a task."""
        value: Any = None
        for part in parts:
            value = eval(part, self._namespace)
            if part.co_flags & inspect.CO_COROUTINE:
                value = await value
        return value

    def _evaluate(self, source: str, number: int) -> str:
        parts = self._sources.compile_cell(source, number)
        if (parts[0].co_flags | parts[-1].co_flags) & inspect.CO_COROUTINE:
            value = self._main.run(self._evaluate_on_loop(parts))
        else:
            for part in parts:
                value = eval(part, self._namespace)
        return "" if value is None or self._display.show_if_image(value) else repr(value)

    def _interruptibly(self, cell: str, source: str, number: int) -> str:
        try:
            self._is_interruptible = True
            if self._interrupted == cell:
                raise KeyboardInterrupt
            return self._evaluate(source, number)
        finally:
            self._is_interruptible = False

    def run(self, cell: str, source: str, number: int) -> tuple[str, str | None]:
        """The text that ends the cell's output, and a one-line summary of its error."""
        self._claim_signal()
        self._running = cell
        try:
            text, error = self._interruptibly(cell, source, number), None
        except BaseException as raised:
            is_success = isinstance(raised, SystemExit) and raised.code in (None, 0)
            text, error = ("", None) if is_success else (traceback_of(raised), summary_of(raised))
        self._running = None
        _flush_or_reopen("stdout", 1)
        _flush_or_reopen("stderr", 2)
        if not self._wire.is_open:
            # This is a child that the cell forked, and it has reached the cell's end.
            os._exit(0 if error is None else 1)
        return text, error
