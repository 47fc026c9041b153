"""A function, a mapping of functions or an app as the first argument -> the profile that it stands for."""

from collections.abc import Mapping
from typing import Any

from ..model.errors import UsageError
from ..model.held import Held, takes
from ..profile.profile import Profile


def is_object(subject: Any) -> bool:
    if isinstance(subject, Mapping):
        return any(callable(each[0] if isinstance(each, tuple | list) and each else each) for each in subject.values())
    return callable(subject) and not isinstance(getattr(subject, "url", None), str)


def profile_of(subjects: Mapping[str | None, Any], request: dict[str, Any]) -> Profile:
    """One subject under None, or the two sides of a comparison by name."""
    last = list(subjects.values())[-1]
    for name, each in last.items() if isinstance(last, Mapping) else ():
        if not (callable(each) or (isinstance(each, tuple) and len(each) == 2 and callable(each[0]))):
            raise UsageError(f"The class {name} must be a function, or a tuple of a function and its weight.")
    targets = {name: _target(subject) for name, subject in subjects.items()}
    if any("app" in target for target in targets.values()):
        profile = Profile.from_url("http://127.0.0.1/" + str(request.pop("path", "")).lstrip("/"), **request)
        classes = profile.data["classes"]
    elif request:
        raise UsageError(f"{next(iter(request))} goes with a URL or an app; a function takes no arguments.")
    else:
        weights = last.items() if isinstance(last, Mapping) else ()
        classes = [{"name": name, "weight": each[-1] if isinstance(each, tuple) else 1} for name, each in weights]
    where = {"target": targets[None]} if None in targets else {"targets": {"list": targets}}
    name = "calls" if isinstance(last, Mapping) else Held.of(last).name
    return Profile.from_arguments(name, where | ({"classes": classes} if classes else {}))


def _target(subject: Any) -> dict[str, Any]:
    if isinstance(subject, Mapping):
        return {"call": {name: each[0] if isinstance(each, tuple) else each for name, each in subject.items()}}
    is_app = not takes(subject, 0) and (takes(subject, 2) or takes(subject, 3))
    return {"app" if is_app else "call": subject}
