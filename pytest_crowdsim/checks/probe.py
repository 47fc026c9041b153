"""The probe: a few slow requests that show whether load on this target would mean anything."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from ..engine.marks import hit_bit, seen_bit
from ..engine.requests import Requests
from ..engine.single import Fetched, Fetcher
from ..judge.probe import judge_probe
from ..model import words
from ..model.plan import SAFE_METHODS, Plan, RequestClass
from ..model.summary import ProbeResult, ProbeSample, Result
from ..targets.reach import Unreachable
from .frame import Kind, Setting
from .site import Site

GAP_S = 0.05
MOST_TIMEOUTS = 2  # in one pool


async def _measure(site: Site, folder: Path, setting: Setting) -> Result:
    setting.show("probing the target")
    return await setting.stop.cancelling(_probe(site, folder.name))


async def _probe(site: Site, run_id: str) -> ProbeResult:
    plan = site.permit.plan
    pools = _pools(plan)
    samples: list[ProbeSample] = []
    fetcher = site.fetcher()
    if not pools:
        root = Requests(RequestClass("/", "/", 1, "/", ("/",), headers=plan.headers), site.target, run_id)
        await _first_answer(fetcher, root, root.path(0), plan.timeout_s)
    for pool, spec in pools.items():
        requests, timeouts = Requests(spec, site.target, run_id), 0
        for path in map(requests.path, _spread(spec, plan.pool_sample)):
            if samples:
                await asyncio.sleep(GAP_S)
                fetched = await fetcher.fetch(requests, path, plan.timeout_s)
            else:
                fetched = await _first_answer(fetcher, requests, path, plan.timeout_s)
            samples.append(_sample(plan, pool, spec, path, fetched))
            timeouts += fetched.error == "timeout"
            if timeouts == MOST_TIMEOUTS:
                break
    writes = [each.name for each in plan.classes if each.method not in SAFE_METHODS]
    notes = [f"Not probed, since the probe sends only safe methods: {words.listed(writes)}."] if writes else []
    return judge_probe(plan, samples, notes, site.death)


async def _first_answer(fetcher: Fetcher, requests: Requests, path: str, timeout_s: float) -> Fetched:
    for _ in range(2):
        fetched = await fetcher.fetch(requests, path, timeout_s)
        if fetched.status is not None:
            return fetched
    got = f"no answer within {words.duration(timeout_s)}" if fetched.error == "timeout" else fetched.error
    raise Unreachable(f"it takes connections, but two requests got {got}; check the scheme, the port and its log")


def _pools(plan: Plan) -> dict[str, RequestClass]:
    """Each set of paths in use, and the plainest class that asks for it."""
    pools: dict[str, RequestClass] = {}
    for each in sorted(plan.classes, key=lambda each: (each.needs_credentials, each.rsc is not None)):
        if each.method in SAFE_METHODS:
            pools.setdefault(each.sampled_as, each)
    return pools


def _spread(spec: RequestClass, most: int) -> Iterator[int]:
    """Draws that walk the pool, and its suffixes, from end to end."""
    paths, suffixes = len(spec.paths), max(1, len(spec.suffixes))
    count = min(most, max(paths, suffixes))
    for index in range(count):
        along = index / max(1, count - 1)
        yield round(along * (paths - 1)) + paths * round(along * (suffixes - 1))


def _sample(plan: Plan, pool: str, spec: RequestClass, path: str, fetched: Fetched) -> ProbeSample:
    marks = fetched.marks
    cache: dict[str, Literal["hit", "miss"]] = {
        layer.label: "hit" if marks & hit_bit(index) else "miss"
        for index, layer in enumerate(plan.layers)
        if marks & seen_bit(index)
    }
    status = fetched.status or 0
    return ProbeSample(
        pool=pool,
        path=plan.secrets.scrub(path),
        served=not fetched.error and (status < 400 or (spec.needs_credentials and status in (401, 403))),
        status=fetched.status,
        error=fetched.error,
        ttfb_ms=fetched.ttfb_ms,
        bytes=fetched.bytes or None,
        redirects=fetched.redirects,
        cache=cache,
    )


PROBE = Kind(_measure, lambda _plan, verdict, reason: ProbeResult(verdict=verdict, reason=reason))
