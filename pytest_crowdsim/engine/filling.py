"""Puts values into a template, each escaped for where it lands."""

import json
import re
import time
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2s
from html import escape as escape_markup
from json.encoder import encode_basestring_ascii
from urllib.parse import quote
from uuid import UUID

from ..model.scripts import NUMBER, Escape, Feeder, Slot, Template
from ..model.urls import encode_path

Values = dict[str, object]
Numbers = Sequence[int]  # an arrival's place among all arrivals, and then among the users of each feeder
Getter = Callable[[int, Numbers], object]

_UNRESERVED = re.compile(r"[\w~-][\w.~-]*", re.ASCII).fullmatch
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_ORIGIN = re.compile(r"^(https?:)?//[^/?#]*")


def tag_of(run_id: str) -> str:
    """What every {tag} of a run starts with."""
    return run_id.rpartition("-")[2]


def text_of(value: object) -> str:
    return value if isinstance(value, str) else str(value) if type(value) is int else json.dumps(value)


def _component(value: object) -> str:
    text = text_of(value)
    if _UNRESERVED(text):
        return text
    return text.replace(".", "%2E") if text in (".", "..") else quote(text, safe="", errors="replace")


def _number(value: object) -> str:
    text = text_of(value)
    return text if NUMBER(text) else encode_basestring_ascii(text)


_ESCAPES: dict[Escape, Callable[[object], str]] = {
    "path": _component,
    "query": _component,
    "raw_path": lambda value: encode_path(
        _ORIGIN.sub("", text_of(value).encode("utf-8", "replace").decode())
    ),  # it can only ever go to our target
    "header": lambda value: _CONTROL.sub(lambda match: quote(match[0]), text_of(value)),
    "cookie": lambda value: quote(text_of(value), safe="!#$%&'()*+/:<=>?@[]^`{|}", errors="replace"),
    "json": lambda value: encode_basestring_ascii(value) if isinstance(value, str) else json.dumps(value),
    "json_text": lambda value: encode_basestring_ascii(text_of(value))[1:-1],
    "json_number": _number,
    "xml": lambda value: escape_markup(text_of(value)),
    "raw": text_of,
}


def filler(template: Template) -> Callable[[Values], bytes]:
    form = b"".join(b"%b" if isinstance(part, Slot) else part.replace(b"%", b"%%") for part in template)
    slots = [(part.name, _ESCAPES[part.escape]) for part in template if isinstance(part, Slot)]
    if not slots:
        whole = form % ()
        return lambda _values: whole
    if len(slots) == 1:
        name, only = slots[0]
        return lambda values: form % only(values[name]).encode("utf-8", "replace")
    return lambda values: form % tuple([escape(values[name]).encode("utf-8", "replace") for name, escape in slots])


def supplier(names: Iterable[str], feeders: Sequence[Feeder], tag: str) -> Callable[[int, Numbers], Values]:
    """From an arrival's draw and numbers to those of these names that are built in or fed."""

    def uuid(_draw: int, numbers: Numbers) -> str:
        return str(UUID(bytes=blake2s(f"{tag}{numbers[0]}".encode(), digest_size=16).digest(), version=4))

    getters: dict[str, Getter] = {
        "tag": lambda _draw, numbers: f"{tag}-{numbers[0]}",
        "uuid": uuid,
        "serial": lambda _draw, numbers: numbers[0],
        "random": lambda draw, _numbers: draw & 0x7FFFFFFF,
        "now": lambda _draw, _numbers: int(time.time()),
    }
    for position, feeder in enumerate(feeders, 1):
        getters |= {f"{feeder.name}.{name}": _cell(feeder, position, at) for at, name in enumerate(feeder.columns)}
    wanted = [(name, getters[name]) for name in names if name in getters]
    return lambda draw, numbers: {name: get(draw, numbers) for name, get in wanted}


def _cell(feeder: Feeder, position: int, column: int) -> Getter:
    rows, count = feeder.rows, len(feeder.rows)
    if feeder.order == "random":  # each feeder mixes the draw in its own way, so their rows are not paired
        return lambda draw, _numbers: rows[(draw * (2 * position + 0x9E3779B97F4A7C15) ** position >> 32) % count][
            column
        ]
    if feeder.order == "once":  # the plan has counted the rows, so running out is a fault of ours
        return lambda _draw, numbers: rows[numbers[position]][column]
    return lambda _draw, numbers: rows[numbers[position] % count][column]
