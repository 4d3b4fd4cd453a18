"""Import one of our modules if, and only if, the user imports another library."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def import_after(library: str, follower: str) -> None:
    """Import `follower` as soon as `library` has been imported, which may be now or never."""
    if sys.modules.get(library):
        import_module(follower)
    else:
        sys.meta_path.insert(0, _Watcher(library, follower))


class _Watcher:
    """A finder that leaves the finding to the others, and adds a last step to one module's loading."""

    def __init__(self, library: str, follower: str) -> None:
        self.library, self.follower = library, follower

    def find_spec(self, name: str, *place: Any, **named: Any) -> ModuleSpec | None:
        if name != self.library:
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (each.find_spec(name, *place, **named) for each in others)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # an archive's modules share one loader
                    import_module(self.follower)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec
