"""The protocol's private descriptors, and the pipe that takes the place of stdout and stderr."""

import binascii
import io
import json
import os
import threading

MAX_PAYLOAD_BYTES = 16 * 1024 * 1024
# No pipe holds more, so one read takes all that was printed before it.
PIPE_BYTES = 1024 * 1024

_to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def frame(event: str, **fields: object) -> bytes:
    """Give `id` first: the host reads only the head of an oversized line."""
    # A lone surrogate becomes its escape, which is the same in JSON.
    return _to_json({"event": event, **fields}).encode("utf-8", "backslashreplace") + b"\n"


def base64_of(data: bytes | memoryview) -> str:
    return binascii.b2a_base64(data, newline=False).decode("ascii")


def stream_frame(data: bytes | memoryview) -> bytes:
    return b'{"event":"stream","data":"%b"}\n' % binascii.b2a_base64(data, newline=False)


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


class Wire:
    """The kernel and its watcher both write to it. Their lock is one byte that they pass through a pipe."""

    def __init__(self) -> None:
        self.incoming, self._outgoing = os.dup(0), os.dup(1)
        os.set_blocking(self.incoming, True)
        os.set_blocking(self._outgoing, True)
        self.printed, self._print_end = os.pipe()
        os.set_blocking(self.printed, False)
        self._printed = io.FileIO(self.printed, closefd=False)
        self._buffer = memoryview(bytearray(PIPE_BYTES))
        self._threads = threading.Lock()
        self._acquire_fd, self._release_fd = os.pipe()
        self.is_open = True
        self.release()

    def replace_standard_streams(self) -> None:
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        os.dup2(self._print_end, 1)
        os.dup2(self._print_end, 2)

    def release(self) -> None:
        os.write(self._release_fd, b".")

    def send(self, frames: bytes = b"") -> int:
        """Writes what has been printed so far, and then `frames`. Returns the length of the former."""
        with self._threads:
            os.read(self._acquire_fd, 1)
            try:
                count = self._printed.readinto(self._buffer) or 0
                write_all(self._outgoing, stream_frame(self._buffer[:count]) + frames if count else frames)
            finally:
                self.release()
        return count

    def close(self) -> None:
        """For a forked child, which may print, but must not send frames."""
        if not self.is_open:
            return
        self.is_open = False
        for private in (self.incoming, self._outgoing, self.printed, self._acquire_fd, self._release_fd):
            os.close(private)
