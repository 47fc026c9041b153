"""A knee search: one rate at a time, with the target drained after each that it could not take."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..judge.brake import Brake
from ..judge.load import without_load
from ..judge.overload import Overload
from ..judge.regardless import regardless_of_rate
from ..judge.search import next_trial
from ..judge.searched import judge_search
from ..judge.steps import Step, judge_step
from ..model.plan import Plan, Segment
from ..model.summary import Result
from .frame import Setting
from .opening import get_set
from .recovery import Calm, Recovery
from .site import Site
from .supervisor import Supervisor, supervised


async def measure_knee(site: Site, folder: Path, setting: Setting) -> Result:
    plan = site.permit.plan
    async with supervised(site, folder, setting) as supervisor:
        if still := await get_set(supervisor):
            return without_load(plan, "fail", still)
        steps, unrecovered = await search(supervisor)
    evidence = supervisor.evidence([step.record for step in steps])
    return judge_search(plan, replace(evidence, death=await site.found_dead(evidence)), steps, unrecovered)


async def search(supervisor: Supervisor) -> tuple[list[Step], str | None]:
    """The steps in the order tried, and how the target still answered if it did not recover from the last."""
    plan, recovery = supervisor.plan, Recovery(supervisor)
    assert plan.search
    if plan.warmup:
        await supervisor.send(plan.warmup, stage="warm-up")
    steps: list[Step] = []
    while not supervisor.halted and (trial := next_trial(plan, plan.search, steps)):
        segment = Segment(len(steps), trial.rate_rps, supervisor.next_start_s, trial.duration_s, trial.role)
        steps += await _try(supervisor, segment, steps)
        if supervisor.halted or regardless_of_rate(plan, steps):
            break
        if steps[-1].state != "clean" and (still := await recovery.wait(_calm(plan, steps), _left_s(plan, steps[-1]))):
            return steps, still
    return steps, None


async def _try(supervisor: Supervisor, segment: Segment, earlier: Sequence[Step]) -> list[Step]:
    brake, overload = Brake(supervisor.plan, [segment]), Overload(segment, earlier)
    stage = f"step {segment.index + 1}, {'holding' if segment.role == 'sustained' else 'trying'}"
    records = await supervisor.send([segment], lambda pulse: brake.add(pulse) or overload.seen(pulse), stage, True)
    return [judge_step(supervisor.plan, record, supervisor.trip) for record in records]


def _left_s(plan: Plan, step: Step) -> float:
    """How long the target needs for the requests that we gave up on, at the pace at which it served the others."""
    return step.total.failures["timeout"] / step.total.ok * plan.timeout_s if step.total.ok else 0.0


def _calm(plan: Plan, steps: Sequence[Step]) -> dict[int, Calm]:
    """A class can only go back to what it has shown: one that was never within its limit need only answer."""
    found = {}
    for index, each in enumerate(plan.classes):
        served = [(step.classes[index].latency, step.state) for step in steps if step.classes[index].ok]
        if not served:
            continue
        limit_ms = plan.slo.p95_limit(each)
        if all(latency.count_above(limit_ms) == latency.count for latency, _ in served):
            limit_ms = plan.timeout_s * 1000
        usual = [latency.percentile_ms(0.95) or 0.0 for latency, state in served if state == "clean"]
        found[index] = Calm(min(limit_ms, 2 * min(usual, default=limit_ms) + 5), limit_ms)
    return found
