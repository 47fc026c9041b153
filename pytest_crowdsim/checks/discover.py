"""Makes a pool from a sitemap. Requests go one at a time, and only to the sitemap's origin and the target."""

import asyncio
import json
import re
from collections import defaultdict, deque
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from ..archive.files import write
from ..archive.store import POOL
from ..engine import replies
from ..engine.filling import supplier, tag_of
from ..engine.scripts import Builder
from ..engine.single import Fetched
from ..importers.sitemaps import MOST_BYTES, Sitemap, read_sitemap
from ..model import words
from ..model.hosts import canonical_host
from ..model.plan import Discovery, RequestClass
from ..model.summary import DiscoverResult, Dropped, Result
from ..model.urls import encode_path
from ..profile.files import Unreadable
from ..profile.pools import path_fault
from ..safety import ceiling_rps
from .frame import Kind, Setting
from .probe import GAP_S
from .site import Site

MOST_SITEMAPS = 100
MOST_TIMEOUTS = 3  # in a row
EXAMPLES = 20


class _Discoverer:
    def __init__(self, site: Site, discovery: Discovery, run_id: str, setting: Setting) -> None:
        self._site, self._plan, self._discovery = site, site.permit.plan, discovery
        self._run_id, self._setting = run_id, setting
        self._gap_s = max(GAP_S, 1 / ceiling_rps(self._plan, setting.policy))
        target, source = site.target, discovery.sitemap.elsewhere or site.target
        named = urlsplit(f"//{target.host_header}").hostname if target.host_header else None
        self._hosts = {target.host, source.host, named}
        self._sitemap_hosts = {source.host} if discovery.sitemap.elsewhere else self._hosts
        self._dropped: dict[str, list[str]] = defaultdict(list)
        self._entries = self._sitemaps = 0

    async def result(self) -> DiscoverResult:
        paths, limit = await self._paths(), self._discovery.limit
        # Spread over the whole, since a sitemap is often sorted by section or by age.
        chosen = {paths[index * len(paths) // limit] for index in range(limit)} if len(paths) > limit else set(paths)
        self._dropped["over --limit"] += [path for path in paths if path not in chosen]
        pool = [path for path in paths if path in chosen]
        pool = await self._verified(pool) if self._discovery.verify else pool
        scrub = self._plan.secrets.scrub
        dropped = [
            Dropped(
                why=why,
                count=len(each),
                examples=[scrub(text[:200]) for text in each[: None if "HTTP" in why else EXAMPLES]],
            )
            for why, each in self._dropped.items()
            if each
        ]
        source = f"{words.counted(self._entries, 'entry', 'entries')} in {words.counted(self._sitemaps, 'sitemap')}"
        reason = f"Found {words.counted(len(pool), 'path')} among {source}."
        if not pool:
            reason += "".join(f" Dropped {each.count:,}: {each.why}." for each in dropped[:3])
        return DiscoverResult(
            verdict="pass" if pool else "fail",
            reason=reason,
            sitemaps=self._sitemaps,
            entries=self._entries,
            verified=self._discovery.verify,
            pool=pool,
            dropped=dropped,
        )

    async def _paths(self) -> list[str]:
        first = self._discovery.sitemap
        queue, asked = deque([first]), {first.paths[0]}
        paths: dict[str, None] = {}
        while queue:
            sitemap = await self._read(queue.popleft())
            for url in sitemap.children:
                if (path := self._path(url, self._sitemap_hosts, "a sitemap")) and path not in asked:
                    if len(asked) < MOST_SITEMAPS:
                        asked.add(path)
                        queue.append(replace(first, paths=(path,), prefixed=False))
                    else:
                        self._dropped[f"a sitemap past the first {MOST_SITEMAPS}"].append(path)
            self._entries += len(sitemap.pages)
            for url in sitemap.pages:
                if (path := self._path(url, self._hosts, "a page")) and (path := self._on_target(path)):
                    if path in paths:
                        self._dropped["listed before"].append(path)
                    paths[path] = None
        return list(paths)

    async def _read(self, spec: RequestClass) -> Sitemap:
        self._setting.show(f"reading sitemap {self._sitemaps + 1}")
        fetched = await self._fetch(spec, reads=MOST_BYTES)
        try:
            if fetched.error or not fetched.reply or not 200 <= (fetched.status or 0) < 300:
                raise Unreadable(f"it got {fetched.error or f'HTTP {fetched.status}'}")
            sitemap = read_sitemap(bytes(fetched.reply.body(MOST_BYTES)))
        except (Unreadable, replies.Unreadable) as why:
            self._dropped[f"a sitemap that cannot be read, as {str(why) or 'it is too large or damaged'}"].append(
                spec.paths[0]
            )
            return Sitemap([], [])
        self._sitemaps += 1
        return sitemap

    def _path(self, url: str, hosts: set[str | None] | set[str], what: str) -> str | None:
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("invalid:")
        path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        if parts.hostname and canonical_host(parts.hostname) not in hosts:
            self._dropped[f"{what} on another host"].append(url)
        elif parts.scheme not in ("", "http", "https") or path_fault(path):
            self._dropped["not a URL"].append(url)
        else:
            return encode_path(path)
        return None

    def _on_target(self, path: str) -> str | None:
        prefix, strip = self._site.target.prefix, self._discovery.strip_prefix
        if prefix and not re.match(rf"{re.escape(prefix)}([/?]|$)", path):
            self._dropped["outside the target's path"].append(path)
            return None
        path = path.removeprefix(prefix)
        found = re.match(strip, path) if strip else None
        return "/" + path[found.end() if found else 0 :].lstrip("/")

    async def _verified(self, paths: list[str]) -> list[str]:
        kept, silent = [], 0
        for number, path in enumerate(paths, 1):
            if silent >= MOST_TIMEOUTS:
                self._dropped["not asked for, as the target had stopped answering"].append(path)
                continue
            self._setting.show(f"verifying path {number} of {len(paths)}")
            fetched = await self._fetch(replace(self._plan.classes[0], paths=(path,), follow_redirects=False))
            silent = 0 if fetched.status else silent + 1
            if fetched.error or not 200 <= (fetched.status or 0) < 300:
                self._dropped[f"it got {fetched.error or f'HTTP {fetched.status}'}"].append(path)
            else:
                kept.append(path)
        return kept

    async def _fetch(self, spec: RequestClass, reads: int = 0) -> Fetched:
        await asyncio.sleep(self._gap_s)
        feeders = self._plan.feeders
        values = supplier(spec.names, feeders, tag_of(self._run_id))(0, [0] * (1 + len(feeders)))
        chain = Builder(spec, self._site.target, self._run_id).chain(0, values)
        return await self._site.fetcher(spec.elsewhere).fetch(chain, self._plan.timeout_s, spec.follow_redirects, reads)


async def _measure(site: Site, folder: Path, setting: Setting) -> Result:
    discovery = site.permit.plan.discovery
    assert discovery
    result = await setting.stop.cancelling(_Discoverer(site, discovery, folder.name, setting).result())
    if result.pool:
        with setting.archive.writing():
            write(folder / POOL, json.dumps(result.pool, indent=1) + "\n")
        result.reason += (
            f' Copy {POOL} from this run\'s folder to beside the profile, and name it as "@{POOL}" under pools.'
        )
    return result


DISCOVER = Kind(_measure, lambda _plan, verdict, reason: DiscoverResult(verdict=verdict, reason=reason))
