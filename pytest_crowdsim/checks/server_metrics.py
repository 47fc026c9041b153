"""Puts what the server was doing beside a run. Nothing here can change a verdict."""

from collections.abc import Iterable
from pathlib import Path

from ..importers.series import chosen_series
from ..model.series import Series
from ..model.summary import LoadResult, Result
from ..profile.files import Unreadable
from .alignment import line_up


def add_series(result: LoadResult, found: Iterable[Series]) -> list[str]:
    """Returns why any of them is not shown."""
    lined = [line_up(result, series) for series in found]
    result.server_metrics += [each for each in lined if not isinstance(each, str)]
    return [each for each in lined if isinstance(each, str)]


def add_file(result: Result, path: str, label: str | None) -> list[str]:
    if not (isinstance(result, LoadResult) and result.has_figures and result.timeline):
        return [f"{Path(path).name} is not shown, since this run has no timeline of latencies to line it up with."]
    try:
        return add_series(result, chosen_series(Path(path), label))
    except Unreadable as why:
        return [f"{Path(path).name}{f':{why.line}' if why.line else ''} is not shown: {why}."]
