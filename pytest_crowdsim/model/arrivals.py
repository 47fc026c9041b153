"""When a step's arrivals are due. Validation counts the same ones that the engine sends."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, count, takewhile
from random import Random

from .mix import Mix
from .plan import Plan, Segment

MOST_COUNTED = 100_000  # among more, chance moves the count by too little to matter


def evenly(segment: Segment) -> int:
    """How many evenly spaced arrivals there are, the first at once."""
    return max(1, math.ceil(segment.rate_rps * segment.duration_s - 1e-6))


def stream(segment: Segment, seed: int) -> str:
    """Names a segment's random numbers. Each turn of a step has its own."""
    return f"{seed} {segment.index}" + (f" {segment.sent_before}" if segment.sent_before else "")


def poisson_times(segment: Segment, seed: int) -> Iterator[float]:
    chance = Random(f"gaps {stream(segment, seed)}")
    times = accumulate(chance.expovariate(segment.rate_rps) for _ in count())
    return takewhile(float(segment.duration_s).__gt__, times)


def planned(segment: Segment, poisson: bool, seed: int) -> int:
    exactly = poisson and evenly(segment) <= MOST_COUNTED
    return sum(1 for _ in poisson_times(segment, seed)) if exactly else evenly(segment)


def class_turns(plan: Plan, segment: Segment) -> Counter[int]:
    """The most arrivals that each class can have in a segment."""
    if segment.only_class is not None:
        return Counter({segment.only_class: evenly(segment)})
    most = planned(segment, plan.poisson, plan.seed)
    if plan.poisson and evenly(segment) > MOST_COUNTED:
        most += 10 * math.isqrt(most)
    mix = Mix([each.share for each in plan.classes])
    return mix.counts(most, segment.sent_before)
