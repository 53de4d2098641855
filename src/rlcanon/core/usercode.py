"""Importing what a user names as `path/to/file.py:name` or `package.module:name`."""

import functools
import hashlib
import importlib
import importlib.util
import inspect
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from rlcanon.core.errors import UsageError, unknown

BUILT = "<built in Python>"  # in place of a file
PLACES: dict[str, Path] = {}  # each file that has been imported, by the name that it was given
MOVED: dict[str, Path] = {}  # on a cluster's worker, where their copies lie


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
        PLACES[place] = MOVED.get(place) or Path(place).expanduser().resolve()
        return _import_file(PLACES[place])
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
    """How the command line would name a class or a function; anything else has no such name."""
    file = getattr(sys.modules.get(getattr(code, "__module__", "")), "__file__", None)
    if file and getattr(code, "__qualname__", "").isidentifier():
        return f"{code.__module__ if '.' in code.__module__ else file}:{code.__qualname__}"
    inner = code.func if isinstance(code, functools.partial) else code
    if not (inspect.isclass(inner) or inspect.isfunction(inner)):
        inner = type(getattr(inner, "unwrapped", inner))
    return f"{BUILT}:{inner.__name__.strip('<>')}"


def spelling(code: Any) -> str:
    """One for all the ways to write a file's path."""
    reference = code if isinstance(code, str) else reference_to(code)
    file, colon, name = reference.partition(".py:")
    return f"{Path(file + '.py').expanduser().resolve()}:{name}" if colon else reference


def may_be_the_same(first: str, second: str) -> bool:
    """Code may have moved to another file, but keeps its name and its argument."""
    if not (is_reference(first) and is_reference(second)):
        return first == second
    names = [
        re.sub(r".*?\.py:|[\w.]+:(?=[A-Za-z_])", "", each, count=1) for each in (first, second)
    ]
    return names[0] == names[1] or first.startswith(BUILT) or second.startswith(BUILT)


def check_call(what: str, cure: str, code: Any, /, *arguments: Any, **named: Any) -> None:
    """Tells arguments that do not fit apart from a TypeError inside the user's code."""
    try:
        inspect.signature(code).bind(*arguments, **named)
    except TypeError as error:
        raise UsageError(f"{what} cannot be built: {error}. {cure}") from None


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
        import cloudpickle

        cloudpickle.register_pickle_by_value(module)
    return sys.modules[name]
