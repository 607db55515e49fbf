"""`spawn` and `agents`: the session's subagents.

Snapshots hold pickles of `Child` and `Children`, so neither they nor this module can be renamed.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .host import Host
from .results import Ready


@dataclass(frozen=True, eq=False)
class Child(Ready):
    """A subagent's state when it was requested. `answer` and `report` are None while it runs."""

    id: str
    name: str | None
    status: str
    answer: str | None
    report: str | None
    taken: list[str]
    conflicts: list[str]


class Children(Ready, list[Child]):
    pass


def _child(value: dict[str, Any]) -> Child:
    merged = value.get("hand_back", {})
    fields = {field: value[field] for field in ("id", "name", "status", "answer", "report")}
    return Child(**fields, taken=merged.get("taken", []), conflicts=merged.get("conflicts", []))


def _id_of(child: Child | str) -> str:
    return child if isinstance(child, str) else child.id


def _ids_of(given: Child | str | Iterable[Child | str]) -> list[str]:
    return [_id_of(given)] if isinstance(given, Child | str) else [_id_of(child) for child in given]


class Agents:
    """A subagent is given as a Child, an id or a name. Each call raises HostError if it fails."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def spawn(
        self,
        prompt: str,
        *,
        name: str | None = None,
        workspace: str = "shared",
        model: str | None = None,
        blueprint: str | None = None,
        config: dict[str, object] | None = None,
    ) -> Child:
        """Starts a subagent, and returns at once."""
        choices = {"name": name, "workspace": workspace, "model": model, "blueprint": blueprint}
        return _child(self._host.ask("agents.spawn", prompt=prompt, config=config, **choices))

    def list(self) -> Children:
        return Children(_child(value) for value in self._host.ask("agents.list"))

    def _wait_for(self, child: str) -> Child:
        """The host answers within the blocking budget, whether or not the subagent has reported."""
        while True:
            [value] = self._host.ask("agents.collect", id=child)
            if value["status"] != "running":
                return _child(value)

    def collect(self, *children: Child | str | Iterable[Child | str]) -> Children:
        """Waits for these to report, or else for all whose reports are outstanding."""
        if children:
            ids = [child for given in children for child in _ids_of(given)]
        else:
            ids = [value["id"] for value in self._host.ask("agents.collect", id=None)]
        return Children(self._wait_for(child) for child in ids)

    def message(self, child: Child | str, text: str) -> Child:
        """A subagent that has reported starts working again."""
        return _child(self._host.ask("agents.message", id=_id_of(child), text=text))

    def cancel(self, child: Child | str) -> Child:
        return self._wait_for(self._host.ask("agents.cancel", id=_id_of(child))["id"])
