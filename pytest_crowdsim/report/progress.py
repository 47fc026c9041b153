"""Shows a run as it goes: one changing line on a terminal, a plain line now and then in a log."""

import contextlib
import math
import os
import time
from typing import TextIO

from ..model import words
from ..model.progress import QUEUED, Display, Progress

LOG_EVERY_S = 15.0

# Makes room below the cursor, writes there without wrapping, and goes back, so pytest's own line is undisturbed.
_BELOW = "\x1bD\x1bM\x1b7\x1bD\r\x1b[2K\x1b[?7l{}\x1b[?7h\x1b8"


def display_on(stream: TextIO) -> Display:
    return LiveLine(stream) if stream.isatty() and os.environ.get("TERM") != "dumb" else LogLines(stream)


def describe(news: Progress | str) -> str:
    if isinstance(news, str):
        return f"crowdsim: {news}"
    latency = "no answers" if news.p95_ms is None else f"p95 {words.ms(news.p95_ms)}"
    left = "" if news.left_s is None else f", {words.duration(math.ceil(news.left_s))} left"
    rate = words.in_units(words.rps(news.rate_rps), news.shape)
    return f"crowdsim: {news.stage}, {rate}, {latency}, {news.failed:,} failed{left}"


class LiveLine:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._columns = os.get_terminal_size(stream.fileno()).columns or 80

    def show(self, news: Progress | str) -> None:
        _write(self._stream, _BELOW.format(describe(news)[: self._columns - 1]))

    def warn(self, warning: str) -> None:
        _write(self._stream, f"\nWarning: {warning}\n")

    def clear(self) -> None:
        _write(self._stream, _BELOW.format(""))


class LogLines:
    _due: float
    _lead: str

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.clear()

    def show(self, news: Progress | str) -> None:
        now = time.monotonic()
        self._due = self._due or now + (0 if news == QUEUED else LOG_EVERY_S)
        if now >= self._due:
            _write(self._stream, f"{self._lead}{describe(news)}\n")
            self._due, self._lead = now + LOG_EVERY_S, ""

    def warn(self, warning: str) -> None:
        _write(self._stream, f"{self._lead}Warning: {warning}\n")
        self._lead = ""

    def clear(self) -> None:
        self._due, self._lead = 0.0, "\n"  # pytest may be in the middle of a line


def _write(stream: TextIO, text: str) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not cost the run
        stream.write(text)
        stream.flush()
