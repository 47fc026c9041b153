"""Tells the forms of `compare` apart: two finished runs, two URLs, or a profile with two targets."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..archive.store import Archive
from ..judge.archived import compare_runs
from ..model.errors import UsageError
from ..model.summary import Result
from ..profile.profile import origin_of
from .call import SIDES, Call, current_host
from .changes import Changes, ChangesWithoutVerdict
from .objects import is_object
from .run import Run

_FORMS = "two runs, two URLs or callables and a rate, or a profile with baseline, candidate and rate"


def are_runs(subjects: Sequence[Any]) -> bool:
    return len(subjects) == 2 and all(isinstance(each, Run | str | os.PathLike) and not _url(each) for each in subjects)


def between_runs(subjects: Sequence[Any], options: Mapping[str, Any]) -> Changes:
    if options:
        raise UsageError(f"Finished runs are compared without load, so {next(iter(options))} does not apply; "
                         "a live target's URL starts with http:// or https://.")  # fmt: skip
    return ChangesWithoutVerdict(compare_runs(*map(_result, subjects)))


def live_call(subjects: Sequence[Any], enforce: bool, options: Mapping[str, Any]) -> Call:
    options = {**options, "kind": "compare"} | {side: _url(options.get(side)) or options.get(side) for side in SIDES}
    pair = subjects or [options[side] for side in SIDES]
    if len(pair) == 2 and all(map(is_object, pair)):
        return Call.of(pair[1], True, enforce, options | dict(zip(SIDES, pair, strict=True)))
    if any(is_object(options[side]) for side in SIDES):
        raise UsageError(f"compare takes {_FORMS}.")
    if len(subjects) == 1:
        return Call.of(subjects[0], True, enforce, options)
    named = [options[side] for side in SIDES]
    urls = [_url(each) for each in subjects or named]
    if len(urls) != 2 or not all(urls) or (subjects and any(named)):
        raise UsageError(f"compare takes {_FORMS}.")
    baseline, candidate = (
        Call.of(url or "", True, enforce, options | dict.fromkeys(SIDES, origin_of(url or ""))) for url in urls
    )
    return candidate.against(baseline)


def _url(subject: Any) -> str | None:
    text = "" if isinstance(subject, Run | Mapping) or is_object(subject) else str(getattr(subject, "url", subject))
    return text if "://" in text else None


def _result(subject: Run | str | os.PathLike[str]) -> Result:
    if isinstance(subject, Run):
        return subject.result
    path = Path(subject)
    archive = Archive(path.parent) if path.is_dir() else current_host().archive
    return archive.read(archive.resolve(path.name, with_probes=False))
