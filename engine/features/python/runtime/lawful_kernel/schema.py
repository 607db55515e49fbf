"""The JSON schema of a function's keyword arguments, from its type hints."""

import inspect
import types
import typing
from collections import abc
from typing import Any

Schema = dict[str, Any]

SIMPLE = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
# A TypedDict may hold itself.
MAX_DEPTH = 6


def _hints_of(owner: object) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner)
    except Exception:
        # One of them names something that does not exist.
        return dict(getattr(owner, "__annotations__", {}))


def _schema_of(hint: Any, depth: int = 0) -> Schema:
    """Empty, which allows anything, for a hint that JSON Schema cannot express."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if depth > MAX_DEPTH:
        return {}
    if origin is typing.Literal:
        return {"enum": list(arguments)} if all(type(each) in SIMPLE for each in arguments) else {}
    inner = [_schema_of(each, depth + 1) for each in arguments]
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": inner}
    if typing.is_typeddict(hint):
        properties = {name: _schema_of(each, depth + 1) for name, each in _hints_of(hint).items()}
        return {"type": "object", "properties": properties, "required": sorted(hint.__required_keys__)}
    if origin in (list, abc.Sequence, abc.Iterable):
        return {"type": "array", "items": inner[0]} if inner else {"type": "array"}
    if origin in (tuple, set, frozenset):
        return {"type": "array"}
    if origin in (dict, abc.Mapping):
        return {"type": "object", "additionalProperties": inner[-1]} if inner else {"type": "object"}
    return {"type": SIMPLE[origin]} if isinstance(origin, type) and origin in SIMPLE else {}


def schema_of_arguments(function: abc.Callable[..., object]) -> Schema:
    hints = _hints_of(function)
    schema: Schema = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
            raise TypeError(f"@remote passes arguments by keyword, and {name!r} cannot be given that way.")
        described = _schema_of(hints.get(name, Any))
        if parameter.kind is parameter.VAR_KEYWORD:
            schema["additionalProperties"] = described
            continue
        schema["properties"][name] = described
        if parameter.default is parameter.empty:
            schema["required"].append(name)
    return schema
