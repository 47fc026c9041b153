"""One request at a time, for the probe and the wait for readiness.

It goes through the load's own connection, so the two cannot disagree on what is sent or what counts as an answer.
"""

import asyncio
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from ..model.plan import Permit, Target
from . import redirects
from .dialing import dialer_for
from .heads import Field, Head, Heads
from .lane import Lane
from .redirects import Chain, NotFollowed
from .replies import Reply, headers_read

_ERRORS = {
    "closed": "a closed connection",
    "reset": "a reset connection",
    "truncated": "an answer that was cut short",
    "protocol": "an answer that is not HTTP",
    "endless_header": "headers that never ended",
    "endless_body": "a body that never ended",
    "refused": "a refused stream",
    "moved": "a refused stream",
    "tls": "a TLS error, as when client_cert is missing",
}


@dataclass
class Fetched:
    status: int | None = None
    marks: int = 0
    error: str | None = None
    ttfb_ms: float | None = None
    bytes: int = 0  # of the last answer, with its headers
    redirects: int = 0
    reply: Reply | None = None


@dataclass
class _Reading:
    """As much of an errand as a lane needs to keep a body."""

    reads: int


class Fetcher:
    """Each request has a connection of its own."""

    def __init__(self, permit: Permit, target: Target, addresses: tuple[str, ...]) -> None:
        permit.require(target)
        self.heads = Heads(permit.plan.layers, for_scripts=headers_read(permit.plan.classes))
        self.bytes_in = self.bytes_out = 0
        self._target = target
        self._dialer = dialer_for(target, addresses, reuse=False)
        self._outcome: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()

    async def connect(self) -> None:
        """Only shakes hands. Raises OSError if that fails."""
        lane = self._dialer.new_lane(self)
        try:
            await self._dialer.open(lane)
        finally:
            lane.close(politely=True)
            self._dialer.close()

    async def fetch(self, chain: Chain, timeout_s: float, follow: bool = True, reads: int = 0) -> Fetched:
        fetched, started = Fetched(), perf_counter()
        try:
            async with asyncio.timeout(timeout_s):
                while True:
                    kept = await self._exchange(chain, fetched, started, reads)
                    if fetched.error or fetched.status not in redirects.STATUSES or not follow:
                        break
                    chain.follow(fetched.status, kept)
                    fetched.redirects += 1
        except TimeoutError:
            fetched.error = "timeout"
        except NotFollowed as why:
            fetched.error = str(why)
        except OSError:
            fetched.error = "no connection"
        return fetched

    def answered(self, lane: Lane, head: Head, heard_at: float) -> None:
        self._outcome.set_result(None)
        lane.close(politely=True)
        lane.head, lane.heard_at = head, heard_at or perf_counter()

    def broke(self, lane: Lane, error: str) -> None:
        self._outcome.set_result(_ERRORS[error])
        lane.close()

    async def _exchange(self, chain: Chain, fetched: Fetched, started: float, reads: int) -> list[Field]:
        self._outcome, self.bytes_in = asyncio.get_running_loop().create_future(), 0
        lane = self._dialer.new_lane(self)
        arrival: Any = (started, None, chain.request(), _Reading(reads))
        lane.arrival = arrival
        try:
            await self._dialer.open(lane)
            fetched.error = await asyncio.shield(self._outcome)
        finally:
            fetched.bytes = self.bytes_in
            if lane.head:
                fetched.status, fetched.marks = lane.head.status, lane.head.answer
                fetched.reply = Reply(lane.head, lane.content, 0.0, 0.0, None)
            if lane.heard_at:
                fetched.ttfb_ms = round((lane.heard_at - started) * 1000, 3)
            if not lane.closed:
                lane.close()
            self._dialer.close()
        return lane.head.kept if lane.head else []
