"""Failures that a lower rate would not cure. Searching on, or recalibrating, would only repeat them."""

from collections.abc import Sequence

from ..model import words
from ..model.plan import Plan
from ..model.slices import Tally
from ..model.summary import LoadResult
from .chance import exceeds
from .failure import ERRORS, describe
from .steps import Step

LEAST_FAILURES = 3
_SHEDDING = ("403", "429", "503", "timeout")  # how a target turns away what it cannot take
_OVERLOAD_ERRORS = ("timeout", "connect", "closed", "reset", "truncated", "refused")


def load_can_cause(cause: int | str) -> bool:
    if str(cause).isdigit():
        return int(cause) >= 500 or int(cause) in (408, 429)
    return cause in _OVERLOAD_ERRORS or (cause not in ERRORS and ":" not in str(cause))  # any exception may be a pool's


def regardless_of_rate(plan: Plan, steps: Sequence[Step]) -> str | None:
    """A clause that names them, if the search has met any."""
    return _wrong_requests(plan, steps) or _at_every_rate(plan, steps) or _unmoved(steps)


def is_capacity(result: LoadResult) -> bool:
    """Whether a failed run might pass at a lower rate."""
    mode = result.failure_mode
    if mode and mode.share > result.slo.max_failed_rate and (mode.cause == "429" or not load_can_cause(mode.cause)):
        return False
    never_served = any(each.failed and not each.ok for each in result.per_class.values())
    always_slow = bool(result.curve) and result.curve[0][1] > result.slo.max_p95_ms
    return not (never_served or always_slow)


def _wrong_requests(plan: Plan, steps: Sequence[Step]) -> str | None:
    clean = [step for step in steps if step.state == "clean"]
    for index, each in enumerate(plan.classes):
        tally, ever = steps[-1].classes[index], Tally.sum(step.classes[index] for step in steps)
        for cause, times in tally.failures.most_common():
            if load_can_cause(cause) or ever.failures[cause] < LEAST_FAILURES:
                continue
            # A firewall limits the rate with a 403, and so may any answer that begins only at some rate.
            from_the_start = cause != 403 and (not clean or any(step.classes[index].failures[cause] for step in clean))
            too_many = steps[-1].state == "crossed" and exceeds(times, tally.sent, plan.slo.failed_limit(each))
            if not ever.ok or (too_many and from_the_start):
                whose = f"{each.name}'s requests" if len(plan.classes) > 1 else "requests"
                return f"{words.share(times / tally.sent)} of {whose} {describe(cause)}"
    return None


def _at_every_rate(plan: Plan, steps: Sequence[Step]) -> str | None:
    """Failures just over the limit let some short steps through by luck, so the steps are pooled."""
    highest = max(step.rate_rps for step in steps)
    low, high = (Tally.sum(s.total for s in steps if (s.rate_rps > highest / 2) == upper) for upper in (False, True))
    total = Tally.sum((low, high))
    over = exceeds(total.failed, total.sent, plan.slo.max_failed_rate)
    # Where under half fail for lack of capacity, half the rate is within it.
    if (
        not over
        or low.failed < LEAST_FAILURES
        or not 0 < (high.failed_rate or 0) < min(0.5, 2 * (low.failed_rate or 0))
    ):
        return None
    how = describe(total.failures.most_common(1)[0][0])
    return f"{words.share(total.failed_rate)} of requests failed, at low rates and high; most {how}"


def _unmoved(steps: Sequence[Step]) -> str | None:
    """On the way down, a quarter of the rate has helped no more than the whole."""
    last = steps[-1]
    higher = [step for step in steps if step.state == "crossed" and step.rate_rps >= 3.9 * last.rate_rps]
    if not higher or last.state != "crossed" or last.growth or any(step.state == "clean" for step in steps):
        return None
    now, before = last.total, higher[-1].total
    if "failed" in (last.why or ""):
        shedding = str(now.failures.most_common(1)[0][0]) in _SHEDDING and any(step.total.ok for step in steps)
        same = not shedding and (now.failed_rate or 0) >= 0.5 * (before.failed_rate or 0)
    else:
        same = (now.latency.percentile_ms(0.95) or 0) >= 0.8 * (before.latency.percentile_ms(0.95) or 0)
    return f"at {words.rps(last.rate_rps)} {last.why}, much as at {words.rps(higher[-1].rate_rps)}" if same else None
