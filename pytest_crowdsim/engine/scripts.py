"""Builds one class's request from an arrival's values, sends it through its redirects, and records it."""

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
from .requests import Requests

Credentials = tuple[str, str]  # a header


class Builder:
    def __init__(self, spec: RequestClass, target: Target, run_id: str, reuse: bool = True) -> None:
        fills = spec.fills or Fills()
        self.spec, self.inspector = spec, Inspector(spec)
        self._target = spec.elsewhere or target
        self._requests = Requests(spec, target, run_id, reuse)
        self._path, self._query, self._body, self._email = (
            None if each is None else filler(each) for each in (fills.path, fills.query, fills.body, fills.email)
        )
        self._headers = [(name.lower(), name, filler(value)) for name, value in fills.headers]

    def chain(self, draw: int, values: Values, path: str | None = None) -> Chain:
        if self._email:
            values["email"] = self._email(values).decode()
        if self._path:
            path = "/" + self._path(values).decode().lstrip("/")
        path = self._requests.path(draw, path)
        if self._query:
            path += ("&" if "?" in path else "?") + self._query(values).decode()
        headers = self._requests.headers(path)
        if self._headers:
            headers = headers | {key: (name, fill(values).decode()) for key, name, fill in self._headers}
        return Chain(
            self._target, self.spec.method, path, headers, self._body(values) if self._body else self.spec.body
        )


class Script(Builder):
    def __init__(self, spec: RequestClass, target: Target, run_id: str, reuse: bool, client: Client) -> None:
        super().__init__(spec, target, run_id, reuse)
        self._client = client

    def exchange(
        self,
        chain: Chain,
        due: float,
        cell: Cell,
        jar: Jar | None = None,
        credentials: Credentials | None = None,
        reads: int = 0,
    ) -> Steps[Reply]:
        chain.jar, own_s = jar, 0.0
        if credentials:
            chain.carry(*credentials)
        while True:
            reply: Reply = yield self._client, cell, chain.request(), reads or self.inspector.reads, due
            own_s = reply.own_s = reply.own_s + own_s
            if (head := reply.head) is None:
                return reply
            if head.status not in redirects.STATUSES or not self.spec.follow_redirects:
                if jar and head.kept:
                    jar.take(head.kept)
                if chain.asked and chain.landed_elsewhere:
                    cell.tally.events["landed"] += 1
                return reply
            try:
                chain.follow(head.status, head.kept)
            except NotFollowed:
                reply.error = "redirect"
                return reply
            cell.tally.events["hop"] += 1
            due = reply.ended_at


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
