"""Reads the host's messages: on the main thread while it is idle, and on another while it is not.

So a cell starts without a switch of threads, and interrupts, replies and calls are read while it runs.
"""

import json
import os
import select
import threading
from collections.abc import Callable
from typing import Any

READ_BYTES = 65_536


class HangUp(BaseException):
    pass


class Reader:
    def __init__(self, incoming: int, handle: Callable[[dict[str, Any]], None]) -> None:
        self._incoming = incoming
        self._handle = handle
        self._partial_line = bytearray()
        self._reading = threading.Lock()
        self._readable = select.poll()
        self._readable.register(incoming, select.POLLIN)
        # An epoll can be switched off without waking its thread. Without epoll, that thread reads all.
        self._epoll = select.epoll() if hasattr(select, "epoll") else None
        if self._epoll is not None:
            self._epoll.register(incoming, select.EPOLLIN)

    def _read(self) -> None:
        try:
            data = os.read(self._incoming, READ_BYTES)
        except ConnectionError:
            data = b""
        if not data:
            raise HangUp
        self._partial_line += data
        if b"\n" in data:
            *lines, self._partial_line = self._partial_line.split(b"\n")
            for line in lines:
                self._handle(json.loads(line.decode()))

    def read_in_background(self) -> None:
        """The main loop of the background thread."""
        while True:
            if self._epoll is not None:
                self._epoll.poll()
            with self._reading:
                if self._epoll is None or self._readable.poll(0):
                    self._read()

    def read_while(self, is_idle: Callable[[], bool], other: int) -> None:
        """For the main thread. It also returns once the `other` descriptor is readable."""
        if self._epoll is None:
            return
        either = select.poll()
        either.register(self._incoming, select.POLLIN)
        either.register(other, select.POLLIN)
        with self._reading:
            self._epoll.modify(self._incoming, 0)
            try:
                while is_idle() and other not in dict(either.poll()):
                    self._read()
            finally:
                self._epoll.modify(self._incoming, select.EPOLLIN)
