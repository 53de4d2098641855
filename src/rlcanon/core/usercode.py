"""Importing what a user names as `path/to/file.py:name` or `package.module:name`."""

import hashlib
import importlib
import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from rlcanon.core.errors import UsageError, unknown


def is_reference(name: str) -> bool:
    return ":" in name or name.endswith(".py")


def load(reference: str) -> Any:
    if reference.endswith(".py"):
        raise UsageError(f"Say what to take from that file, as in {reference}:Name")
    place, _, name = reference.rpartition(":")
    module = import_place(place)
    if not hasattr(module, name):
        raise unknown(f"name in {place}:", name, (n for n in vars(module) if n[0] != "_"))
    return getattr(module, name)


def import_place(place: str) -> ModuleType:
    if place.endswith(".py"):
        return _import_file(Path(place).expanduser().resolve())
    if not all(part.isidentifier() for part in place.split(".")):
        raise UsageError(f"{place!r} is neither a module's name nor a .py file.")
    # Last, so that a module beside the user is found and yet shadows nothing installed.
    _search_in(Path.cwd())
    try:
        return importlib.import_module(place)
    except ModuleNotFoundError as error:
        if not f"{place}.".startswith(f"{error.name}."):
            raise
        raise UsageError(f"No module named {place!r} is installed or in this folder.") from None


def reference_to(code: Any) -> str:
    """How the command line would name a class, a function or an instance's class."""
    named = code if inspect.isclass(code) or inspect.isfunction(code) else type(code)
    file = getattr(sys.modules.get(named.__module__), "__file__", None)
    in_package = "." in named.__module__
    return f"{file if file and not in_package else named.__module__}:{named.__name__}"


def _search_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    source = path.read_bytes()
    # Two files may share a name, and a file may be edited between two runs in a notebook.
    name = f"{path.stem.replace('.', '_')}_{hashlib.sha1(bytes(path) + source).hexdigest()[:8]}"
    if name not in sys.modules:
        _search_in(path.parent)
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        # A worker process cannot import this module by its made-up name.
        cloudpickle.register_pickle_by_value(module)
    return sys.modules[name]
