"""Waits for a target to drain after an overload, so that what follows does not measure the leftovers.

It asks for one page of a class at a time, and waits for the answer. That request queues behind whatever is left.
"""

from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

from ..judge import fault
from ..judge.failure import describe
from ..model import words
from ..model.plan import Segment
from .supervisor import Supervisor

PATIENCE_S, LONGEST_S = 30.0, 300.0
AIMING_S = 5.0
PAUSE_S = 0.25
MOST_CLASSES = 10
MOST_RPS = 50.0


class Calm(NamedTuple):
    """How fast a class answers once it has drained."""

    aim_ms: float  # worth a short wait
    limit_ms: float


class Recovery:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._indexes = count(-2, -1)  # each draws another path, which no cache has just seen

    async def wait(self, classes: Mapping[int, Calm], backlog_s: float = 0.0) -> str | None:
        """A clause on how the target still answers, if it has not recovered in time."""
        supervisor, plan = self._supervisor, self._supervisor.plan
        rate = min(MOST_RPS, plan.peak_rps)
        waited_s, patience_s = 0.0, min(PATIENCE_S + backlog_s, LONGEST_S)
        if plan.journey:  # its other requests make sense only inside a session
            classes = {index: calm for index, calm in classes.items() if index == 0}
        for index in sorted(classes, key=lambda index: -plan.classes[index].share)[:MOST_CLASSES]:
            while not supervisor.halted:
                asking = Segment(next(self._indexes), rate, supervisor.next_start_s, 1 / rate, "warmup", 0, index)
                await supervisor.send([asking], stage="waiting for the target to drain")
                tally = supervisor.ledger.unjudged
                took_ms = tally.net_latency.max_us / 1000
                waited_s += tally.latency.max_us / 1e6
                calm = tally.ok and took_ms <= classes[index][waited_s >= AIMING_S]
                if supervisor.began_s is None or not calm:  # once the clock runs, it spaces the rounds
                    await supervisor.pause(1 / rate if calm else max(PAUSE_S, 1 / rate))
                if calm:
                    break
                waited_s += max(PAUSE_S, 1 / rate)
                if death := supervisor.death():
                    return death
                if waited_s >= patience_s and tally.dropped:
                    supervisor.spoilt = fault.generator_drops(tally)
                elif waited_s >= patience_s and not supervisor.halted:
                    slow = f"took {words.ms(took_ms)}, over the limit of {words.ms(classes[index].limit_ms)}"
                    how = describe(next(iter(tally.failures))) if tally.failed else slow
                    return f"after {words.duration(round(patience_s))} without load, single requests still {how}"
        return None

    async def after_earlier_run(self) -> str | None:
        plan = self._supervisor.plan
        limits = {index: plan.slo.p95_limit(plan.classes[index]) for index in plan.waits_for}
        still = await self.wait({index: Calm(limit, limit) for index, limit in limits.items()})
        return still and words.sentence(f"the target did not recover from the run before: {still}")
