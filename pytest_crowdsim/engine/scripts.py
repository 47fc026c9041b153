"""Builds one class's request from an arrival's values, sends it through its redirects, and records it."""

from collections.abc import Callable
from functools import lru_cache
from time import perf_counter

from ..model.plan import RequestClass, Target
from ..model.scripts import Fills
from . import redirects
from .client import Client
from .cookies import Jar
from .filling import Values, filler
from .flows import CUT, Steps
from .marks import JUDGED
from .recorder import Cell
from .redirects import Chain, NotFollowed
from .replies import Inspector, Reply
from .requests import Requests, assemble, header_lines

Credentials = tuple[str, str]  # a header


class Builder:
    def __init__(self, spec: RequestClass, target: Target, run_id: str, reuse: bool = True) -> None:
        fills = spec.fills or Fills()
        self.spec, self.inspector = spec, Inspector(spec)
        self._target = spec.elsewhere or target
        requests = self._requests = Requests(spec, target, run_id, reuse)
        self._path, self._query, self._body, self._email = (
            None if each is None else filler(each) for each in (fills.path, fills.query, fills.body, fills.email)
        )
        self._only_path = requests.path(0) if requests.variants == 1 else None
        self._varying = {name.lower(): (f"{name}: ".encode(), *value, b"\r\n") for name, value in fills.headers}
        cookie = next((value for name, value in fills.headers if name.lower() == "cookie"), None)
        self._cookie = cookie and filler(cookie)
        self._fixed_cookie = requests.headers("/").get("cookie", ("", ""))[1]
        self._lines = lru_cache(4096)(self._header_lines)

    def request(
        self,
        draw: int,
        values: Values,
        path: str | None = None,
        jar: Jar | None = None,
        credentials: Credentials | None = None,
    ) -> bytes:
        spec = self.spec
        if self._email:
            values["email"] = self._email(values).decode()
        if self._path:
            path = "/" + self._path(values).decode().lstrip("/")
        path = self._requests.path(draw, path) if path or not self._only_path else self._only_path
        if self._query:
            path += ("&" if "?" in path else "?") + self._query(values).decode()
        cookie, more = self._cookie(values).decode() if self._cookie else self._fixed_cookie, ""
        if credentials and credentials[0] == "Cookie":
            cookie = f"{cookie}; {credentials[1]}" if cookie else credentials[1]
        elif credentials:
            more = f"{credentials[0]}: {credentials[1]}\r\n"
        if cookie := jar.header(path, cookie) if jar else cookie:
            more += f"Cookie: {cookie}\r\n"
        lines = self._lines(path if spec.rsc else "/", credentials and credentials[0])(values)
        return assemble(spec.method, path, lines, more, self._body(values) if self._body else spec.body)

    def chain(self, draw: int, values: Values) -> Chain:
        return Chain.of(self._target, self.request(draw, values))

    def _header_lines(self, path: str, replaced: str | None) -> Callable[[Values], bytes]:
        """All but the cookies, and the header that credentials go in."""
        fixed = {key: (header_lines({key: header}),) for key, header in self._requests.headers(path).items()}
        kept = (
            line for key, line in (fixed | self._varying).items() if key not in ("cookie", (replaced or "").lower())
        )
        return filler(tuple(part for line in kept for part in line))


class Script(Builder):
    def __init__(self, spec: RequestClass, target: Target, run_id: str, reuse: bool, client: Client) -> None:
        super().__init__(spec, target, run_id, reuse)
        self._client = client

    def exchange(self, request: bytes, due: float, cell: Cell, jar: Jar | None = None, reads: int = 0) -> Steps[Reply]:
        chain, own_s = None, 0.0
        while True:
            reply: Reply = yield self._client, cell, request, reads or self.inspector.reads, due
            own_s = reply.own_s = reply.own_s + own_s
            if (head := reply.head) is None:
                return reply
            redirected = head.status in redirects.STATUSES
            if redirected and self.spec.is_signed_in and redirects.leads_to_sign_in(reply.header("location") or ""):
                reply.error, reply.walled = "redirect", True
                return reply
            if not redirected or not self.spec.follow_redirects:
                if jar and head.kept:
                    jar.take(head.kept)
                if chain and chain.landed_elsewhere:
                    cell.tally.events["landed"] += 1
                return reply
            chain = chain or Chain.of(self._target, request, jar)
            try:
                chain.follow(head.status, head.kept)
            except NotFollowed as why:
                reply.error, reply.walled = "redirect", isinstance(why, redirects.SignInWall)
                return reply
            cell.tally.events["hop"] += 1
            request, due = chain.request(), reply.ended_at


def record(cell: Cell, due: float, reply: Reply, fault: int | str | None) -> None:
    if reply.dropped:
        cell.tally.drops[reply.dropped] += 1
        return
    cell.latencies_s.append(reply.ended_at - due)
    cell.net_latencies_s.append(reply.ended_at - due - reply.own_s)
    if reply.head:
        cell.answers.append(reply.head.answer | JUDGED)
    if fault == CUT:
        cell.tally.events[CUT] += 1
    elif fault:
        cell.tally.failures[fault] += 1


def unsent(cell: Cell, due: float, error: str) -> Reply:
    """For an arrival that fails before it has a request."""
    cell.tally.events["unsent"] += 1
    now = perf_counter()
    return Reply(None, None, now, now - due, error)
