"""Client-side faults: some of our own requests are delayed, aborted or lost, as the seed has it."""

from time import perf_counter

from ..model.faults import Fault
from ..model.journey import Chance
from ..model.plan import Plan
from ..model.slices import INJECTED
from .actions import Actions
from .filling import Numbers
from .flows import CUT, Steps
from .recorder import Calendar
from .replies import Reply
from .scripts import record


class Disturber:
    def __init__(self, plan: Plan, actions: Actions, calendar: Calendar) -> None:
        self._faults = [(number, each) for number, each in enumerate(plan.faults) if each.layer == "client"]
        self._timeout_s, self._actions, self._calendar = plan.timeout_s, actions, calendar

    def drawn(self, at_s: float, draw: int) -> list[tuple[int, Fault]]:
        chance = Chance(draw)
        return [
            (n, each)
            for n, each in self._faults
            if chance.bits() < each.probability * 2**48 and each.start_s <= at_s < each.end_s
        ]

    def arrival(
        self, faults: list[tuple[int, Fault]], segment: int, index: int, due: float, draw: int, numbers: Numbers
    ) -> Steps[None]:
        types = {each.type for _, each in faults}
        error = "injected_abort" if "abort" in types else "injected_drop" if "drop" in types else None
        wait_s = self._timeout_s if error == "injected_drop" else sum(each.amount for _, each in faults) / 1000
        planned = due + min(wait_s, self._timeout_s)
        start = (yield planned) if wait_s else due
        now = perf_counter()
        cell = self._calendar.apart(segment, now, INJECTED)[index]
        cell.tally.events.update(["disturbed", *(f"fault {number}" for number, _ in faults)])
        if start is None or start > now:  # the run has been stopped
            error = CUT
        elif wait_s >= self._timeout_s:
            error = "injected_drop"
        if error:
            cell.tally.events["unsent"] += 1
            return record(cell, due, Reply(None, None, now, max(0.0, now - planned), error), error)
        reply, fault = yield from self._actions.attempt(index, start, cell, draw, numbers)
        reply.own_s += start - planned
        return record(cell, due, reply, fault)
