"""Something that was measured at the server, by the wall clock."""

from dataclasses import dataclass, field

from . import words


@dataclass
class Series:
    name: str
    unit: str = ""
    samples: list[tuple[float, float]] = field(default_factory=list)  # Unix time in seconds, value
    zoneless: bool = False

    def shown(self, value: float) -> str:
        return words.measured(value, self.unit)
