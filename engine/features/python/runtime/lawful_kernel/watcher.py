"""The kernel's parent, which runs none of the model's code and has a GIL of its own.

So it forwards output, and ends everything when stdin hangs up, whatever a cell is doing.
"""

import contextlib
import os
import select
import signal
import sys
import threading
import time
from typing import NoReturn

from .wire import Wire, frame

# How often ended groups are forgotten, so that an id is not killed after it was reused.
PRUNE_MS = 2000
# After a read of less than this, wait briefly so that more output can accumulate.
FEW_BYTES = 4096
GATHER_SECONDS = 0.002
PID_BYTES = 4


def signal_group(leader: int, number: int) -> bool:
    """Whether the group exists."""
    try:
        os.killpg(leader, number)
    except OSError:
        return False
    return True


class Groups:
    """The process groups of `bash()`. The kernel adds to them, and the watcher kills them."""

    def __init__(self) -> None:
        self.read_fd, self._write_fd = os.pipe()
        os.set_blocking(self.read_fd, False)
        self._leaders: set[int] = set()
        self._lock = threading.Lock()

    def add(self, leader: int) -> None:
        os.write(self._write_fd, leader.to_bytes(PID_BYTES, "big"))

    def signal(self, number: int) -> None:
        with self._lock:
            with contextlib.suppress(BlockingIOError):
                while leader := os.read(self.read_fd, PID_BYTES):
                    self._leaders.add(int.from_bytes(leader, "big"))
            self._leaders = {leader for leader in self._leaders if signal_group(leader, number)}


def _kill_all(groups: Groups) -> NoReturn:
    groups.signal(signal.SIGKILL)
    signal_group(os.getpid(), signal.SIGKILL)
    # The first process of a container outlives its own SIGKILL.
    os._exit(1)


def _forward(wire: Wire) -> None:
    printed = select.poll()
    printed.register(wire.printed, select.POLLIN)
    with contextlib.suppress(OSError):
        while printed.poll():
            if wire.send() < FEW_BYTES:
                time.sleep(GATHER_SECONDS)


def _report_exit(kernel: int, wire: Wire, groups: Groups) -> None:
    """A wrapper's own exit code would not say how the kernel ended."""
    try:
        code = os.waitstatus_to_exitcode(os.waitpid(kernel, 0)[1])
        # It may have died while it held the lock.
        wire.release()
        if code >= 0:
            wire.send(frame("exit", code=code, signal=None))
        else:
            names = {known.value: known.name for known in signal.Signals}
            wire.send(frame("exit", code=None, signal=names.get(-code, f"signal {-code}")))
    finally:
        _kill_all(groups)


def _watch(kernel: int, wire: Wire, groups: Groups) -> NoReturn:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_forward, args=(wire,)).start()
    threading.Thread(target=_report_exit, args=(kernel, wire, groups)).start()

    events = select.poll()
    # Without POLLIN, as the data is the kernel's. A socket that was only shut down gives POLLRDHUP.
    events.register(wire.incoming, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
    events.register(groups.read_fd, select.POLLIN)
    while wire.incoming not in dict(events.poll(PRUNE_MS)):
        groups.signal(0)
    _kill_all(groups)


def fork_kernel() -> tuple[Wire, Groups]:
    """Returns in the child. This process stays behind as the watcher."""
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    sys.stdout.flush()
    wire, groups = Wire(), Groups()
    kernel = os.fork()
    if kernel != 0:
        _watch(kernel, wire, groups)
    os.register_at_fork(after_in_child=wire.close)
    return wire, groups
