"""Judges `expect` on one step. Like the step itself, a key can hold, be missed, or hang on our own delay."""

from collections.abc import Callable
from typing import Literal

from ..model import words
from ..model.plan import Expectation, Plan
from ..model.slices import Tally
from ..model.summary import ExpectResult
from .chance import exceeds
from .steps import Step
from .users import planned_users

_PERCENTILES = {"max_p50_ms": 0.5, "max_p95_ms": 0.95, "max_p99_ms": 0.99}


def judge_expectations(plan: Plan, step: Step) -> list[ExpectResult]:
    names = [each.name for each in plan.classes]
    return [
        _judge(plan, step, step.total if one.class_name is None else step.classes[names.index(one.class_name)], one)
        for one in plan.expectations
    ]


def _judge(plan: Plan, step: Step, tally: Tally, wanted: Expectation) -> ExpectResult:
    key, limit = wanted.key, wanted.limit
    show: Callable[[float], str] = words.share
    value: float | None
    if key in _PERCENTILES:
        show, value = words.ms, tally.latency.percentile_ms(_PERCENTILES[key])
        missed, doubtful = _too_slow(tally, limit, 1 - _PERCENTILES[key])
    elif key == "max_over_guillotine_rate":
        value = tally.latency.count_above(plan.slo.guillotine_ms) / tally.sent if tally.sent else None
        missed, doubtful = _too_slow(tally, plan.slo.guillotine_ms, limit)
    elif key == "max_failed_rate":
        value = tally.failed_rate
        missed = doubtful = exceeds(tally.failed, tally.sent, limit)
    elif key == "min_rps":
        counted = tally if wanted.class_name else step.counted
        show, value = _per_second if plan.journey else words.rps, step.delivered_rps(counted.ok)
        missed, doubtful = step.delivered_rps(counted.ok + counted.dropped) < limit - 1e-9, value < limit - 1e-9
    elif key == "min_concurrent_users":
        show, value = words.number, planned_users(plan, step)
        missed, doubtful = planned_users(plan, step, with_dropped=True) < limit - 1e-6, value < limit - 1e-6
    else:
        value = tally.hit_share([layer.label for layer in plan.layers].index(wanted.layer or ""))
        missed = doubtful = value is None or (value < limit - 1e-9 if key == "min_cache_hit" else value > limit + 1e-9)

    if (
        step.crowding
        and wanted.layer is None
        and (key != "max_failed_rate" or tally.failures["timeout"] == tally.failed)
    ):
        missed = False  # we may have caused the slowness; it is still in doubt
    measured = show(value) if value is not None else "never seen" if wanted.layer and tally.sent else words.ABSENT
    if tally.sent < wanted.samples_needed:
        missed, doubtful = tally.arrivals < wanted.samples_needed, True
        measured = words.counted(tally.sent, "sample") if tally.sent else words.ABSENT
    outcome: Literal["held", "missed", "unsettled"] = "missed" if missed else "unsettled" if doubtful else "held"
    name = ".".join(filter(None, (wanted.class_name, key, wanted.layer)))
    return ExpectResult(name=name, limit=show(limit), measured=measured, outcome=outcome)


def _per_second(rate: float) -> str:
    return f"{words.number(rate)} a second"


def _too_slow(tally: Tally, limit_ms: float, share: float) -> tuple[bool, bool]:
    """With our delay taken out, and with it left in."""
    return (
        exceeds(tally.net_latency.count_above(limit_ms), tally.sent, share),
        exceeds(tally.latency.count_above(limit_ms) + tally.dropped, tally.arrivals, share),
    )
