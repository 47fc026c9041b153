"""The cookies of one visitor, or of one chain of redirects. They all belong to the one target."""

import time
from collections.abc import Iterable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache


class Jar:
    __slots__ = ("_cookies", "_for_any_path")

    def __init__(self) -> None:
        self._cookies: dict[tuple[str, str], str] = {}  # by name and path
        self._for_any_path: str | None = ""  # the header, while it is known and the same everywhere

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self._cookies]

    def take(self, fields: Iterable[tuple[bytes, bytes]]) -> None:
        for field, value in fields:
            if field == b"set-cookie":
                self._set(value.decode("utf-8", "surrogateescape"))

    def header(self, path: str | None = None, given: str = "") -> str:
        """For this path, or for any. A cookie that was set replaces a `given` one of its name."""
        if self._for_any_path is not None and not given:
            return self._for_any_path
        pairs = {pair.partition("=")[0].strip(): pair.strip() for pair in given.split(";")} if given else {}
        for (name, scope), value in self._cookies.items():
            if path is None or not scope or f"{path.partition('?')[0]}/".startswith(f"{scope}/"):
                pairs[name] = f"{name}={value}"
        header = "; ".join(pairs.values())
        if not (given or any(scope for _, scope in self._cookies)):
            self._for_any_path = header
        return header

    def _set(self, cookie: str) -> None:
        pair, _, attributes = cookie.partition(";")
        name, equals, value = pair.partition("=")
        scope, given = _read(attributes)
        self._for_any_path = None
        if given and _expired(given):
            self._cookies.pop((name.strip(), scope), None)
        elif equals:
            self._cookies[name.strip(), scope] = value.strip()


@lru_cache(maxsize=256)
def _read(attributes: str) -> tuple[str, dict[str, str]]:
    """A cookie's path, and what says when it ends."""
    given = {key.strip().lower(): text.strip() for key, _, text in (e.partition("=") for e in attributes.split(";"))}
    return given.get("path", "").rstrip("/"), {key: given[key] for key in ("max-age", "expires") if key in given}


def _expired(attributes: dict[str, str]) -> bool:
    with suppress(ValueError, OverflowError):
        if "max-age" in attributes:
            return int(attributes["max-age"]) <= 0
        if "expires" in attributes and (when := parsedate_tz(attributes["expires"])):
            return mktime_tz(when) < time.time()
    return False
