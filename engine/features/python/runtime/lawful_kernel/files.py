"""`fs`: the engine's file tools, on the host's disk and under its rules."""

import json
import os
import sys
from typing import Any, NamedTuple

from .host import Host, HostError
from .results import Found, Item, Text

Path = str | os.PathLike[str]
DEFAULT_LIMIT = 10_000


class FsError(HostError):
    """`reason` is outside, denied, refused, missing, too_large, invalid, busy or failed."""

    __module__ = "builtins"


class Match(NamedTuple):
    path: str
    line: int
    text: str


def _from_here(path: str, cwd: str) -> str:
    return path.removeprefix(os.path.join(cwd, ""))


def _linked_folders() -> list[tuple[str, str]]:
    """The real and the mapped path of each folder that `pathMap` names through a link, deepest first."""
    mapped = json.loads(os.environ.pop("LAWFUL_MAPPED_FOLDERS", "[]"))
    pairs = [(os.path.realpath(folder), os.path.normpath(folder)) for folder in mapped]
    has_links = any(real != folder for real, folder in pairs)
    return sorted(pairs, key=lambda pair: -len(pair[0])) if has_links else []


def _found(items: list[Item], end: str) -> Found[Item]:
    found = Found(items)
    found.complete = end == "complete"
    if not found.complete:
        cause = "it reached its limit" if end == "full" else end.replace("_", " ")
        print(f"[The search gave {len(found)} results and may have missed some: {cause}.]", file=sys.stderr)
    return found


class Files:
    """Paths are absolute, or relative to the current directory. Each call raises FsError if it fails."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._linked = _linked_folders()
        self._read_as_lf: tuple[str, int] | None = None

    def _mapped(self, path: str) -> str:
        """`path` as `pathMap` spells it. getcwd() resolves the sandbox's links, which the host cannot see."""
        for real, folder in self._linked:
            if path == real or path.startswith(os.path.join(real, "")):
                return os.path.join(folder, path[len(real) :].lstrip("/")) if path != real else folder
        return path

    def _ask(self, action: str, path: Path, **arguments: object) -> Any:
        name = os.fspath(path)
        if self._linked and ".." in name.split("/"):
            name = os.path.realpath(name)
        try:
            cwd = self._mapped(os.getcwd())
            return self._host.ask(f"fs.{action}", cwd=cwd, path=self._mapped(name), **arguments)
        except HostError as error:
            raise FsError(str(error), error.reason) from None

    def read(self, path: Path) -> Text:
        """The whole of a text file, with its line ends as they are."""
        text = Text(self._ask("read", path))
        if "\r\n" in text:
            self._read_as_lf = (os.path.abspath(path), hash(text.replace("\r\n", "\n")))
        return text

    def write(self, path: Path, content: str) -> Text:
        """Creates or replaces a file, keeping its line ends and encoding. Returns its absolute path."""
        if isinstance(content, str) and self._read_as_lf == (os.path.abspath(path), hash(content)):
            print(f"[fs.write keeps the CRLF line ends of {path}. Convert with open().]", file=sys.stderr)
        return Text(self._ask("write", path, content=content))

    def edit(self, path: Path, old_text: str, new_text: str, *, replace_all: bool = False) -> Text:
        """Replaces the one match of `old_text`, or all. Returns the file's absolute path."""
        return Text(self._ask("edit", path, old_text=old_text, new_text=new_text, replace_all=replace_all))

    def grep(
        self,
        pattern: str,
        path: Path = ".",
        *,
        glob: str | None = None,
        ignore_case: bool = False,
        limit: int = DEFAULT_LIMIT,
    ) -> Found[Match]:
        """The lines that match a ripgrep regular expression, as (path, line, text)."""
        reply = self._ask("grep", path, pattern=pattern, glob=glob, ignore_case=ignore_case, limit=limit)
        cwd = self._mapped(os.getcwd())
        matches = [
            Match(_from_here(item["path"], cwd), item["line"], item["text"]) for item in reply["items"]
        ]
        return _found(matches, reply["end"])

    def glob(self, pattern: str, path: Path = ".", *, limit: int = DEFAULT_LIMIT) -> Found[str]:
        """The files that match. A pattern with no slash matches names at any depth."""
        reply = self._ask("glob", path, pattern=pattern, limit=limit)
        cwd = self._mapped(os.getcwd())
        return _found([_from_here(item["path"], cwd) for item in reply["items"]], reply["end"])
