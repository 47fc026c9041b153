"""The verdict on a knee search, and its knee."""

from collections.abc import Sequence
from dataclasses import replace

from ..model import words
from ..model.plan import Plan
from ..model.summary import Diagnosis, Knee, LoadResult
from .knee import read_knee, refused
from .load import summarise
from .regardless import regardless_of_rate
from .rulings import Evidence, Ruling, crossing, discard, rule_on_knee
from .search import MOST_STEPS, Bracket, bracket
from .steps import Step


def judge_search(plan: Plan, evidence: Evidence, steps: Sequence[Step], unrecovered: str | None = None) -> LoadResult:
    """`unrecovered` says how the target was still answering when we gave up waiting for it."""
    found = bracket(steps)
    if unrecovered:
        clause = f"the target did not recover from {words.rps(steps[-1].rate_rps)}: {unrecovered}"
        knee = refused(clause, "restart the target, and search below that rate with a lower peak")
        ruling = Ruling("fail", f"{crossing(steps[-1])}; {clause}" if steps[-1].state == "crossed" else clause)
        return summarise(plan, evidence, steps, knee, lambda: ruling)
    if steps and (named := regardless_of_rate(plan, steps)):
        clause = f"the search stopped, since this does not depend on the rate: {named}"
        knee = refused(clause, "fix that first, or loosen the limit")
        return summarise(plan, evidence, steps, knee, lambda: Ruling("fail", clause))
    knee = _knee(steps, found)
    return summarise(plan, evidence, steps, knee, lambda: _rule(plan, steps, found, knee))


def _knee(steps: Sequence[Step], found: Bracket) -> Knee:
    clean = found.clean if found.clean and found.clean.held else None
    if found.spoilt and not (clean and found.crossed):
        why = _why_spoilt(found.spoilt)
        held = f"{words.rps(clean.rate_rps)} was held, but " if clean else ""
        return refused(f"{held}at {words.rps(found.spoilt.rate_rps)} {why.reason}", why.fix)
    if clean is None and len(steps) >= MOST_STEPS:
        return refused(f"no rate was held in {MOST_STEPS} steps", "lengthen step_dur, or loosen precision")
    if clean is None:
        lowest = f", down to {words.rps(found.top_rps)}" if found.crossed else ""
        return refused(f"no rate was held{lowest}", "lower start, or loosen the limits")
    crossed = [found.crossed] if found.crossed else []
    undone = [step for step in steps[:1] if step.state == "crossed" and step.rate_rps <= clean.rate_rps]
    knee = read_knee([*undone, clean, clean, *crossed], 0)
    if found.spoilt:
        return replace(
            knee, fix=words.sentence(f"rates in between could not be judged; {_why_spoilt(found.spoilt).fix}")
        )
    return knee if crossed else replace(knee, fix=knee.fix or "Raise peak to find it.")


def _rule(plan: Plan, steps: Sequence[Step], found: Bracket, knee: Knee) -> Ruling:
    held = found.clean if found.clean and found.clean.held else None
    # Only holds are evidence, and of those only the ones that no later hold contradicts.
    standing = sorted((s for s in steps if s.held and held and s.rate_rps <= held.rate_rps), key=lambda s: s.rate_rps)
    ruling = rule_on_knee(plan, [*standing, *filter(None, [found.crossed])])
    if ruling.verdict == "knee_refused":
        return discard(_why_spoilt(found.spoilt)) if found.spoilt else Ruling("knee_refused", _lowered(knee.reason))
    if held is None:
        return ruling
    if knee.refused:
        where = _lowered(knee.reason)
    elif knee.crossed_rps:
        where = f"the knee is between {words.number(held.rate_rps)} and {words.rps(knee.crossed_rps)}"
    else:
        where = "the knee is above the peak"
    return ruling._replace(clause=f"{where}; {ruling.clause}")


def _why_spoilt(step: Step) -> Diagnosis:
    return step.diagnosis or Diagnosis("unknown", step.why or "", "run it again")


def _lowered(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:-1]
