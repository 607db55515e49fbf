"""The state of a cell's function or class that its statement, run again, would not bring back."""

import abc
from collections.abc import Iterator
from types import FunctionType
from typing import Any, Literal

SCALARS = (bool, bytes, complex, float, int, str, type(None))
CONTAINERS = (dict, list, set)
# Other metaclasses, as those of enums and ORMs, keep their own state in the class.
PLAIN_KINDS = (FunctionType, type, abc.ABCMeta)

# What to set, its name or index, and the value.
State = tuple[Literal["attribute", "contents", "default", "keyword"], Any, Any]


def attributes_of(defined: object) -> dict[str, Any]:
    attributes = vars(defined) if type(defined) in PLAIN_KINDS else {}
    return {name: value for name, value in attributes.items() if not name.startswith("__")}


def state_of(defined: object, initial: dict[str, Any], named: set[int]) -> Iterator[State]:
    """`named` has the ids of the kernel's values, which are saved under their own names."""
    for name, value in attributes_of(defined).items():
        if name not in initial or initial[name] is not value or type(value) in SCALARS:
            yield "attribute", name, value
        elif isinstance(value, CONTAINERS) and id(value) not in named:
            yield "contents", name, value
    if isinstance(defined, FunctionType):
        # A default such as `n=n` must not take the later value of its name.
        for index, value in enumerate(defined.__defaults__ or ()):
            if type(value) in SCALARS:
                yield "default", index, value
        for keyword, value in (defined.__kwdefaults__ or {}).items():
            if type(value) in SCALARS:
                yield "keyword", keyword, value


def refill(container: Any, contents: Any) -> None:
    """In place, as a decorator's closure may hold it too."""
    container.clear()
    (container.extend if isinstance(container, list) else container.update)(contents)


def set_state(defined: Any, state: State) -> None:
    match state:
        case "attribute", name, value:
            setattr(defined, name, value)
        case "contents", name, value:
            refill(getattr(defined, name), value)
        case "default", index, value:
            defined.__defaults__ = (*defined.__defaults__[:index], value, *defined.__defaults__[index + 1 :])
        case "keyword", keyword, value:
            defined.__kwdefaults__[keyword] = value
