"""The main thread's work: one job at a time, and the event loop in between.

A plain cell runs outside the loop, so it may call asyncio.run. The loop is made on first use.
"""

from __future__ import annotations

import contextlib
import selectors
import sys
import threading
from collections.abc import Callable, Coroutine
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, NoReturn

from .reader import Reader
from .tracebacks import traceback_of

if TYPE_CHECKING:
    import asyncio


class _PersistentSelector(selectors.DefaultSelector):
    """Its descriptor shows when the loop has work, so it outlives a loop that a cell closes."""

    def close(self) -> None:
        pass


class MainThread:
    def __init__(self) -> None:
        # The host sends one cell and one snapshot at a time.
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._selector = _PersistentSelector()
        self._loop_lock = threading.Lock()
        self._is_idling = False
        self._awaited: asyncio.Task[None] | None = None

    def loop(self) -> asyncio.AbstractEventLoop:
        import asyncio

        with self._loop_lock:
            if self._loop is None or self._loop.is_closed():
                self._loop = asyncio.SelectorEventLoop(self._selector)
                # So that a wait for the next job becomes a run of the loop.
                self._jobs.put(lambda: None)
            return self._loop

    def post(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)
        if self._is_idling and self._loop is not None:
            # A cell may have closed it.
            with contextlib.suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._stop_idling)

    def _stop_idling(self) -> None:
        if self._is_idling:
            self.loop().stop()

    def _loop_has_callbacks(self) -> bool:
        """asyncio has no public way to ask. If its private one goes, the loop is simply always run."""
        loop = self._loop
        return loop is not None and bool(getattr(loop, "_ready", True) or getattr(loop, "_scheduled", True))

    def _next_job(self, reader: Reader) -> Callable[[], None]:
        if not self._loop_has_callbacks():
            reader.read_while(self._jobs.empty, self._selector.fileno())
        self._is_idling = True
        try:
            while self._loop is not None and self._jobs.empty():
                self.loop().run_forever()
        finally:
            self._is_idling = False
        return self._jobs.get()

    def serve(self, reader: Reader) -> NoReturn:
        while True:
            try:
                job = self._next_job(reader)
            except (Exception, KeyboardInterrupt, SystemExit) as error:
                # From a task, or from a signal's handler, that an earlier cell left behind.
                print(traceback_of(error), file=sys.stderr)
            else:
                job()

    def run(self, coroutine: Coroutine[Any, Any, object]) -> object:
        import asyncio

        values: list[object] = []
        errors: list[BaseException] = []
        loop = self.loop()

        async def settle() -> None:
            try:
                values.append(await coroutine)
            except BaseException as error:
                errors.append(error)

        asyncio.set_event_loop(loop)
        task = self._awaited = loop.create_task(settle())
        task.add_done_callback(lambda _: loop.stop())
        try:
            while not task.done():
                try:
                    loop.run_forever()
                except KeyboardInterrupt:
                    task.cancel()
                except SystemExit:
                    continue
        finally:
            self._awaited = None
        if not values:
            raise errors[0] if errors else KeyboardInterrupt
        return values[0]

    def cancel_if_waiting(self) -> bool:
        """For a signal's handler. An exception raised in the loop's own code could break the loop."""
        if self._awaited is None:
            return False
        import asyncio

        loop = self._awaited.get_loop()
        if asyncio.current_task(loop) is not None:
            return False
        loop.call_soon_threadsafe(self._awaited.cancel)
        return True
