"""Judges one step, twice.

With the generator's own delay taken out, a breach is the target's: the step crossed.
With that delay left in and every dropped arrival counted as too slow, no breach means the step is clean.
What lies between says nothing about the target, and is a discard.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..model import words
from ..model.histogram import Histogram
from ..model.plan import Plan, is_loopback
from ..model.slices import PARTS, StepRecord, Tally
from ..model.summary import BrakeTrip, Diagnosis, StepState
from . import backlog, fault
from .chance import SLOW_SHARE, exceeds, exceeds_beyond_chance

MOST_DROPPED = 0.02


class Breach(NamedTuple):
    clause: str
    slowness: bool  # so that a crowded machine or link could have caused it


@dataclass
class Step:
    record: StepRecord
    total: Tally
    classes: list[Tally]
    state: StepState = "clean"
    why: str | None = None
    diagnosis: Diagnosis | None = None
    growth: float = 0.0
    steepest_growth: float = 0.0  # of any one class
    crowding: Diagnosis | None = None

    @property
    def rate_rps(self) -> float:
        return self.record.segment.rate_rps

    @property
    def counted(self) -> Tally:
        """The arrivals. Those of a journey are its sessions, and `total` then holds their requests."""
        return self.record.sessions or self.total

    @property
    def dropped_too_many(self) -> bool:
        return exceeds(self.counted.dropped, self.counted.arrivals, MOST_DROPPED)

    @property
    def held(self) -> bool:
        return self.state == "clean" and self.record.segment.role == "sustained"

    def delivered_rps(self, arrivals: int) -> float:
        """A backlog's answers come back over more time than they were asked in."""
        return arrivals / (self.record.ran_s * (1 + self.growth))


def judge_step(plan: Plan, record: StepRecord, trip: BrakeTrip | None) -> Step:
    step = Step(record, Tally.sum(record.classes), record.classes)
    if record.sessions:
        step.total.drops.update(record.sessions.drops)
    breaches = list(_breaches(plan, step, "net_latency"))
    if trip and trip.step == record.segment.index and not breaches:
        breaches.append(Breach(trip.reason, trip.metric == "max_p95_ms" or bool(step.total.failures["timeout"])))
    rises = [_growth(step, index, "net_latency") or 0.0 for index in range(len(step.classes))]
    step.growth = _growth(step, None, "net_latency") or _mean_growth(step, rises)
    step.steepest_growth = max(step.growth, *rises)
    crowding = step.crowding = fault.crowding(plan, record, is_loopback(plan.target.address[0]))
    if crowding:
        doubtful, breaches = [b for b in breaches if b.slowness], [b for b in breaches if not b.slowness]
        if doubtful and not breaches:
            return _discarded(step, crowding)
    if breaches:
        step.state, step.why = "crossed", breaches[0].clause
        step.diagnosis = fault.target_drops(step.counted, step.why) if step.dropped_too_many else None
    elif step.dropped_too_many:
        _discarded(step, fault.generator_drops(step.counted))
    elif record.partial or step.total.cut or step.counted.cut:
        step.state, step.why = "unfinished", "the run stopped before this step was over"
    elif not step.total.sent:
        _discarded(step, fault.NOTHING_SENT)
    elif any(_breaches(plan, step, "latency")):
        _discarded(step, fault.own_delay(step.total))
    return step


def over_by_chance(plan: Plan, step: Step) -> Iterator[str]:
    """Of a clean step, the classes whose few samples were over a limit."""
    for each, tally in zip(plan.classes, step.classes, strict=True):
        slow = tally.latency.count_above(plan.slo.p95_limit(each))
        if exceeds(slow, tally.sent, SLOW_SHARE) or exceeds(tally.failed, tally.sent, plan.slo.failed_limit(each)):
            yield each.name


def _discarded(step: Step, diagnosis: Diagnosis) -> Step:
    step.state, step.why, step.diagnosis = "discard", diagnosis.reason, diagnosis
    return step


Clock = Literal["latency", "net_latency"]


def _breaches(plan: Plan, step: Step, clock: Clock) -> Iterator[Breach]:
    slo = plan.slo
    scopes: list[tuple[int | None, str, Tally, float, float]] = [
        (None, "", step.total, slo.max_p95_ms, slo.max_failed_rate),
        *(
            (index, f"{each.name}'s ", step.classes[index], slo.p95_limit(each), slo.failed_limit(each))
            for index, each in enumerate(plan.classes)
        ),
    ]
    for index, whose, tally, limit_ms, failed_limit in scopes:
        breaks = exceeds if index is None else exceeds_beyond_chance
        if breaks(tally.failed, tally.sent, failed_limit):
            clause = f"{whose or 'the '}failed rate was {words.share(tally.failed_rate)}"
            only_timeouts = not breaks(tally.failed - tally.failures["timeout"], tally.sent, failed_limit)
            yield Breach(f"{clause}, over the limit of {words.share(failed_limit)}", only_timeouts)
        unsent = tally.dropped if clock == "latency" else 0
        if breaks(getattr(tally, clock).count_above(limit_ms) + unsent, tally.sent + unsent, SLOW_SHARE):
            p95 = words.ms(tally.latency.percentile_ms(0.95))
            yield Breach(f"{whose}p95 was {p95}, over the limit of {words.ms(limit_ms)}", True)
    for index, whose, *_ in scopes:
        if rise := _growth(step, index, clock):
            yield Breach(f"a backlog grew: {whose}latency rose by {words.ms(rise * 1000)} every second", True)


def _growth(step: Step, class_index: int | None, clock: Clock) -> float | None:
    record = step.record
    part_s = record.segment.duration_s / PARTS
    tally = step.total if class_index is None else step.classes[class_index]
    if tally.sent < backlog.LEAST_SAMPLES:
        return None
    rise = backlog.growth(_parts(step, class_index, clock), part_s)
    # A request is excused every stall that it overlaps. So stalls that die away make a steady latency seem to rise.
    seen = rise and backlog.overall_rise(_parts(step, class_index, "latency"), part_s) >= rise / 4
    return rise if seen else None


def _parts(step: Step, class_index: int | None, clock: Clock) -> list[Histogram]:
    record = step.record
    count = int(record.ran_s / record.segment.duration_s * PARTS) if record.partial else PARTS
    parts = [Histogram() for _ in range(count)]
    for owner in range(len(step.classes)) if class_index is None else [class_index]:
        for part, histogram in enumerate(parts):
            if found := record.parts.get((owner, part)):
                histogram.add(getattr(found, clock))
    return parts


def _mean_growth(step: Step, rises: list[float]) -> float:
    """When only some classes queue up, they slow the total by their share of it."""
    return sum(tally.sent * rise for tally, rise in zip(step.classes, rises, strict=True)) / max(1, step.total.sent)
