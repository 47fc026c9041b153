"""What a chaos check breaks, and when."""

from dataclasses import dataclass, field
from typing import Literal

from . import words
from .held import Held

Layer = Literal["client", "proxy", "process", "own"]

HEALTHY, FAULTS, RECOVERING, RECOVERED = range(4)  # its steps
PHASES = ("healthy", "faults on", "recovering", "recovered")
INJECTED_ERRORS = ("injected_abort", "injected_drop")


@dataclass(frozen=True)
class ProxyRoute:
    name: str
    host: str
    port: int
    listen: int = 0


@dataclass(frozen=True)
class Fault:
    layer: Layer
    type: str
    name: str
    start_s: float  # on the run's clock
    end_s: float
    amount: float = 0.0  # ms, or kilobits a second
    probability: float = 1.0
    proxy: ProxyRoute | Held | None = None  # the latter is one that a test has started
    commands: tuple[tuple[str, ...], tuple[str, ...], str] | None = None  # start, stop, and their folder
    context: Held | None = None


@dataclass(frozen=True, kw_only=True)
class FaultEvent:
    name: str
    layer: Layer
    start_ms: float | None  # None if the run ended before it
    end_ms: float | None
    touched: bool
    problem: str | None = None  # why it proved nothing, or could not be lifted

    @property
    def when(self) -> str:
        times = (words.duration(round(ms / 1000, 1)) for ms in (self.start_ms, self.end_ms) if ms is not None)
        return " to ".join(dict.fromkeys(times)) or "never"


@dataclass(frozen=True, kw_only=True)
class Phase:
    name: str
    judged_by: str
    outcome: Literal["held", "missed", "unsettled", "not judged"]
    why: str | None = None


@dataclass(kw_only=True)
class ChaosFigures:
    phases: list[Phase] = field(default_factory=list)
    events: list[FaultEvent] = field(default_factory=list)
    recovery_ms: float | None = None  # from the lifting of the last fault; None if it did not recover
    within_ms: float
    injected: int = 0  # arrivals that we disturbed ourselves
    injected_failures: int = 0
