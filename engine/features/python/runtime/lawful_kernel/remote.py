"""`@remote`: functions that the host offers as tools. Their calls do not queue behind cells."""

import inspect
import json
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from .host import Host, caller
from .main_thread import MainThread
from .schema import schema_of_arguments
from .tracebacks import summary_of, traceback_of
from .wire import MAX_PAYLOAD_BYTES, Wire, frame

# A function that hangs still counts.
MAX_RUNNING = 64
MAX_TRACEBACK_LENGTH = 16_384

Function = TypeVar("Function", bound=Callable[..., Any])


def _failure(call: str, reason: str, error: str, text: str = "") -> bytes:
    return frame("done", id=call, error=error, reason=reason, text=text[-MAX_TRACEBACK_LENGTH:])


def _raised(call: str, error: BaseException) -> bytes:
    return _failure(call, "raised", summary_of(error), traceback_of(error))


def _returned(call: str, value: object) -> bytes:
    try:
        text = value if isinstance(value, str) else json.dumps(value, allow_nan=False, ensure_ascii=False)
    except Exception as error:
        return _failure(call, "unencodable", f"JSON cannot carry its result. {summary_of(error)}")
    line = frame("done", id=call, text=text)
    if len(line) > MAX_PAYLOAD_BYTES:
        return _failure(call, "too_large", "Its result is over 16 MiB.")
    return line


class Remote:
    def __init__(self, host: Host, main: MainThread, wire: Wire) -> None:
        self._host = host
        self._main = main
        self._wire = wire
        self.functions: dict[str, Callable[..., Any]] = {}
        # The function that cancels each running call.
        self._running: dict[str, Callable[[], object]] = {}

    def remote(self, function: Function) -> Function:
        """Offers a function as the tool remote/NAME of dyn, and returns it unchanged."""
        name = getattr(function, "__name__", "")
        if not callable(function) or not name.isidentifier():
            raise TypeError("@remote takes a function that has a name. Define it with def.")
        self._host.ask(
            "remote.register",
            name=name,
            module=str(function.__module__),
            qualified_name=getattr(function, "__qualname__", name),
            description=inspect.getdoc(function) or "",
            schema=schema_of_arguments(function),
        )
        self.functions[name] = function
        return function

    def call(self, call: str, name: str, arguments: dict[str, Any]) -> None:
        threading.Thread(target=self._serve, args=(call, name, arguments), daemon=True).start()

    def cancel(self, call: str) -> None:
        self._running.get(call, lambda: None)()

    def _serve(self, call: str, name: str, arguments: dict[str, Any]) -> None:
        function = self.functions.get(name)
        if function is None:
            self._wire.send(_failure(call, "unknown", "The kernel has no such function."))
        elif len(self._running) >= MAX_RUNNING:
            self._wire.send(_failure(call, "busy", f"{MAX_RUNNING} earlier calls have not returned."))
        else:
            self._running[call] = lambda: None
            try:
                self._wire.send(self._outcome(call, function, arguments))
            finally:
                del self._running[call]

    def _outcome(self, call: str, function: Callable[..., Any], arguments: dict[str, Any]) -> bytes:
        caller.set(call)
        try:
            value = function(**arguments)
            return self._on_loop(call, value) if inspect.iscoroutine(value) else _returned(call, value)
        except BaseException as error:
            return _raised(call, error)

    def _on_loop(self, call: str, coroutine: Any) -> bytes:
        import asyncio

        async def outcome() -> bytes:
            try:
                return _returned(call, await coroutine)
            except BaseException as error:
                return _raised(call, error)

        future = asyncio.run_coroutine_threadsafe(outcome(), self._main.loop())
        self._running[call] = future.cancel
        return future.result()
