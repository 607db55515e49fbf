"""Imports the runtime from the sources that the host sent, as a sandbox cannot see the package."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

PACKAGE = "lawful_kernel"
FILE_PREFIX = "<lawful>/"


class Loader:
    def __init__(self, sources: dict[str, str]) -> None:
        self._sources = sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package != PACKAGE or (module or "__init__") not in self._sources:
            return None
        return ModuleSpec(name, self, is_package=not module)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__.partition(".")[2] or "__init__"
        exec(compile(self._sources[name], f"{FILE_PREFIX}{name}.py", "exec"), vars(module))


def boot(sources: dict[str, str]) -> None:
    sys.meta_path.insert(0, Loader(sources))
    # It returns only in the child, so the watcher never loads the rest.
    wire, groups = importlib.import_module(f"{PACKAGE}.watcher").fork_kernel()
    importlib.import_module(f"{PACKAGE}.kernel").Kernel(wire, groups).serve()
