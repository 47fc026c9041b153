"""Finds the Python objects that a plan names."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from typing import Any

from ..model.errors import UsageError
from ..model.held import Held, takes
from ..model.secrets import Secrets


def found(held: Held, secrets: Secrets) -> Any:
    if held.value is not None:
        return held.value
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
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise UsageError(f"{held.name} is a generator, so calling it does no work; consume it inside a function.")
    return function
