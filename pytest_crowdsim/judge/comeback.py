"""When a target came back after its faults were lifted.

That is the time up to which bad arrivals have most outrun the share that is allowed. A stray failure later on cannot
move it, as it would move "the last bad one".
"""

from collections import Counter

from ..model.faults import FAULTS
from ..model.plan import Plan
from ..model.slices import INJECTED, PARTS, Pulse
from .chance import SLOW_SHARE


class Comeback:
    def __init__(self, plan: Plan) -> None:
        self._steps = plan.steps
        asked = {(each.key, each.class_name): each.limit for each in plan.recovery_expectations}
        overall_ms = asked.get(("max_p95_ms", None))
        self._limits_ms = [
            asked.get(("max_p95_ms", each.name)) or overall_ms or plan.slo.p95_limit(each) for each in plan.classes
        ]
        self._allowed = min(0.5, SLOW_SHARE + asked.get(("max_failed_rate", None), plan.slo.max_failed_rate))
        self._sent: Counter[tuple[float, float]] = Counter()  # by the stretch in which they were due
        self._bad: Counter[tuple[float, float]] = Counter()

    def add(self, pulse: Pulse) -> None:
        for place, tally in pulse.slices:
            if place.segment >= FAULTS and place.class_index >= 0 and place.part not in (PARTS, INJECTED):
                step = self._steps[place.segment]
                start_s, end_s = (
                    step.start_s + step.duration_s * part / PARTS for part in (place.part, place.part + 1)
                )
                when = max(start_s, place.second), min(end_s, place.second + 1)
                self._sent[when] += tally.sent
                self._bad[when] += min(
                    tally.sent, tally.failed + tally.net_latency.count_above(self._limits_ms[place.class_index])
                )

    def seconds_after(self, lifted_s: float) -> float:
        excess = most = 0.0
        back_s = lifted_s
        for (start_s, end_s), sent in sorted(self._sent.items()):
            if end_s > lifted_s and sent:
                bad = self._bad[start_s, end_s]
                excess += bad - self._allowed * sent
                if excess > most:
                    most, back_s = excess, start_s + (end_s - start_s) * bad / sent
        return max(0.0, back_s - lifted_s)
