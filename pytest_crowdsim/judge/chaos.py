"""The verdict on a chaos check. Every phase must hold, and every fault must have touched something."""

from collections.abc import Sequence
from dataclasses import replace

from ..model import words
from ..model.faults import (
    FAULTS,
    HEALTHY,
    INJECTED_ERRORS,
    PHASES,
    RECOVERED,
    RECOVERING,
    ChaosFigures,
    FaultEvent,
    Phase,
)
from ..model.plan import Expectation, Plan
from ..model.slices import Tally
from ..model.summary import ExpectResult, LoadResult
from . import fault
from .comeback import Comeback
from .expect import judge_expectations
from .knee import refused
from .load import summarise
from .rulings import Evidence, Ruling, discard, never_succeeded
from .steps import Step, judge_step


def judge_chaos(plan: Plan, evidence: Evidence, imposed: Sequence[FaultEvent], comeback: Comeback) -> LoadResult:
    steps = [judge_step(plan, record, evidence.trip) for record in evidence.records]
    total = Tally.sum(step.total for step in steps)
    events = sorted([*imposed, *_our_own(plan, total)], key=lambda each: each.start_ms or float("inf"))
    judged = [_phase(plan, step) for step in steps]
    figures = ChaosFigures(
        phases=[phase for phase, _ in judged],
        events=events,
        within_ms=plan.steps[RECOVERING].duration_s * 1000,
        injected=total.events["disturbed"],
        injected_failures=sum(total.failures[name] for name in INJECTED_ERRORS),
    )
    lifted_s = max((each.end_ms or 0.0 for each in events), default=0.0) / 1000
    if len(steps) > RECOVERED and figures.phases[RECOVERED].outcome == "held" and not evidence.death:
        took_s, last = comeback.seconds_after(lifted_s), figures.phases[RECOVERED]
        if lifted_s > plan.steps[RECOVERED].start_s:
            why = "a fault was still being lifted, so raise recovery.within"
            figures.phases[RECOVERED] = replace(last, outcome="missed", why=why)
        elif lifted_s + took_s > plan.steps[RECOVERED].start_s:
            figures.phases[RECOVERED] = replace(last, outcome="missed", why="a class was still failing or slow")
        else:
            figures.recovery_ms = round(1000 * took_s, 1)
    expect = [each for _, results in judged for each in results]
    knee = refused("a chaos check runs at one rate", None)
    result = summarise(
        plan,
        replace(evidence, death=None),
        steps,
        knee,
        lambda: _rule(evidence, steps, figures)._replace(expect=expect),
    )
    result.chaos = figures if result.has_figures else replace(figures, phases=[], recovery_ms=None)
    if figures.injected:
        result.caveats.insert(
            0,
            f"We disturbed {figures.injected:,} of our own requests, of which {figures.injected_failures:,} were made "
            "to fail. Those faults do not touch the server, and say nothing of it.",
        )
    result.warnings += [
        words.sentence(f"{each.name}: {each.problem}")
        for each in events
        if each.problem and each.problem not in result.reason
    ]
    return result


def _our_own(plan: Plan, total: Tally) -> list[FaultEvent]:
    counts = {
        each: total.events[f"fault {number}"] for number, each in enumerate(plan.faults) if each.layer == "client"
    }
    return [
        FaultEvent(
            name=each.name,
            layer="client",
            start_ms=each.start_s * 1000,
            end_ms=each.end_s * 1000,
            touched=count > 0,
            problem=None if count else "no request was drawn for it, so raise its probability or the rate",
        )
        for each, count in counts.items()
    ]


def _phase(plan: Plan, step: Step) -> tuple[Phase, list[ExpectResult]]:
    index = step.record.segment.index
    name = PHASES[index]
    wanted: Sequence[Expectation] = {FAULTS: plan.expectations, RECOVERED: plan.recovery_expectations}.get(index, ())
    if index == RECOVERING:
        return Phase(name=name, judged_by="the time to recover", outcome="not judged"), []
    if not wanted:
        why = step.why or never_succeeded(plan, [step])
        if step.state in ("discard", "unfinished"):
            return Phase(name=name, judged_by="the SLO", outcome="unsettled", why=why), []
        return Phase(name=name, judged_by="the SLO", outcome="missed" if why else "held", why=why), []
    results = [
        replace(each, name=f"{name}: {each.name}")
        for each in judge_expectations(replace(plan, expectations=tuple(wanted)), step)
    ]
    missed = [
        f"{each.name.partition(': ')[2]} is {each.limit} (got {each.measured})"
        for each in results
        if each.outcome == "missed"
    ]
    # Figures from a part of a phase, or from too few of its arrivals, are no evidence that it held.
    doubtful = (
        step.record.partial
        or step.total.cut
        or step.dropped_too_many
        or any(each.outcome == "unsettled" for each in results)
    )
    if missed:
        return Phase(name=name, judged_by="expect", outcome="missed", why=", ".join(missed)), results
    return Phase(name=name, judged_by="expect", outcome="unsettled" if doubtful else "held"), results


def _rule(evidence: Evidence, steps: Sequence[Step], figures: ChaosFigures) -> Ruling:
    phases = figures.phases
    if phases[HEALTHY].outcome == "missed":
        return Ruling("fail", f"the target was not healthy before any fault: {phases[HEALTHY].why}")
    if phases[HEALTHY].outcome == "unsettled" and not evidence.trip:
        return discard(steps[HEALTHY].diagnosis or fault.own_delay(steps[HEALTHY].total))
    if evidence.trip:
        return Ruling(
            "fail",
            f"{evidence.trip.reason}; the brake guards a target that is not the test's own, so loosen slo to go on",
        )
    if idle := next((each for each in figures.events if not each.touched), None):
        return Ruling("fail", f"{idle.name} proved nothing: {idle.problem or 'it was never imposed'}")
    within, last = words.duration(figures.within_ms / 1000), phases[-1]
    said = [f"with the faults on, {phases[FAULTS].why}"] * (phases[FAULTS].outcome == "missed")
    if last.outcome == "missed" or evidence.death:
        said.append(f"the target had not recovered {within} after the faults: {evidence.death or last.why}")
    elif (figures.recovery_ms or 0) > figures.within_ms:
        said.append(f"the target took {_took(figures)} to recover, and {within} is allowed")
    if said:
        return Ruling("fail", "; ".join(said))
    for phase, step in zip(phases, steps, strict=True):
        if phase.outcome == "unsettled":
            return discard(
                fault.generator_drops(step.counted)
                if step.dropped_too_many
                else step.crowding or fault.own_delay(step.total)
            )
    failed = words.share(steps[FAULTS].total.failed_rate)
    through = f"{words.listed(each.name for each in figures.events)}, with {failed} failed"
    back = (
        f"recovered in {_took(figures)} ({within} is allowed)" if figures.recovery_ms else "needed no time to recover"
    )
    return Ruling("pass", f"at {words.rps(steps[0].rate_rps)} the target came through {through}, and {back}")


def _took(figures: ChaosFigures) -> str:
    return words.duration(round((figures.recovery_ms or 0) / 1000, 2))
