"""Targets that are Python callables: their classes, and what cannot go with them."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..model import words
from .problems import Loc, Problem
from .schema import ProfileBlock, TargetBlock
from .traffic_schema import ClassBlock

LONE_CLASS = "call"
_OF_A_CLASS = {"name", "label", "weight", "rate_rps", "max_p95_ms", "max_failed_rate"}
_OF_A_TARGET = {"call", "hosts", "skip_classes"}


def calls_by_class(target: TargetBlock, profile: ProfileBlock) -> dict[str, Any]:
    if isinstance(target.call, Mapping):
        return dict(target.call)
    return {(profile.classes[0].name if profile.classes else None) or LONE_CLASS: target.call}


def with_call_classes(profile: ProfileBlock, targets: Mapping[Loc, TargetBlock]) -> tuple[ProfileBlock, list[Problem]]:
    """Each callable is a class. The profile need list them only to give weights or limits."""
    called = {loc: each for loc, each in targets.items() if each.call is not None}
    if not called:
        return profile, []
    classes = profile.classes or [
        ClassBlock(name=name) for name in calls_by_class(next(iter(called.values())), profile)
    ]
    problems = list(_problems(profile, called, [each.name or "" for each in classes]))
    if len(called) < len(targets):
        problems.append(Problem(("targets",), "mixes callables with HTTP targets; give each sort its own profile"))
    return profile.model_copy(update={"classes": [each.model_copy(update={"path": "/"}) for each in classes]}), problems


def object_fault(given: Any) -> str | None:
    named = isinstance(given, str) and all(part.isidentifier() for part in given.replace(":", ".", 1).split("."))
    return None if callable(given) or (named and ":" in given) else 'must be named as "package.module:name"'


def _problems(profile: ProfileBlock, called: Mapping[Loc, TargetBlock], names: list[str]) -> Iterator[Problem]:
    http_only = "is for HTTP, and the target is a callable; remove it"
    for key in ("pools", "headers", "cache_headers", "data", "auth", "journey"):
        yield from [Problem((key,), http_only)] if getattr(profile, key) else ()
    for index, each in enumerate(profile.classes):
        yield from (
            Problem(("classes", index, key.rstrip("_")), http_only) for key in each.model_fields_set - _OF_A_CLASS
        )
    for loc, target in called.items():
        yield from (Problem((*loc, key), http_only) for key in target.model_fields_set - _OF_A_TARGET)
        calls = calls_by_class(target, profile)
        yield from (Problem((*loc, "call"), fault) for fault in map(object_fault, calls.values()) if fault)
        if calls.keys() != set(names):
            yield Problem((*loc, "call"), f"must map each class to its callable: {words.listed(names)}")
