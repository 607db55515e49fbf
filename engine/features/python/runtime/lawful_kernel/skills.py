"""Imports the modules of skills. It is asked last, so a skill can hide no other module."""

import json
import os
import sys
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    SOURCE_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    ModuleSpec,
    PathFinder,
    SourceFileLoader,
)


def _holds_code(folder: str) -> bool:
    return any(name.endswith(".py") for _, _, names in os.walk(folder) for name in names)


class UncachedLoader(SourceFileLoader):
    """Leaves no __pycache__, since a skill may lie outside the session's directory."""

    def set_data(self, path: str, data: object, *, _mode: int = 0o666) -> None:
        pass


class SkillFinder:
    def __init__(self, skills: list[str]) -> None:
        self._prefixes = tuple(os.path.join(skill, "") for skill in skills)
        parts = ("src", "", "scripts")
        self._folders = [os.path.join(skill, part) for skill in skills for part in parts]

    def path_hook(self, folder: str) -> FileFinder:
        if not (os.path.join(folder, "").startswith(self._prefixes) and os.path.isdir(folder)):
            raise ImportError("not in a skill")
        return FileFinder(
            folder, (ExtensionFileLoader, EXTENSION_SUFFIXES), (UncachedLoader, SOURCE_SUFFIXES)
        )

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, self._folders) if path is None else None
        if spec is None or spec.origin is not None:
            return spec
        # Any folder passes for a namespace package, also one of templates.
        found = (os.path.join(folder, name) for folder in self._folders)
        spec.submodule_search_locations = [folder for folder in found if _holds_code(folder)]
        return spec if spec.submodule_search_locations else None


def allow_skill_imports() -> None:
    skills = json.loads(os.environ.pop("LAWFUL_SKILL_FOLDERS", "[]"))
    if skills:
        finder = SkillFinder(skills)
        sys.meta_path.append(finder)
        sys.path_hooks.insert(0, finder.path_hook)
