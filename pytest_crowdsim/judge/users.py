"""How many users a journey's last step stood for. There are two ways to tell, and they are never merged."""

from typing import Any

from ..model.plan import Plan
from ..model.summary import Users
from .steps import Step

APART = 0.25


def planned_users(plan: Plan, step: Step, with_dropped: bool = False) -> float:
    """By the planned pauses alone, so that a slower target, whose sessions last longer, does not raise it."""
    assert plan.journey
    sessions = step.counted.events["finished"] + (step.counted.dropped if with_dropped else 0)
    segment, pauses_s = step.record.segment, plan.journey.mean_pauses_s
    # Those who are there at the step's end began within one session's pauses of it, perhaps at a lower rate.
    earlier = [each for each in plan.segments if each.end_s <= segment.start_s + 1e-9] if plan.kind == "load" else []
    begun = sum(
        each.rate_rps * max(0.0, min(each.duration_s, each.end_s - (segment.end_s - pauses_s)))
        for each in (*earlier, segment)
    )
    return step.delivered_rps(sessions) * min(pauses_s, begun / segment.rate_rps)


def users(plan: Plan, step: Step | None, refusal: str | None) -> Users | None:
    if plan.journey is None:
        return None
    think, sessions = plan.journey.think, step.counted if step else None
    known: dict[str, Any] = {"think_time": str(think), "think_time_source": think.source}
    if refusal or step is None or sessions is None or not sessions.sent:
        return Users(**known, refused=True, reason=f"No figure is given: {refusal or 'no session ran'}.")
    mean_s = sum(us * times for us, times in sessions.latency.buckets.items()) / sessions.sent / 1e6
    by_rate = sessions.sent / step.record.ran_s * mean_s
    counted = step.record.open_session_s / (step.record.ran_s / 2)
    agree = abs(by_rate - counted) <= max(APART * max(by_rate, counted), 1)
    reason = f"{by_rate:,.0f} by the rate times a session's mean {mean_s:.3g} s, and {counted:,.0f} counted."
    if not agree:
        reason += " They are over 25% apart, so quote neither: a step must outlast its sessions, or follow a warmup."
    return Users(
        **known,
        by_rate=by_rate,
        counted=counted,
        by_planned_pauses=planned_users(plan, step),
        mean_session_ms=mean_s * 1000,
        agree=agree,
        reason=reason,
    )
