"""A comparison's figures by name, for a test to assert on."""

from typing import NoReturn

from ..model.comparison import Change, Comparison
from ..report import text


class Changes:
    """Each attribute is a `Change`, with `baseline`, `candidate`, `change`, `low` and `high`."""

    p50: Change
    p95: Change
    p99: Change
    failed_rate: Change
    over_guillotine_rate: Change
    knee_rps: Change

    def __init__(self, comparison: Comparison, class_name: str | None = None) -> None:
        self._comparison = comparison
        self.notes = comparison.notes
        rows = [each for each in comparison.changes if each.class_name == class_name]
        vars(self).update({each.metric: each for each in rows if not each.layer})
        self.cache = {each.layer: each for each in rows if each.layer}
        names = [each.class_name for each in comparison.changes if each.class_name and class_name is None]
        self.classes = {name: Changes(comparison, name) for name in dict.fromkeys(names)}

    def __repr__(self) -> str:
        return f"<Changes from {self._comparison.baseline} to {self._comparison.candidate}>"

    def __str__(self) -> str:
        return text.comparison_text(self._comparison)


class ChangesWithoutVerdict(Changes):
    def __bool__(self) -> NoReturn:
        raise TypeError("Two single runs carry no verdict; assert on a figure, as in changes.p95.change < 0.1.")
