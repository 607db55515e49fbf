"""Takes a snapshot, name by name, in a forked copy of the kernel.

So the next cell need not wait, and a value that hangs or crashes while it is pickled loses only that name.
"""

import contextlib
import io
import mmap
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

from .attributes import state_of
from .source import Sources
from .wire import Wire, base64_of, frame, write_all

MAX_VALUE_BYTES = 64 * 1024 * 1024
CHUNK_BYTES = 256 * 1024

# A kind, a name, and what restores it. Until it is written, the last of a pickled kind is the value itself.
Entry = tuple[str, str, Any]
PICKLED_KINDS = ("value", "attribute", "remote")


class _Pickled(NamedTuple):
    """A value of the last snapshot that has not been loaded yet."""

    content: bytes


def names_in(namespace: dict[str, Any]) -> list[str]:
    names = list(namespace)
    return [name for name in names if isinstance(name, str) and not name[:2] == name[-2:] == "__"]


def _modules_under(module: ModuleType) -> list[str]:
    """`import a.b` binds only `a`."""
    inside = [name for name in list(sys.modules) if name.startswith(f"{module.__name__}.")]
    return [module.__name__, *(name for name in inside if "._" not in name)]


def _entries_of(namespace: dict[str, Any], sources: Sources) -> Iterator[Entry]:
    definitions = sources.definitions()
    first_names = {key: how.name for key, how in definitions.items()}
    named = {id(value) for value in namespace.values()}
    for name in names_in(namespace):
        value = namespace[name]
        first = first_names.setdefault(id(value), name)
        if first != name:
            yield "alias", name, first
        elif id(value) in definitions:
            yield "definition", name, tuple(definitions[id(value)])
            for state in state_of(value, sources.first_attributes[name], named):
                yield "attribute", name, state
        elif issubclass(type(value), ModuleType):
            yield "module", name, _modules_under(value)
        else:
            yield "value", name, value


class _LimitedBuffer(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MAX_VALUE_BYTES:
            raise OverflowError
        return super().write(data)


def _record_of(entry: Entry, seconds: float) -> bytes:
    """Empty if it cannot be saved. The timer kills this process, so it stops C code too."""
    kind, name, content = entry
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        if type(content) is _Pickled:
            content = content.content
        elif kind in PICKLED_KINDS:
            pickled = _LimitedBuffer()
            pickle.dump(content, pickled, pickle.HIGHEST_PROTOCOL)
            content = pickled.getvalue()
        return pickle.dumps((kind, name, content))
    except BaseException:
        return b""
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _in_child(work: Callable[[], None]) -> int:
    def work_and_exit() -> NoReturn:
        try:
            work()
        finally:
            os._exit(0)

    return os.fork() or work_and_exit()


def _write_entries(entries: list[Entry], pipe: int, max_bytes: int, seconds: float) -> None:
    """A worker takes the entries in order. If one kills it, another continues with the next."""
    nothing = os.open(os.devnull, os.O_WRONLY)
    for standard in (1, 2):
        os.dup2(nothing, standard)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGALRM, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    shared = memoryview(mmap.mmap(-1, 16)).cast("q")
    taken, written = 0, 1

    def work() -> None:
        while shared[taken] < len(entries):
            shared[taken] += 1
            record = _record_of(entries[shared[taken] - 1], seconds)
            if shared[written] + len(record) > max_bytes:
                continue
            shared[written] += len(record)
            try:
                write_all(pipe, record)
            except BrokenPipeError:
                shared[taken] = len(entries)

    while shared[taken] < len(entries):
        os.waitpid(_in_child(work), 0)


class Saver:
    def __init__(
        self,
        namespace: dict[str, Any],
        sources: Sources,
        functions: dict[str, Any],
        deferred: Callable[[], list[Entry]],
        wire: Wire,
    ) -> None:
        self._namespace = namespace
        self._sources = sources
        self._functions = functions
        self._deferred = deferred
        self._wire = wire
        self._first_path = list(sys.path)
        self._first_cwd = os.getcwd()
        self._first_environment = dict(os.environ)
        self._current_save: str | None = None

    def _process_state(self) -> Iterator[Entry]:
        """Only what cells have changed, since the next kernel may start with other values."""
        added = [each for each in sys.path if isinstance(each, str) and each not in self._first_path]
        yield "path", "", added
        with contextlib.suppress(OSError):
            if (cwd := os.getcwd()) != self._first_cwd:
                yield "cwd", "", cwd
        first, now = self._first_environment, dict(os.environ)
        changed = {name: now.get(name) for name in first | now if first.get(name) != now.get(name)}
        yield "environment", "", changed

    def _entries(self) -> list[Entry]:
        deferred = [(kind, name, _Pickled(content)) for kind, name, content in self._deferred()]
        remote = [("remote", name, function) for name, function in self._functions.items()]
        return [*self._process_state(), *_entries_of(self._namespace, self._sources), *deferred, *remote]

    def save(self, save_id: str, max_bytes: int, seconds: float) -> None:
        """A new save cancels one that is still being sent."""
        self._current_save = save_id
        source, sink = os.pipe()

        def work() -> None:
            os.close(source)
            _write_entries(self._entries(), sink, max_bytes, seconds)
            write_all(sink, pickle.dumps(None))

        try:
            child = _in_child(work)
        except OSError:
            os.close(source)
            raise
        finally:
            os.close(sink)
        threading.Thread(target=self._forward, args=(save_id, child, source), daemon=True).start()

    def _forward(self, save_id: str, child: int, source: int) -> None:
        ending, tail = pickle.dumps(None), b""
        with open(source, "rb") as pipe:
            while (chunk := pipe.read(CHUNK_BYTES)) and self._current_save == save_id:
                self._wire.send(frame("chunk", id=save_id, data=base64_of(chunk)))
                tail = (tail + chunk)[-len(ending) :]
        is_whole = tail == ending and self._current_save == save_id
        self._wire.send(frame("done", id=save_id, error=None if is_whole else "It was cut short."))
        # A cell's os.wait may have taken it.
        with contextlib.suppress(ChildProcessError):
            os.waitpid(child, 0)
