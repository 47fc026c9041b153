"""A comparison of two live targets: the same requests to each, in short turns."""

from dataclasses import replace
from pathlib import Path

from ..judge.brake import Brake
from ..judge.interleaved import Contest
from ..judge.load import without_load
from ..judge.rulings import Evidence
from ..model import arrivals
from ..model.plan import Segment
from ..model.summary import Result
from .frame import Setting
from .opening import get_set
from .site import Site
from .supervisor import Supervisor, supervised

BLOCK = ((0, 0), (1, 0), (1, 1), (0, 1))  # A B B A: the side, and which of its two turns this is


async def measure_comparison(site: Site, folder: Path, setting: Setting) -> Result:
    assert site.baseline
    async with (
        supervised(site.baseline, folder, setting, "baseline") as baseline,
        supervised(site, folder, setting) as candidate,
    ):
        if still := await get_set(baseline):
            return without_load(candidate.plan, "discard", f"The baseline is no yardstick. {still}")
        if still := await get_set(candidate):
            return without_load(candidate.plan, "fail", still)
        contest, evidence = await take_turns(baseline, candidate)
    evidence = replace(evidence, death=await site.found_dead(evidence))
    return contest.result(evidence, (site.baseline.name, site.name), site.baseline.death)


async def take_turns(baseline: Supervisor, candidate: Supervisor) -> tuple[Contest, Evidence]:
    plan = candidate.plan
    assert plan.turns
    contest, both = Contest(plan, plan.turns), (baseline, candidate)
    for supervisor in both if plan.warmup else ():
        await supervisor.send(plan.warmup, stage="warm-up")
    # To each side's brake, all of its turns are one step.
    brakes = [Brake(each.plan, plan.steps) for each in both]
    sides = (contest.baseline, contest.candidate)
    turn = Segment(0, plan.steps[0].rate_rps, 0.0, plan.turns.turn_s, "sustained")
    for number in range(4 * plan.turns.most_blocks):
        block, (which, its_turn) = number // 4, BLOCK[number % 4]
        start_s = max(each.next_start_s for each in both)
        segment = replace(turn, start_s=start_s, sent_before=(2 * block + its_turn) * arrivals.evenly(turn))
        stage = f"block {block + 1} of at most {plan.turns.most_blocks}, {('baseline', 'candidate')[which]}"
        for record in await both[which].send([segment], brakes[which].add, stage):
            sides[which].add(record)
        sides[which].trip = both[which].trip
        if both[which].halted or both[which].trip or (number % 4 == 3 and contest.end_block()):
            break
    evidence = candidate.evidence(contest.candidate.records, candidate.trip)
    return contest, replace(evidence, timeline=[], spoilt=baseline.spoilt or candidate.spoilt)
