"""A load check: a steady rate or a ramp, with the brake watching."""

from dataclasses import replace
from pathlib import Path

from ..judge.brake import Brake
from ..judge.load import judge_load, without_load
from ..judge.rulings import Evidence
from ..model.summary import Result
from .frame import Setting
from .opening import get_set
from .site import Site
from .supervisor import Supervisor, supervised


async def measure_load(site: Site, folder: Path, setting: Setting) -> Result:
    plan = site.permit.plan
    async with supervised(site, folder, setting) as supervisor:
        if still := await get_set(supervisor):
            return without_load(plan, "fail", still)
        evidence = await send_steps(supervisor)
    return judge_load(plan, replace(evidence, death=await site.found_dead(evidence)))


async def send_steps(supervisor: Supervisor) -> Evidence:
    plan = supervisor.plan
    records = await supervisor.send(plan.segments, Brake(plan, plan.steps).add)
    return supervisor.evidence(records, supervisor.trip)
