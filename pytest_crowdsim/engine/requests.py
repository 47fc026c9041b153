"""What a class asks for: the request target and headers for a draw, and their bytes."""

import hashlib
import json
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import quote, unquote

from ..model import VERSION
from ..model.plan import SAFE_METHODS, RequestClass, Target
from ..model.urls import encode_path

MOST_PREBUILT = 20_000

_RSC_HEADERS = (("RSC", "1"), ("Next-Router-Prefetch", "1"), ("Accept", "text/x-component"))

HeaderTable = dict[str, tuple[str, str]]  # by lower-case name, so a later header replaces an earlier one


def header_lines(headers: HeaderTable) -> bytes:
    return "".join(f"{name}: {value}\r\n" for name, value in headers.values()).encode(errors="surrogateescape")


def assemble(method: str, path: str, lines: bytes, more_lines: str, body: bytes) -> bytes:
    if body or method not in SAFE_METHODS:
        more_lines += f"Content-Length: {len(body)}\r\n"
    start, more = f"{method} {path} HTTP/1.1\r\n".encode(), more_lines.encode("utf-8", "surrogateescape")
    return b"%b%b%b\r\n%b" % (start, lines, more, body)


def encode(method: str, path: str, headers: HeaderTable, body: bytes) -> bytes:
    return assemble(method, path, header_lines(headers), "", body)


class Requests:
    def __init__(self, spec: RequestClass, target: Target, run_id: str, reuse: bool = True) -> None:
        self.spec = spec
        target = spec.elsewhere or target
        self._prefix = (target.prefix if spec.prefixed else "") + spec.prefix
        self._run_id = run_id
        # Different paths; 0 if each is new.
        self.variants = len(spec.paths) * max(1, len(spec.suffixes)) * (len(spec.rsc.hashes) if spec.rsc else 1)
        ours = (
            ("Host", target.host_header or target.authority),
            ("User-Agent", f"crowdsim/{VERSION}"),
            ("X-Crowdsim-Run", run_id),
            ("Accept", "*/*"),
            ("Accept-Encoding", "gzip"),
            *(() if reuse else [("Connection", "close")]),  # so that the target, and not our ports, waits out the close
        )
        every = (*ours, *(_RSC_HEADERS if spec.rsc else ()), *spec.headers, *filter(None, [spec.credentials]))
        self._headers: HeaderTable = {name.lower(): (name, value) for name, value in every}

    def path(self, draw: int, chosen: str | None = None) -> str:
        """A `chosen` path is already encoded."""
        spec = self.spec
        rest, index = divmod(draw, len(spec.paths))
        path = self._prefix + (chosen or encode_path(spec.paths[index]))
        if spec.suffixes:
            rest, index = divmod(rest, len(spec.suffixes))
            path += encode_path(spec.suffixes[index])
        if spec.query:
            path += ("&" if "?" in path else "?") + spec.query
        if (rsc := spec.rsc) and not (chosen and f"{rsc.param}=" in chosen):
            value = rsc.hashes[rest % len(rsc.hashes)] if rsc.hashes else self._new_value(draw)
            path += f"{'&' if '?' in path else '?'}{rsc.param}={value}"
        return path

    def headers(self, path: str) -> HeaderTable:
        if not self.spec.rsc:
            return self._headers
        tree = _state_tree(self.spec.rsc.state_path or path.partition("?")[0])
        return self._headers | {"next-router-state-tree": self._headers.get("next-router-state-tree", tree)}

    def maker(self, classes: int) -> tuple[Callable[[int], bytes], int]:
        """A function of `draw % modulus` that gives a request's bytes: a list look-up where there are few."""
        spec, variants = self.spec, self.variants
        if 0 < variants * classes <= MOST_PREBUILT and variants * classes * len(self._bytes(0)) < 2**24:
            return [self._bytes(draw) for draw in range(variants)].__getitem__, variants
        if spec.rsc:
            return self._bytes, 2**64
        before, _, after = encode(spec.method, "\0", self._headers, spec.body).partition(b"\0")
        return lambda draw: before + self.path(draw).encode() + after, 2**64

    def _bytes(self, draw: int) -> bytes:
        path = self.path(draw)
        return encode(self.spec.method, path, self.headers(path), self.spec.body)

    def _new_value(self, draw: int) -> str:
        # The run's id goes in, or a second run with the same seed would find the first one's pages cached.
        return hashlib.blake2s(f"{self._run_id}{draw}".encode(), digest_size=8).hexdigest()


@lru_cache(maxsize=4096)
def _state_tree(path: str) -> tuple[str, str]:
    """The router state of a visitor who is on `path`. Next.js rejects a tree of any other shape."""
    node: list[object] = ["__PAGE__", {}]
    for segment in reversed([segment for segment in path.split("/") if segment][:64]):
        node = [unquote(segment), {"children": node}]
    tree = json.dumps(["", {"children": node}, None, None, True], separators=(",", ":"))
    return "Next-Router-State-Tree", quote(tree, safe="")
