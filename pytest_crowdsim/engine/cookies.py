"""The cookies of one visitor, or of one chain of redirects. They all belong to the one target."""

import time
from collections.abc import Iterable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz


class Jar:
    __slots__ = ("_cookies",)

    def __init__(self) -> None:
        self._cookies: dict[tuple[str, str], str] = {}  # by name and path

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self._cookies]

    def take(self, fields: Iterable[tuple[bytes, bytes]]) -> None:
        for field, value in fields:
            if field == b"set-cookie":
                self._set(*value.decode(errors="surrogateescape").split(";"))

    def header(self, path: str | None = None, given: str = "") -> str:
        """For this path, or for any. A cookie that was set replaces a `given` one of its name."""
        pairs = {pair.partition("=")[0].strip(): pair.strip() for pair in given.split(";")} if given else {}
        for (name, scope), value in self._cookies.items():
            if path is None or not scope or f"{path.partition('?')[0]}/".startswith(f"{scope}/"):
                pairs[name] = f"{name}={value}"
        return "; ".join(pairs.values())

    def _set(self, pair: str, *attributes: str) -> None:
        name, equals, value = pair.partition("=")
        given = {key.strip().lower(): text.strip() for key, _, text in (each.partition("=") for each in attributes)}
        key = name.strip(), given.get("path", "").rstrip("/")
        if _expired(given):
            self._cookies.pop(key, None)
        elif equals:
            self._cookies[key] = value.strip()


def _expired(attributes: dict[str, str]) -> bool:
    with suppress(ValueError, OverflowError):
        if "max-age" in attributes:
            return int(attributes["max-age"]) <= 0
        if "expires" in attributes and (when := parsedate_tz(attributes["expires"])):
            return mktime_tz(when) < time.time()
    return False
