"""Picks the next rate of a knee search from the steps so far.

Short steps double the rate until one crosses, and then narrow the bracket. An overloaded step also shows how much the
target delivered, which is usually close to the answer, so narrowing starts there. The highest clean rate is then held.
If that hold crosses, short steps have flattered this target, and every later step is a hold.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..model.plan import Plan, Search
from .backlog import LEAST_SAMPLES
from .expect import judge_expectations
from .knee import crossed_for_good
from .steps import Step

SHORTEST_STEP_S, SHORTEST_HOLD_S = 2.0, 10.0
LOWEST_RPS = 1.0
MOST_STEPS = 60
MOST_TRIES = 3  # of a rate that cannot be judged
FAILURES_TO_COUNT = 50
OVERLOADED = 0.95  # a step that delivered less than this share of its rate


class Trial(NamedTuple):
    rate_rps: float
    duration_s: float
    role: Literal["swept", "sustained"]


class Bracket(NamedTuple):
    clean: Step | None
    crossed: Step | None
    spoilt: Step | None  # at the lowest rate that could not be judged, if that is in the bracket
    holds_only: bool

    @property
    def top_rps(self) -> float:
        return min((step.rate_rps for step in (self.crossed, self.spoilt) if step), default=math.inf)


def bracket(steps: Sequence[Step]) -> Bracket:
    lasting = crossed_for_good(steps)
    crossed = min(reversed(lasting), key=lambda step: step.rate_rps, default=None)
    top_rps = crossed.rate_rps if crossed else math.inf
    latest = {step.rate_rps: step for step in steps if step.rate_rps < top_rps}
    unjudged = [step for step in latest.values() if step.state in ("discard", "unfinished")]
    spoilt = min(unjudged, key=lambda step: step.rate_rps, default=None)
    holds_only = any(step.record.segment.role == "sustained" for step in (*lasting, *unjudged))
    usable = [
        step
        for step in reversed(steps)
        if (step.held if holds_only else step.state == "clean")
        and step.rate_rps < (spoilt.rate_rps if spoilt else top_rps)
    ]
    return Bracket(max(usable, key=lambda step: step.rate_rps, default=None), crossed, spoilt, holds_only)


def next_trial(plan: Plan, search: Search, steps: Sequence[Step]) -> Trial | None:
    """None when the search is over."""
    if not steps:
        return _short(plan, search, steps, search.start_rps, climbing=True)
    if len(steps) >= MOST_STEPS:
        return None
    guess = _guess(search, steps)
    if _worth_repeating(steps, guess):
        segment = steps[-1].record.segment
        return Trial(segment.rate_rps, segment.duration_s, "swept" if segment.role == "swept" else "sustained")
    found = bracket(steps)
    rate = _next_rate(search, steps, found, guess)
    if rate is not None:
        rate = min(float(f"{rate:.4g}"), search.peak_rps) if rate < search.peak_rps else search.peak_rps
        if found.holds_only:
            return _hold(plan, search, steps, rate)
        return _short(plan, search, steps, rate, climbing=found.top_rps == math.inf)
    if found.clean is None:
        return None
    if found.clean.rate_rps < (plan.min_knee_rps or 0) < found.top_rps:
        return _hold(plan, search, steps, plan.min_knee_rps or 0)  # the verdict depends on this very rate
    if not found.clean.held:
        return _hold(plan, search, steps, found.clean.rate_rps)
    # At the knee latency is at its worst, and `expect` need only hold at min_knee_rps.
    least = plan.min_knee_rps or search.start_rps
    missed = any(each.outcome != "held" for each in judge_expectations(plan, found.clean))
    untried = least < found.clean.rate_rps and not any(step.held and step.rate_rps == least for step in steps)
    return _hold(plan, search, steps, least) if missed and untried else None


def _worth_repeating(steps: Sequence[Step], guess: float | None) -> bool:
    last = steps[-1]
    tries = [
        step for step in steps if (step.rate_rps, step.record.segment.role) == (last.rate_rps, last.record.segment.role)
    ]
    if last.state != "crossed":
        return last.state != "clean" and len(tries) < MOST_TRIES
    # One hiccup can spoil a short step, and would then cap the whole search.
    foreseen = guess is not None and last.rate_rps > guess
    descending = len(steps) > 1 and not any(step.state == "clean" for step in steps)
    once = sum(step.state == "crossed" for step in tries) == 1
    return once and last.record.segment.role == "swept" and not foreseen and not descending


def _guess(search: Search, steps: Sequence[Step]) -> float | None:
    """Just under what the target delivered in its mildest overload."""
    delivered = {step.rate_rps: _supported_rps(step) for step in crossed_for_good(steps)}
    overloads = [rate for rate, served in delivered.items() if 0 < served < OVERLOADED * rate]
    return delivered[min(overloads)] * (1 - 0.4 * search.precision) if overloads else None


def _supported_rps(step: Step) -> float:
    """The total rate at which the class that fell furthest behind would have kept up."""
    served = [1 - tally.failed / tally.sent for tally in (step.total, *step.classes) if tally.sent >= LEAST_SAMPLES]
    return step.rate_rps * min(served, default=1.0) / (1 + step.steepest_growth)


def _next_rate(search: Search, steps: Sequence[Step], found: Bracket, guess: float | None) -> float | None:
    """None when the bracket is as narrow as it will get."""
    top, finest = found.top_rps, 1 + search.precision
    if found.clean is None:
        lowest = min(LOWEST_RPS, search.start_rps)
        if found.holds_only:
            first = max(step.rate_rps for step in steps if step.record.segment.role == "sustained")
            lower = top / min(2, max(finest, first / top))
        else:
            lower = top / 2
        return max(lowest, min(lower, guess if guess and guess < top else top)) if top > lowest else None
    low = found.clean.rate_rps
    if top == math.inf:
        return low * (4 if low < 10 else 2) if low < search.peak_rps else None
    if top <= low * finest * 1.001:
        return None
    middle = math.sqrt(low * top)
    if guess is None or found.holds_only:
        return middle
    # Near the guess the strides are short, and they double each time that it proves further out.
    if guess < low * math.sqrt(finest):
        return min(middle, low * max(finest, low / guess))
    if guess > top / math.sqrt(finest):
        return max(middle, top / max(finest, guess / top))
    return guess


def _short(plan: Plan, search: Search, steps: Sequence[Step], rate: float, climbing: bool = False) -> Trial:
    """A slight overload takes more arrivals to show than a doubling does."""
    sampled_s = 20 / rate if climbing else min(60 / rate, max(10, 24 / rate))
    building_s = 2 * plan.journey.mean_pauses_s if plan.journey else 0.0  # until sessions end as fast as they begin
    least_s = max(SHORTEST_STEP_S + building_s, sampled_s, 5 * _usual_s(steps))
    return Trial(rate, search.step_s or round(least_s, 1), "swept")


def _hold(plan: Plan, search: Search, steps: Sequence[Step], rate: float) -> Trial:
    shares = {each.name: each.share for each in plan.classes}
    needed = [(one.samples_needed + 2) / shares.get(one.class_name or "", 1.0) for one in plan.expectations]
    if any(step.state == "clean" and step.total.failed for step in steps):  # or luck would decide the failed rate
        needed.append(min(FAILURES_TO_COUNT / max(plan.slo.max_failed_rate, 1e-6), 6 * SHORTEST_HOLD_S * rate))
    least_s = max(SHORTEST_HOLD_S, 2 * _short(plan, search, steps, rate).duration_s, max(needed, default=0) / rate)
    return Trial(rate, search.hold_s or math.ceil(least_s), "sustained")


def _usual_s(steps: Sequence[Step]) -> float:
    """What an answer takes with no queue. A step must be several of those long for a queue to show."""
    medians = (step.total.latency.percentile_ms(0.5) for step in steps if step.state == "clean")
    return min(filter(None, medians), default=0.0) / 1000
