"""Imports the modules of skills. It is asked last, so a skill can hide no other module."""

import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder


def _holds_code(folder: str) -> bool:
    return any(name.endswith(".py") for _, _, names in os.walk(folder) for name in names)


class SkillFinder:
    def __init__(self, skills: list[str]) -> None:
        parts = ("src", "", "scripts")
        self._folders = [os.path.join(skill, part) for skill in skills for part in parts]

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
        sys.meta_path.append(SkillFinder(skills))
