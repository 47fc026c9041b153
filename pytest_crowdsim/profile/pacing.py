"""A check's rates over time, and how its classes share them."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

from ..model import words
from ..model.plan import Segment
from .options import RAMP_KEYS, Options, RecoveryBlock
from .problems import Problem
from .selection import Selection
from .traffic_schema import ClassBlock

DEFAULT_START_RPS, DEFAULT_PEAK_RPS, DEFAULT_STEPS = 15.0, 60.0, 4
DEFAULT_DURATION_S, DEFAULT_STEP_S, DEFAULT_HOLD_S, LONGEST_ABORT_DELAY_S = 10.0, 60.0, 120.0, 30.0
DEFAULT_COMPARISON_S, USUAL_BLOCKS, TURN_S, ARRIVALS_PER_TURN = 72.0, 9, 2.0, 100
HEALTHY_S, WITHIN_S, WINDOW_S = 5.0, 10.0, 5.0
MOST_STAIRS, SHORTEST_STAIR_S = 100, 0.05
MOST_STEPS_BY_CLASSES = 20_000


def asked_peak(options: Options) -> float:
    return options.rate or options.peak or DEFAULT_PEAK_RPS


def rates_at_peak(classes: Sequence[ClassBlock], peak_rps: float) -> list[float]:
    weights = [0.0 if each.rate_rps else 1.0 if each.weight is None else each.weight for each in classes]
    left = max(0.0, peak_rps - sum(each.rate_rps or 0.0 for each in classes))
    return [each.rate_rps or left * weight / sum(weights) for each, weight in zip(classes, weights, strict=True)]


def segments(options: Options, classes: Sequence[ClassBlock]) -> tuple[Segment, ...]:
    peak = asked_peak(options)
    # When every class is pinned, the peak is only a ceiling.
    scale = sum(rates_at_peak(classes, peak)) / peak if all(each.rate_rps for each in classes) else 1.0
    steps: list[Segment] = []
    for rate, duration_s, role in _steps(options, peak):
        steps.append(Segment(len(steps), round(rate * scale, 9), steps[-1].end_s if steps else 0.0, duration_s, role))
    warmup_s = turns_of(options)[0] if options.kind == "compare" and options.warmup is None else options.warmup
    if options.ramp_up:
        return (*_climb(steps[0].rate_rps, options.ramp_up), *steps)
    if not warmup_s:
        return tuple(steps)
    rate = options.warmup_peak or steps[0].rate_rps
    return (Segment(-1, rate, -warmup_s, warmup_s, "warmup"), *steps)


def _climb(rate_rps: float, duration_s: float) -> Iterator[Segment]:
    """A line, as stairs so short that each is a small part of the rate, and so long that each has its arrivals."""
    count = max(1, min(MOST_STAIRS, int(duration_s / SHORTEST_STAIR_S), int(math.sqrt(rate_rps * duration_s / 2))))
    each_s = duration_s / count
    for number in range(count):
        yield Segment(number - count, rate_rps * (number + 0.5) / count, (number - count) * each_s, each_s, "warmup")


def turns_of(options: Options) -> tuple[float, int]:
    """The length of a comparison's turn, and the most blocks that fit its duration."""
    duration_s = options.duration or DEFAULT_COMPARISON_S
    turn_s = min(duration_s / (4 * USUAL_BLOCKS), max(TURN_S, ARRIVALS_PER_TURN / asked_peak(options)))
    return turn_s, int(duration_s / (4 * turn_s) + 1e-9)


def _steps(options: Options, peak: float) -> Iterator[tuple[float, float, Literal["swept", "sustained"]]]:
    if options.kind == "compare":
        turn_s, blocks = turns_of(options)
        yield peak, 2 * blocks * turn_s, "sustained"
        return
    if options.kind == "chaos":
        recovery, faults = options.recovery or RecoveryBlock(), options.faults or ()
        faulty_s = options.duration or max((each.at + (each.for_ or DEFAULT_DURATION_S) for each in faults), default=1)
        for duration_s in (
            options.healthy or HEALTHY_S,
            faulty_s,
            recovery.within or WITHIN_S,
            recovery.window or WINDOW_S,
        ):
            yield peak, duration_s, "sustained"
        return
    if options.kind == "knee":
        yield options.start or min(DEFAULT_START_RPS, peak), options.step_dur or TURN_S, "swept"
        yield peak, options.hold or DEFAULT_DURATION_S, "sustained"
        return
    if options.rate:
        yield peak, options.duration or DEFAULT_DURATION_S, "sustained"
        return
    start, count = options.start or min(DEFAULT_START_RPS, peak), options.steps or DEFAULT_STEPS
    for index in range(count):
        rate = peak if index == count - 1 else start + (peak - start) * index / (count - 1)
        yield rate, options.step_dur or DEFAULT_STEP_S, "swept"
    if hold := DEFAULT_HOLD_S if options.hold is None else options.hold:
        yield peak, hold, "sustained"


def abort_delay(options: Options, first_step: Segment) -> float:
    default = min(LONGEST_ABORT_DELAY_S, first_step.duration_s / 3)
    return default if options.abort_delay is None else options.abort_delay


def pacing_problems(selection: Selection) -> Iterator[Problem]:
    options, peak = selection.options, asked_peak(selection.options)
    ramp_key = next((key for key in RAMP_KEYS if getattr(options, key) is not None), None)
    if options.rate and ramp_key:
        yield Problem(selection.place(ramp_key), "belongs to a ramp, and rate to one steady step; keep one of the two")
    if options.duration and not options.rate:
        yield Problem(selection.place("duration"), "needs a rate; the steps of a ramp take step_dur and hold")
    if options.start and not options.rate and options.start > peak:
        yield Problem(selection.place("start"), f"is above the peak of {words.rps(peak)}; lower it, or raise peak")
    if (options.steps or 1) * len(selection.classes) > MOST_STEPS_BY_CLASSES:
        said = f"steps times classes is over the limit of {MOST_STEPS_BY_CLASSES:,}"
        yield Problem(selection.place("steps"), f"{said}; use fewer of either")
    if options.ramp_up and (options.warmup or not options.rate):
        yield Problem(
            selection.place("ramp_up"), "climbs to a steady rate, in place of a warmup; give rate, and no warmup"
        )
    if options.warmup_peak and not options.warmup and options.kind != "compare":
        yield Problem(selection.place("warmup_peak"), "needs a warmup, such as 10s")
    pinned = sum(each.rate_rps or 0.0 for each in selection.classes)
    if 0 < pinned < peak and options.rate and all(each.rate_rps for each in selection.classes):
        said = f"is only a ceiling, since every class has a rate_rps; the run sends {words.rps(pinned)}"
        yield Problem(selection.place("rate"), said, warning=True)
    if pinned > peak * (1 + 1e-9):
        said = f"{words.rps(peak)} is less than the {words.rps(pinned)} that classes pin with rate_rps"
        yield Problem(selection.place("rate" if options.rate else "peak"), f"{said}; raise it, or lower those")
