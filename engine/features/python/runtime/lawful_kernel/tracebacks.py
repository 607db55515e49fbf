"""Errors as the model reads them: with its own lines, and without the runtime's."""

import traceback

from .loader import FILE_PREFIX
from .source import CELL_PREFIX

MAX_SUMMARY_LENGTH = 300


def _hide_runtime(error: traceback.TracebackException) -> None:
    """What the runtime called on a cell's behalf is hidden with it."""
    shown: list[traceback.FrameSummary] = []
    is_hiding = False
    for frame in error.stack:
        if frame.filename.startswith(FILE_PREFIX):
            is_hiding = bool(shown)
            continue
        is_hiding = is_hiding and not frame.filename.startswith(CELL_PREFIX)
        if not is_hiding:
            shown.append(frame)
    error.stack[:] = shown


def traceback_of(error: BaseException) -> str:
    described = traceback.TracebackException.from_exception(error)
    pending = [described]
    while pending:
        each = pending.pop()
        _hide_runtime(each)
        linked = [each.__cause__, each.__context__, *(getattr(each, "exceptions", None) or [])]
        pending += [other for other in linked if other is not None]
    return "".join(described.format())


def summary_of(error: BaseException) -> str:
    try:
        message = str(error).partition("\n")[0]
    except Exception:
        message = ""
    return f"{type(error).__name__}: {message}".removesuffix(": ")[:MAX_SUMMARY_LENGTH]
