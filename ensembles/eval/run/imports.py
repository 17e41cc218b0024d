"""The source files behind a model: its modules, and all that the user's own files import."""

import contextlib
import importlib.metadata
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

OUR_PACKAGES = ("trees", "ensembles")
_INSTALLED = {sysconfig.get_path("purelib"), sysconfig.get_path("platlib")}
_distributions = cache(importlib.metadata.packages_distributions)


def imported_files(modules: Iterable[str]) -> dict[str, str | None]:
    """Return ``modules`` and their imports, each with its file, unless that is ours or Python's.

    An installed library's imports are not followed: its version stands for them.
    """
    finder = _Finder()
    for name in modules:
        if name == "__main__":  # code typed into an interpreter has no file, and so raises OSError
            finder.run_script(getattr(sys.modules[name], "__file__", "<stdin>"))
        else:
            finder.import_hook(name)
    return {name: vars(module)["__file__"] for name, module in finder.modules.items()}


@cache
def distribution_versions(module: str) -> dict[str, str]:
    """Return the installed distributions that provide a module's package, with their versions."""
    names = _distributions().get(module.partition(".")[0], ())
    return {name: importlib.metadata.version(name) for name in sorted(names)}


class _Finder(ModuleFinder):
    """Locates modules as Python does: the base misses editable installs and namespace packages."""

    def import_module(self, partname: str, fqname: str, parent: Any) -> Any:
        if fqname in self.modules:
            return self.modules[fqname]
        module: Any = self.add_module(fqname)
        spec = None
        if fqname.partition(".")[0] not in (*OUR_PACKAGES, *sys.stdlib_module_names):
            with contextlib.suppress(ImportError, ValueError):  # optional, or a name in a module
                spec = importlib.util.find_spec(fqname)
        if spec:
            module.__file__ = spec.origin
            module.__path__ = list(spec.submodule_search_locations or ())
            path = Path(spec.origin or "")
            is_library = distribution_versions(fqname) and any(map(path.is_relative_to, _INSTALLED))
            if path.suffix == ".py" and not is_library:
                self.scan_code(compile(path.read_bytes(), path, "exec"), module)
        return module

    def determine_parent(self, caller: Any, level: int = -1) -> Any:
        try:
            return super().determine_parent(caller, level)
        except ImportError:  # a script may try a relative import before an absolute one
            return caller
