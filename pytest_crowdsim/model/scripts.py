"""The parts of a request that are not the same each time, and what is asked of its answer."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Escape = Literal["path", "raw_path", "query", "header", "cookie", "json", "json_text", "json_number", "xml", "raw"]
JsonPath = tuple[str | int, ...]

NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?", re.ASCII).fullmatch  # as JSON writes one
BUILT_INS = ("tag", "uuid", "serial", "random", "now")


class Slot(NamedTuple):
    name: str  # a built-in, FEEDER.COLUMN, or what a step or a sign-in supplies
    escape: Escape


Template = tuple[bytes | Slot, ...]


def names_in(*templates: Template | None) -> set[str]:
    return {part.name for template in templates for part in template or () if isinstance(part, Slot)}


@dataclass(frozen=True)
class Fills:
    """Each is given only if it has a placeholder."""

    path: Template | None = None
    query: Template | None = None
    headers: tuple[tuple[str, Template], ...] = ()
    body: Template | None = None
    email: Template | None = None  # a sign-up's, which fills {email}

    @property
    def names(self) -> set[str]:
        return names_in(self.path, self.query, self.body, self.email, *(value for _, value in self.headers))


@dataclass(frozen=True)
class Feeder:
    name: str
    order: Literal["sequential", "random", "once"]
    columns: tuple[str, ...]
    rows: list[tuple[object, ...]] = field(repr=False)


@dataclass(frozen=True)
class Spot:
    """A header, a value in a JSON body, or else the whole body."""

    header: str | None = None
    json: JsonPath | None = None


@dataclass(frozen=True)
class Check:
    name: str
    statuses: frozenset[int] = frozenset()
    spot: Spot | None = None
    equals: tuple[object] | None = None  # boxed, since null is a value
    equals_text: Template | None = None
    contains: Template | None = None
    matches: str | None = None
    absent: bool = False

    @property
    def names(self) -> set[str]:
        return names_in(self.equals_text, self.contains)


@dataclass(frozen=True)
class Extract:
    name: str
    spot: Spot
    regex: str | None = None
