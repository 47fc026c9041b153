"""What an access log says of the mix."""

from dataclasses import dataclass, field


@dataclass
class ClassWeight:
    name: str
    count: int
    weight: float  # in percent of the requests that some class claimed
    measurable: bool  # only GETs are counted


@dataclass
class Unclassified:
    count: int = 0
    share: float | None = None  # of those counted
    top: dict[str, int] = field(default_factory=dict)


@dataclass
class Weights:
    lines: int = 0
    unparsed: int = 0
    first_unparsed: int | None = None
    requests: int = 0
    not_get: int = 0
    not_ok: int = 0
    counted: int = 0
    classes: list[ClassWeight] = field(default_factory=list)
    unclassified: Unclassified = field(default_factory=Unclassified)
    window: dict[str, str] | None = None
    peak_rps: float | None = None  # in the busiest second
    peak_minute_rps: float | None = None
