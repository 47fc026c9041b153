"""Finds the {placeholders} in a profile's text, and what fills each. A feeder is read only when one needs it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from ..model import words
from ..model.scripts import BUILT_INS, NUMBER, Escape, Feeder, JsonPath, Slot, Template
from .feeders import column_name, read_accounts, read_rows
from .files import Unreadable
from .problems import Loc, Problem
from .profile import Reading

USERS_VARIABLE = "CROWDSIM_AUTH_USERS"
ACCOUNT = "account"  # the feeder that the accounts make
PLACEHOLDER = re.compile(r"\{\{([^\W\d][\w.]*)\}\}|(?<!\$)\{([^\W\d](?:[\w. -]*\w)?)(?::(\w+))?\}")
_FORMS = ("raw", "number")
_JSON_PATH_PART = re.compile(r"""\.?([^.\[\]*]+)|\.?\[(?:(-?\d+)|"([^"]*)"|'([^']*)')\]""")


class Placeholders:
    def __init__(self, reading: Reading) -> None:
        self.problems: list[Problem] = []
        self.used: dict[str, Feeder] = {}
        self.local: set[str] = set()  # names that an earlier step or the request itself supplies
        self._reading = reading

    def template(
        self, text: str, escape: Escape, loc: Loc, literal: Callable[[str], str] = str, lenient: bool = False
    ) -> Template:
        """`literal` escapes the text round the placeholders. If `lenient`, an unknown name is text too."""
        lenient = (
            lenient or self._reading.is_literal or any(at[: len(loc)] == loc for at in self._reading.from_environment)
        )
        parts: list[bytes | Slot] = []
        pending, at = "", 0
        for match in PLACEHOLDER.finditer(text):
            pending, at = pending + text[at : match.start()], match.end()
            doubled, name, form = match.groups()
            spelt = ".".join(map(column_name, (doubled or name).split(".")))
            # Braces round several words may be prose, and round a name and a colon, JSON.
            is_plain = spelt == name and form in (None, *_FORMS)
            known = self._resolved(spelt, loc, quiet=lenient or not is_plain)
            if known and form not in (None, *_FORMS):
                if not lenient:
                    self.problems.append(Problem(loc, f"{{{name}:{form}}} has no such form; use :number or :raw"))
                known = None
            elif known and form == "number":
                self._require_numbers(known, loc)
            if doubled or not known:
                pending += match[0][1:-1] if doubled and known else match[0]
                continue
            as_is: dict[Escape, Escape] = {"path": "raw_path", "json_text": "raw", "xml": "raw", "query": "raw_path"}
            parts += [_encoded(literal(pending)), Slot(known, as_is.get(escape, escape) if form == "raw" else escape)]
            pending = ""
        return tuple(filter(None, [*parts, _encoded(literal(pending + text[at:]))]))

    def json_path(self, text: str, loc: Loc) -> JsonPath:
        rest = text.strip().removeprefix("$")
        if _JSON_PATH_PART.sub("", rest):
            self.problems.append(Problem(loc, "is not a JSON path; write one such as data.items[0].id"))
        parts = ((word or index, a or b) for word, index, a, b in _JSON_PATH_PART.findall(rest))
        return tuple(int(bare) if re.fullmatch(r"-?(0|[1-9]\d*)", bare) else bare or quoted for bare, quoted in parts)

    @contextmanager
    def supplying(self, names: set[str]) -> Iterator[None]:
        before, self.local = self.local, self.local | names
        try:
            yield
        finally:
            self.local = before

    @contextmanager
    def reading_file(self, name: str, loc: Loc) -> Iterator[Path]:
        try:
            yield self._reading.document.folder / name.removeprefix("@")
        except Unreadable as error:
            self.problems.append(Problem(loc, error.at(name.removeprefix("@"))))

    @cached_property
    def accounts(self) -> list[tuple[str, str]]:
        auth, named = self._reading.block.auth, os.environ.get(USERS_VARIABLE)
        if named:
            try:
                return self._reading.once(read_accounts, Path(named).expanduser())
            except Unreadable as error:
                self.problems.append(Problem(("auth",), error.at(f"the file in {USERS_VARIABLE}")))
        elif auth and auth.users_csv:
            with self.reading_file(auth.users_csv, ("auth", "users_csv")) as path:
                return self._reading.once(read_accounts, path)
        else:
            fix = f"set {USERS_VARIABLE} or auth.users_csv to a CSV file of username,password"
            self.problems.append(Problem(("auth",), f"signing in needs accounts; {fix}", unset=True))
        return []

    def _resolved(self, name: str, loc: Loc, quiet: bool) -> str | None:
        if name in self.local or name in BUILT_INS:
            if name in BUILT_INS and (clash := self._owners(name, self._reading.block.data)):
                self.problems.append(
                    Problem(loc, f"{{{name}}} is built in, and a column too; write {{{clash[0].name}.{name}}}")
                )
            return name
        before, _, column = name.rpartition(".")
        declared = self._reading.block.data
        owners = self._owners(column, [before] if before in declared else [] if before else declared)
        if (
            not owners
            and column in ("username", "password")
            and before in ("", ACCOUNT)
            and not (quiet and not self._reading.block.auth)
        ):
            owners = [Feeder(ACCOUNT, "sequential", ("username", "password"), list(self.accounts))]
        if len(owners) > 1:
            self.problems.append(Problem(loc, f"{{{name}}} is in several feeders; write {{{owners[0].name}.{column}}}"))
        if owners:
            self.used.setdefault(owners[0].name, owners[0])
            return f"{owners[0].name}.{column}"
        feeders = [self._feeder(each) for each in declared] if not quiet else []
        if not quiet and all(feeders):
            known = [*self.local, *BUILT_INS, *(column for each in feeders if each for column in each.columns)]
            self.problems.append(Problem(loc, f"nothing fills {{{name}}}; {words.suggestion(column, known)}"))
        return None

    def _require_numbers(self, name: str, loc: Loc) -> None:
        owner, _, column = name.partition(".")
        if feeder := self.used.get(owner):
            at = feeder.columns.index(column)
            if wrong := next((n for n, row in enumerate(feeder.rows, 1) if not NUMBER(str(row[at]))), None):
                self.problems.append(
                    Problem(loc, f"{column} is not a number in row {wrong} of {owner}; mend it, or drop :number")
                )

    def fills(self, name: str) -> bool:
        return not self._reading.is_literal and self._resolved(name, (), quiet=True) is not None

    def _owners(self, column: str, names: Iterable[str]) -> list[Feeder]:
        return [feeder for name in names if (feeder := self._feeder(name)) and column in feeder.columns]

    def _feeder(self, name: str) -> Feeder | None:
        block = self._reading.block.data[name]
        if not block.file:
            self.problems.append(Problem(("data", name), "needs a file"))
            return None
        with self.reading_file(block.file, ("data", name)) as path:
            return Feeder(name, block.order, *self._reading.once(read_rows, path))
        return None


def fixed(template: Template) -> bytes | None:
    """Its bytes, if it has no placeholder."""
    literals = [part for part in template if isinstance(part, bytes)]
    return b"".join(literals) if len(literals) == len(template) else None


def joined(templates: Iterable[Template], between: bytes) -> Template:
    return tuple(part for template in templates for part in (between, *template))[1:]


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
