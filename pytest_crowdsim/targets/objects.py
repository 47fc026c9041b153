"""Finds the Python objects that a plan names."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from ..model.errors import UsageError
from ..model.held import Held, takes
from ..model.secrets import Secrets


def found(held: Held, secrets: Secrets) -> Any:
    if held.value is not None:
        return held.value
    top = held.name.partition(":")[0].partition(".")[0]
    ours, loaded = PathFinder.find_spec(top, [held.folder]), getattr(sys.modules.get(top), "__file__", None)
    if ours and ours.origin and loaded and Path(loaded).resolve() != Path(ours.origin).resolve():
        raise UsageError(f"{held.name} means {ours.origin}, but {loaded} is already imported as {top}; rename one.")
    sys.path.insert(0, held.folder)
    try:
        return pkgutil.resolve_name(held.name)
    except Exception as error:
        why = secrets.scrub(f"{type(error).__name__}: {error}")
        raise UsageError(f"{held.name} cannot be imported ({why}); check the name, as package.module:name.") from None
    finally:
        sys.path.remove(held.folder)


def function_of(held: Held, secrets: Secrets) -> Callable[[], Any]:
    function: Callable[[], Any] = found(held, secrets)
    if not (callable(function) and takes(function, 0)):
        fix = "wrap it in a function that needs none; an ASGI or WSGI app goes under app"
        raise UsageError(f"{held.name} cannot be called with no arguments; {fix}.")
    if inspect.isgeneratorfunction(inner := inspect.unwrap(function)) or inspect.isasyncgenfunction(inner):
        raise UsageError(f"{held.name} is a generator, so calling it does no work; consume it inside a function.")
    return function
