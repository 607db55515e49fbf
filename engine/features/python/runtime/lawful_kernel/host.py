"""What a cell's code sends to the host: requests, whose replies match by id, and images."""

import itertools
import sys
import threading
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any

from .wire import MAX_PAYLOAD_BYTES, Wire, frame

# Further requests wait for a free slot.
MAX_IN_FLIGHT = 16

# The audit event of a request, with its type.
REQUEST_EVENT = "lawful.request"

Message = dict[str, Any]

# The remote call on whose behalf code runs, or None for a cell.
caller: ContextVar[str | None] = ContextVar("caller", default=None)


class HostError(Exception):
    """The host refused a request, or failed at it."""

    __module__ = "builtins"

    def __init__(self, message: str, reason: str = "failed") -> None:
        super().__init__(message)
        self.reason = reason


def _within_limit(line: bytes) -> bytes:
    if len(line) > MAX_PAYLOAD_BYTES:
        raise HostError(f"Nothing was sent: {len(line)} bytes are over the limit of 16 MiB.", "too_large")
    return line


class Host:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._ids = itertools.count(1)
        self._waiting: dict[str, SimpleQueue[Message]] = {}
        self._has_room = threading.Condition()
        self._outbox: SimpleQueue[tuple[bytes, SimpleQueue[None]]] = SimpleQueue()
        threading.Thread(target=self._write_frames, name="lawful-writer", daemon=True).start()

    def _write_frames(self) -> None:
        """A signal's handler may raise anywhere on the main thread, which would leave half a frame."""
        while True:
            line, written = self._outbox.get()
            self._wire.send(line)
            written.put(None)

    def _check_not_forked(self) -> None:
        if not self._wire.is_open:
            raise HostError("A forked process cannot reach the host. Use a thread, or open() and subprocess.")

    def notify(self, event: str, **fields: object) -> None:
        self._check_not_forked()
        written: SimpleQueue[None] = SimpleQueue()
        self._outbox.put((_within_limit(frame(event, **fields)), written))
        written.get()

    def ask(self, kind: str, **arguments: object) -> Any:
        self._check_not_forked()
        sys.audit(REQUEST_EVENT, kind)
        request = f"r{next(self._ids)}"
        fields = {"id": request, "type": kind, "caller": caller.get(), "arguments": arguments}
        line = _within_limit(frame("request", **fields))
        replies: SimpleQueue[Message] = SimpleQueue()
        with self._has_room:
            self._has_room.wait_for(lambda: len(self._waiting) < MAX_IN_FLIGHT)
            self._waiting[request] = replies
            self._outbox.put((line, SimpleQueue()))
        reply = replies.get()
        if reply["status"] != "ok":
            raise HostError(reply["message"], reply["reason"])
        return reply["value"]

    def settle(self, reply: Message) -> None:
        # It answers a second frame with this id. The first still gets its own reply.
        if reply["status"] == "duplicate":
            return
        with self._has_room:
            replies = self._waiting.pop(reply["id"], None)
            self._has_room.notify_all()
        if replies is not None:
            replies.put(reply)
