"""The results of `fs` and `bash`. Each can be awaited, so a call works with `await` and without.

Snapshots hold pickles of these classes, so neither they nor this module can be renamed.
"""

from collections.abc import Generator
from typing import Any, TypeVar

Item = TypeVar("Item")
Self = TypeVar("Self")


class Ready:
    def __await__(self: Self) -> Generator[Any, None, Self]:
        yield from ()
        return self


class Text(Ready, str):
    pass


class Found(Ready, list[Item]):
    """`complete` is False if there may be more."""

    complete = True

    # asyncio.gather keeps what it is given in a dict.
    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)
