"""The archive as a list: a few figures of each run."""

from dataclasses import dataclass, field
from typing import NamedTuple

COLUMNS = (
    "run", "started", "profile", "check", "kind", "target", "verdict", "peak", "knee", "p50", "p95", "p99", "failed",
    "commit", "reason",
)  # fmt: skip
USUAL_COLUMNS = ("run", "profile", "check", "target", "verdict", "peak", "knee", "p95", "failed")


class Entry(NamedTuple):
    run_id: str
    started_at: str
    profile: str
    check: str | None
    kind: str
    nodeid: str | None
    target: str | None
    base_url: str
    workload: str
    verdict: str
    reason: str
    peak_rps: float | None
    knee_rps: float | None  # None where no knee is claimed
    crossed_rps: float | None
    sustained: bool
    p50: float | None
    p95: float | None
    p99: float | None
    failed_rate: float | None
    commit: str | None
    follows: str | None
    simulated: bool
    shape: str


class Filters(NamedTuple):
    last: int | None = None
    target: str | None = None
    profile: str | None = None


@dataclass
class History:
    entries: list[Entry] = field(default_factory=list)  # newest first
    damaged: list[str] = field(default_factory=list)  # a sentence for each run that cannot be read
    filtered: str | None = None  # a sentence, if this is not every run
