"""`bash()`: a command that the host's policy allows, run beside the kernel."""

import contextlib
import itertools
import os
import select
import signal
import subprocess
import sys
import threading
import time
from typing import IO

from .host import Host, caller
from .results import Ready
from .watcher import Groups, signal_group
from .wire import PIPE_BYTES

# If the output is too long, this much is kept from each end.
END_BYTES = 512 * 1024
EXIT_CHECK_MS = 20
TERM_GRACE_SECONDS = 0.3
QUOTED_LENGTH = 4000
# The command arrives on stdin, so it is in no argument list, and cannot run before its group is watched.
READ_AND_RUN = 'IFS= read -r -d "" LAWFUL_SCRIPT || exit 125; exec </dev/null; eval "$LAWFUL_SCRIPT"'


class Output(Ready, str):
    """stdout and stderr together. `exit_code` is negative for a signal; `complete` is false if it was cut."""

    exit_code = 0
    complete = True

    def __repr__(self) -> str:
        ending = f"\n[Exit code {self.exit_code}]" if self.exit_code else ""
        return self.removesuffix("\n") + ending


class BashError(Exception):
    """The command failed or ran out of time."""

    __module__ = "builtins"
    output = Output()
    exit_code = 0


class _HeadAndTail:
    def __init__(self) -> None:
        self._kept = bytearray()
        self.dropped = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        surplus = max(0, len(self._kept) - 2 * END_BYTES)
        del self._kept[END_BYTES : END_BYTES + surplus]
        self.dropped += surplus

    def text(self) -> str:
        gap = f"\n[{self.dropped} bytes left out]\n".encode() if self.dropped else b""
        return (self._kept[:END_BYTES] + gap + self._kept[END_BYTES:]).decode("utf-8", "replace")


def _collect(process: subprocess.Popen[bytes], pipe: int, ends: _HeadAndTail, timeout: float | None) -> bool:
    """Whether the shell exited in time. What it left in the background may hold the pipe for longer."""
    deadline = None if timeout is None else time.monotonic() + timeout
    readable = select.poll()
    readable.register(pipe, select.POLLIN)
    while deadline is None or time.monotonic() < deadline:
        has_exited = process.poll() is not None
        if readable.poll(0 if has_exited else EXIT_CHECK_MS):
            data = os.read(pipe, PIPE_BYTES)
            ends.add(data)
            if not data:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(EXIT_CHECK_MS / 1000)
        if has_exited:
            return True
    return False


def _discard(pipe: IO[bytes]) -> None:
    with pipe:
        while pipe.read(PIPE_BYTES):
            pass


def _stop(process: subprocess.Popen[bytes]) -> None:
    signal_group(process.pid, signal.SIGTERM)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(TERM_GRACE_SECONDS)
    signal_group(process.pid, signal.SIGKILL)


def _failure(cause: str, output: Output) -> BashError:
    error = BashError(f"The command {cause}.\n{output[-QUOTED_LENGTH:]}".rstrip())
    error.output, error.exit_code = output, output.exit_code
    return error


def _error_of(code: int) -> str | None:
    return f"The command was killed by signal {-code}." if code < 0 else None


def _current_directory() -> str:
    """A command can still run in a directory that has been deleted."""
    try:
        return os.getcwd()
    except OSError:
        return "/(deleted)"


class Shell:
    def __init__(self, host: Host, groups: Groups) -> None:
        self._host = host
        self._groups = groups
        self._numbers = itertools.count(1)
        self._running: dict[subprocess.Popen[bytes], str | None] = {}

    def bash(self, command: str, *, check: bool = True, timeout: float | None = None) -> Output:
        """Runs a command and returns its output. With `check`, a non-zero exit raises BashError."""
        if "\0" in command:
            raise ValueError("A command cannot hold a NUL character.")
        output, in_time = self._run_as_call(command, timeout)
        if not output.complete:
            print("[The command's output is over 1 MiB, so its middle was left out.]", file=sys.stderr)
        if not in_time:
            raise _failure(f"was stopped after {timeout} s", output)
        if check and output.exit_code != 0:
            raise _failure(f"exited with code {output.exit_code}, which check=False would allow", output)
        return output

    def _run_as_call(self, command: str, timeout: float | None) -> tuple[Output, bool]:
        """The host journals the start before the command runs, and is told of its end however that comes."""
        number, script, ends = next(self._numbers), os.fsencode(command), _HeadAndTail()
        code: int | None = None
        error: str | None = "The command was stopped."
        try:
            call = self._host.ask("bash.admit", number=number, command=command, cwd=_current_directory())
            code, in_time = self._run(script, ends, timeout, str(call))
            error = _error_of(code) if in_time else f"The command was stopped after {timeout} s."
        except OSError as failure:
            error = f"The command could not be run: {failure}"
            raise
        finally:
            self._host.ask("bash.end", number=number, output=ends.text(), exit_code=code, error=error)
        output = Output(ends.text())
        output.exit_code, output.complete = code, ends.dropped == 0
        return output, in_time

    def _run(self, script: bytes, ends: _HeadAndTail, timeout: float | None, call: str) -> tuple[int, bool]:
        process = subprocess.Popen(
            ["bash", "--norc", "-c", READ_AND_RUN],
            # Under policies, this tells the shims on the PATH which call a program belongs to.
            env={**os.environ, "LAWFUL_CALL": call} if "LAWFUL_CALL" in os.environ else None,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert process.stdin is not None and process.stdout is not None
        in_time = False
        try:
            self._running[process] = caller.get()
            self._groups.add(process.pid)
            with process.stdin, open(process.stdin.fileno(), "wb", closefd=False) as stdin:
                stdin.write(script + b"\0")
            in_time = _collect(process, process.stdout.fileno(), ends, timeout)
        finally:
            self._running.pop(process, None)
            if not in_time:
                _stop(process)
            threading.Thread(target=_discard, args=(process.stdout,), daemon=True).start()
        return process.wait(), in_time

    def stop_commands_of(self, call: str | None) -> None:
        """Reaches those on other threads too, which no KeyboardInterrupt does."""
        for process, owner in self._running.copy().items():
            if owner == call:
                threading.Thread(target=_stop, args=(process,), daemon=True).start()
