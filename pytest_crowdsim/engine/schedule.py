"""When each arrival is due, its class and its random draw.

Every worker walks the same sequence and keeps each n-th arrival, so the shares sum to the plan exactly
and one seed gives one sequence, whatever the number of workers.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import NamedTuple

from ..model.arrivals import evenly, poisson_times, stream
from ..model.mix import Mix
from ..model.plan import Plan, Segment
from ..model.slices import PARTS

BATCH = 128  # arrivals prepared at once; preparing more would hold up the loop


class Share(NamedTuple):
    worker: int = 0
    workers: int = 1

    def of(self, total: int) -> int:
        return len(range(self.worker, total, self.workers))


class Batch(NamedTuple):
    """Arrivals that are due in one second of the run and one part of the segment."""

    part: int
    second: int
    due_s: Sequence[float]  # from the start of the segment
    classes: Sequence[int]
    draws: Sequence[int]


def batches(plan: Plan, segment: Segment, share: Share) -> Iterator[Batch]:
    if segment.only_class is not None:
        draw = Random(f"draws {plan.seed} {segment.index}").getrandbits(64)
        yield from _split(segment, [0.0] * share.of(1), [segment.only_class], [draw])
        return
    mix = Mix([each.share for each in plan.classes])
    chance = Random(f"draws {stream(segment, plan.seed)}")
    times = _due_times(plan, segment, share)
    passed = 0
    for block in mix.blocks(BATCH * share.workers, segment.sent_before):
        mine = slice((share.worker - passed) % share.workers, None, share.workers)
        passed += len(block)
        classes, draws = block[mine], memoryview(chance.randbytes(8 * len(block))).cast("Q")[mine].tolist()
        due_s = list(islice(times, len(classes)))
        yield from _split(segment, due_s, classes, draws)
        if len(due_s) < len(classes):
            return


def _due_times(plan: Plan, segment: Segment, share: Share) -> Iterator[float]:
    if plan.poisson:
        return islice(poisson_times(segment, plan.seed), share.worker, None, share.workers)
    return map(float(segment.rate_rps).__rtruediv__, range(share.worker, evenly(segment), share.workers))


def _split(segment: Segment, due_s: list[float], classes: list[int], draws: list[int]) -> Iterator[Batch]:
    part_s = segment.duration_s / PARTS
    start = 0
    while start < len(due_s):
        part = min(PARTS - 1, int(due_s[start] / part_s))
        second = math.floor(segment.start_s + due_s[start])
        end = bisect_left(due_s, min((part + 1) * part_s, second + 1 - segment.start_s), start + 1)
        yield Batch(part, second, due_s[start:end], classes[start:end], draws[start:end])
        start = end
