"""Which further run a result calls for, and what that run changes about the check's answer.

A follow-up can place a knee or withdraw a pass. It never turns a fail into a pass: it asked an easier question.
"""

from dataclasses import replace

from ..model import words
from ..model.plan import FollowUps, Plan, Segment
from ..model.summary import LoadResult, Result
from .regardless import is_capacity

MOST_HALVINGS = 3
_SWEPT = "not sustained. Hold it"


def halved(plan: Plan, result: LoadResult, floor_rps: float) -> Plan | str | None:
    """The next ramp to try. Where no step survived and yet there is none, a clause that says why."""
    if result.verdict != "fail" or not result.per_step or any(step.state == "clean" for step in result.per_step):
        return None
    if not is_capacity(result):
        return "the failure is not one of capacity"
    if plan.steps[0].rate_rps / 2 < floor_rps:
        return f"half of {words.rps(plan.steps[0].rate_rps)} is under recalibrate_floor"
    segments = tuple(replace(each, rate_rps=each.rate_rps / 2) for each in plan.segments)
    return _following(plan, result, segments, "halved")


def held(plan: Plan, result: LoadResult, hold_s: float) -> Plan | str | None:
    knee = result.knee
    if result.verdict == "pass" and (knee.refused or knee.transient):
        return "its knee is transient" if knee.transient else "it claims no knee"
    if not knee.clean_rps or knee.transient or knee.sustained or result.verdict == "interrupted":
        return None
    warmup = tuple(replace(each, rate_rps=min(each.rate_rps, knee.clean_rps)) for each in plan.warmup)
    segments = (*warmup, Segment(0, knee.clean_rps, 0.0, hold_s, "sustained"))
    return _following(plan, result, segments, f"held at {knee.clean_rps:g} for {hold_s:g}")


def repeated(plan: Plan, result: LoadResult) -> Plan:
    return replace(plan, waits_for=_served(plan, result))


def take_recalibration(first: LoadResult, last: LoadResult) -> None:
    if last.knee.refused:
        found = words.sentence(f"recalibrating found no knee either, down to {words.rps(_first_rate(last))}")
    else:
        first.knee = replace(last.knee)
        found = f"Recalibrated: {last.knee.reason[0].lower()}{last.knee.reason[1:]}"
    first.reason += f" {found}"


def take_certification(plan: Plan, first: LoadResult, hold: Result) -> None:
    knee, rate = first.knee, first.knee.clean_rps or 0.0
    if hold.verdict == "pass":
        knee.sustained, knee.reason = True, knee.reason.replace("(swept)", "(sustained)")
        first.caveats = [each for each in first.caveats if _SWEPT not in each]
        first.reason += f" Certified: {hold.reason[0].lower()}{hold.reason[1:]}"
        return
    why = "a follow-up run does not inherit the override of the safe peak." if hold.verdict == "gate" else hold.reason
    first.reason += f" The knee of {words.rps(rate)} is not certified: {why[0].lower()}{why[1:]}"
    if hold.verdict == "gate":
        return
    crossed = isinstance(hold, LoadResult) and hold.verdict == "fail" and bool(hold.per_step)
    if crossed:
        knee.reason = f"No knee is claimed: {words.rps(rate)} was clean when swept, and crossed when held."
        knee.clean_rps, knee.crossed_rps, knee.refused, knee.fix = None, None, True, "Use kind: knee, or longer steps."
    if first.verdict != "pass":
        return
    least = plan.min_knee_rps or rate
    if not crossed or least >= rate:
        first.verdict = hold.verdict
    elif not any(step.state == "clean" and least <= step.requested_rps < rate for step in first.per_step):
        first.verdict = "knee_refused"


def _following(plan: Plan, result: LoadResult, segments: tuple[Segment, ...], how: str) -> Plan:
    """`expect` was written for other rates, so only the SLO judges it."""
    return replace(
        plan,
        segments=segments,
        expectations=(),
        min_knee_rps=None,
        follow_ups=FollowUps(retry_discards=plan.follow_ups.retry_discards),
        waits_for=_served(plan, result),
        workload=f"{plan.workload} {how}",
    )


def _served(plan: Plan, result: LoadResult) -> tuple[int, ...]:
    served = {name for name, figures in result.per_class.items() if figures.ok}
    return tuple(index for index, each in enumerate(plan.classes) if each.name in served)


def _first_rate(result: LoadResult) -> float:
    return result.per_step[0].requested_rps if result.per_step else result.peak_rps or 0.0
