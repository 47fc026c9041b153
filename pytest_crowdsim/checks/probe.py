"""The probe: a few slow requests that show whether load on this target would mean anything."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from ..engine.filling import supplier, tag_of
from ..engine.marks import hit_bit, seen_bit
from ..engine.redirects import Chain
from ..engine.scripts import Builder
from ..engine.single import Fetched, Fetcher
from ..judge.probe import judge_probe
from ..model import words
from ..model.plan import Plan, RequestClass
from ..model.summary import ProbeResult, ProbeSample, Result
from ..targets.reach import Unreachable
from .frame import Kind, Setting
from .site import Site

GAP_S = 0.05
MOST_TIMEOUTS = 2  # in one pool
_CREDENTIALS = ("authorization", "cookie")


async def _measure(site: Site, folder: Path, setting: Setting) -> Result:
    if site.functions:
        return ProbeResult(verdict="pass", reason=f"{site.target.origin} can be called. A probe does not call it.")
    setting.show("probing the target")
    return await setting.stop.cancelling(_probe(site, folder.name))


async def _probe(site: Site, run_id: str) -> ProbeResult:
    plan = site.permit.plan
    pools = _pools(plan)
    samples: list[ProbeSample] = []
    fetcher = site.fetcher()
    if not pools:
        root = Builder(RequestClass("/", "/", 1, "/", ("/",), headers=plan.headers), site.target, run_id)
        await _first_answer(lambda: fetcher.fetch(root.chain(0, {}), plan.timeout_s), plan.timeout_s)
    for pool, spec in pools.items():
        builder, timeouts = Builder(spec, site.target, run_id), 0
        supply = supplier(spec.names, plan.feeders, tag_of(run_id))
        follows = spec.follow_redirects and spec.kind != "authed"
        for number, draw in enumerate(_spread(spec, plan.pool_sample)):
            values = supply(draw, [number] * (1 + len(plan.feeders)))
            chain = builder.chain(draw, values)
            ask = partial(_fetch, fetcher, chain, plan.timeout_s, follows, builder.inspector.reads)
            if samples:
                await asyncio.sleep(GAP_S)
            fetched = await (ask() if samples else _first_answer(ask, plan.timeout_s))
            fault = fetched.reply and not fetched.error and builder.inspector.fault(fetched.reply, values)
            shown = spec.paths[0] if spec.fills and spec.fills.path else chain.path  # a feeder's values are private
            samples.append(_sample(plan, pool, spec, shown, fetched, fault or None))
            timeouts += fetched.error == "timeout"
            if timeouts == MOST_TIMEOUTS:
                break
    writes = [each.name for each in plan.classes if not (each.probed or plan.journey)]
    notes = [f"Not probed, since that could change something: {words.listed(writes)}."] if writes else []
    return judge_probe(plan, samples, notes, site.death)


async def _fetch(fetcher: Fetcher, chain: Chain, timeout_s: float, follows: bool, reads: int) -> Fetched:
    return await fetcher.fetch(replace(chain), timeout_s, follows, reads)


async def _first_answer(ask: Callable[[], Awaitable[Fetched]], timeout_s: float) -> Fetched:
    for _ in range(2):
        fetched = await ask()
        if fetched.status is not None:
            return fetched
    got = f"no answer within {words.duration(timeout_s)}" if fetched.error == "timeout" else fetched.error
    raise Unreachable(f"it takes connections, but two requests got {got}; check the scheme, the port and its log")


def _pools(plan: Plan) -> dict[str, RequestClass]:
    """Each set of paths in use, and the plainest class that asks for it."""
    pools: dict[str, RequestClass] = {}
    for each in sorted(plan.classes, key=lambda each: each.rsc is not None):
        if each.probed:
            pools.setdefault(each.sampled_as, _without_credentials(plan, each) if each.kind == "authed" else each)
    return pools


def _without_credentials(plan: Plan, spec: RequestClass) -> RequestClass:
    """Basic authentication of the whole target stays, since it only guards the way in."""
    kept = tuple(
        (name, value)
        for name, value in spec.headers
        if name.lower() not in _CREDENTIALS or ((name, value) in plan.headers and value.startswith("Basic "))
    )
    fills = spec.fills and replace(
        spec.fills, headers=tuple(e for e in spec.fills.headers if e[0].lower() not in _CREDENTIALS)
    )
    return replace(spec, headers=kept, fills=fills, credentials=None, checks=(), extracts=())


def _spread(spec: RequestClass, most: int) -> Iterator[int]:
    """Draws that walk the pool, and its suffixes, from end to end."""
    paths, suffixes = len(spec.paths), max(1, len(spec.suffixes))
    count = min(most, max(paths, suffixes))
    for index in range(count):
        along = index / max(1, count - 1)
        yield round(along * (paths - 1)) + paths * round(along * (suffixes - 1))


def _sample(
    plan: Plan, pool: str, spec: RequestClass, path: str, fetched: Fetched, fault: int | str | None
) -> ProbeSample:
    marks = fetched.marks
    cache: dict[str, Literal["hit", "miss"]] = {
        layer.label: "hit" if marks & hit_bit(index) else "miss"
        for index, layer in enumerate(plan.layers)
        if marks & seen_bit(index)
    }
    held_back = spec.kind == "authed"
    error = fetched.error or (fault if isinstance(fault, str) else None)
    return ProbeSample(
        pool=pool,
        path=plan.secrets.scrub(path),
        served=not error and (fault is None or (held_back and fault in (401, 403))),
        without_credentials=held_back,
        status=fetched.status,
        error=error,
        ttfb_ms=fetched.ttfb_ms,
        bytes=fetched.bytes or None,
        redirects=fetched.redirects,
        cache=cache,
    )


PROBE = Kind(_measure, lambda _plan, verdict, reason: ProbeResult(verdict=verdict, reason=reason))
