"""How a run is going, for whoever is watching it."""

from dataclasses import dataclass
from typing import Protocol

QUEUED = "waiting for another run on this machine"


@dataclass(frozen=True)
class Progress:
    stage: str  # such as "step 2/4"
    rate_rps: float
    p95_ms: float | None  # of the last second
    failed: int
    left_s: float | None  # a search does not know
    shape: str = "mix"


class Display(Protocol):
    def show(self, news: Progress | str) -> None: ...
    def warn(self, warning: str) -> None: ...
    def clear(self) -> None: ...
