"""What a coordinator and its workers tell each other: pickles over the worker's own pipes."""

from dataclasses import dataclass
from typing import Literal

from ..model.plan import Permit, Segment, Target
from .schedule import Share

LENGTH_BYTES = 4


@dataclass(frozen=True)
class Setup:
    permit: Permit
    target: Target  # a command's port is known by now
    addresses: dict[Target | None, tuple[str, ...]]  # the target's are under None
    run_id: str
    tag: str  # starts every {tag}
    share: Share
    concurrency: int


@dataclass(frozen=True)
class Go:
    epoch: float  # perf_counter at the start of the first step; it is one clock for all processes
    segments: tuple[Segment, ...]


# After "ease" no more arrivals start, and those in flight end in their own time. After "stop" they are soon cut.
Order = Go | Literal["ease", "stop", "heard"]
