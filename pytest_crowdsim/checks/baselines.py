"""Judges a session's runs against a saved baseline, and adds them to one."""

from collections import Counter
from dataclasses import dataclass, field

from ..archive.baselines import BaselineFile
from ..judge.saved import judge_against
from ..model.baseline import SavedRun
from ..model.plan import Plan
from ..model.summary import LoadResult


@dataclass
class Baselines:
    """For one test."""

    compared: BaselineFile | None
    saved: BaselineFile | None
    anyway: bool
    _calls: Counter[str] = field(default_factory=Counter)

    def apply(self, plan: Plan, result: LoadResult, test: str) -> None:
        if plan.kind in ("compare", "chaos"):
            return  # each brings its own yardstick
        key = f"{test} at {plan.target.name}" if plan.target.name else test
        self._calls[key] += 1
        key += f", run {self._calls[key]}" if self._calls[key] > 1 else ""
        if result.verdict != "pass":
            return
        unsuspected = not self.compared or judge_against(
            result, self.compared.name, self.compared.read().get(key, []), plan.tolerance, self.anyway
        )
        if self.saved and unsuspected:  # a regression must not become the standard
            self.saved.add(key, SavedRun.of(result))
            result.reason += f" Saved to baseline {self.saved.name}."
        elif self.saved:
            result.reason += " It was not saved; to accept it, save without comparing."
