"""Tells, while a step of a search is running, that answers are falling far behind.

The brake would wait for a limit to break, and under a loose one the queue would by then take minutes to drain.
This is only a suspicion: the step is judged like any other once its answers are in.
"""

import math
from collections.abc import Sequence

from ..model.plan import Segment
from ..model.slices import Pulse
from .backlog import LEAST_SAMPLES
from .steps import Step

KEEPING_UP = 0.8


class Overload:
    def __init__(self, segment: Segment, earlier: Sequence[Step]) -> None:
        self._segment = segment
        unqueued = (step.total.latency.percentile_ms(0.95) for step in earlier if step.state in ("clean", "unfinished"))
        self._slowest_s = max(filter(None, unqueued), default=0.0) / 1000
        self._misled = bool(earlier) and earlier[-1].state == "unfinished"
        self._ended = 0

    def seen(self, pulse: Pulse) -> bool:
        self._ended += sum(tally.arrivals for _, tally in pulse.slices)
        elapsed_s = pulse.at_s - self._segment.start_s
        owed = self._segment.rate_rps * (elapsed_s - self._slowest_s)
        # The backlog rule needs a quarter of the step.
        if self._misled or elapsed_s < self._segment.duration_s / 4 or owed < LEAST_SAMPLES:
            return False
        return self._ended < min(KEEPING_UP * owed, owed - 3 * math.sqrt(owed))
