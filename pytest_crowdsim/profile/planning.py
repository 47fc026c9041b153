"""Profile and options -> plan."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import astuple, replace
from typing import Any, NoReturn

from ..model import words
from ..model.errors import UsageError
from ..model.plan import Allowance, CacheLayer, Command, Plan, RequestClass, Rsc, Slo, Target, Turns
from ..model.urls import encode_path
from . import pacing
from .addresses import Url, parse_base_url, parse_bypass
from .expectations import expectations
from .kinds import follow_ups_of, search_of
from .options import Overrides
from .problems import Problem, ProfileError
from .profile import DEFAULT_CHECK, Reading, basic_authorization
from .published import command_secrets, fingerprint, published_profile, secrets_of
from .rules import PATHLESS_KINDS
from .schema import ClassBlock, TargetBlock
from .selection import CALLER, Selection
from .typed import typed
from .validation import for_run, unbuilt

PROBE_ITEM = "probe"
DEFAULT_READY_TIMEOUT_S = 30.0
DEFAULT_RSC_HASHES = ("1f3xq", "8kd2m", "c9v7b", "p4n6z")
_CREDENTIAL_HEADERS = frozenset({"authorization", "cookie"})

OptionNamer = Callable[[Problem], str]
FixtureReader = Callable[[str], object]


def as_keyword(problem: Problem) -> str:
    return problem.describe("")


def outside_pytest(fixture: str) -> NoReturn:
    fix = "run the profile with pytest, or give a URL with --base-url"
    raise UsageError(f"The target is the pytest fixture {fixture}; {fix}.")


def read_overrides(values: Mapping[str, Any], name_option: OptionNamer = as_keyword) -> Overrides:
    given = {key: dict(value) if isinstance(value, Mapping) else value for key, value in values.items()}
    overrides, problems = typed(Overrides, given)
    if problems:
        raise ProfileError([name_option(problem) for problem in problems])
    return overrides


def select(reading: Reading, overrides: Overrides) -> Selection:
    if overrides.check is not None and overrides.check not in reading.checks:
        fix = words.suggestion(overrides.check, reading.checks)
        raise UsageError(f"{reading.document.source or 'The profile'} has no check named {overrides.check}; {fix}")
    return Selection(
        reading, overrides.check or (DEFAULT_CHECK if DEFAULT_CHECK in reading.checks else None), overrides
    )


def select_item(reading: Reading, name: str, overrides: Overrides) -> Selection:
    """For one of a profile's tests. Its probe goes to a target that a check uses: the default one, if any does."""
    if name != PROBE_ITEM or name in reading.checks:
        return Selection(reading, name, overrides)
    default = Selection(reading, None, overrides)
    checks = [Selection(reading, check, overrides) for check in reading.checks]
    on_default = [check for check in checks if check.target_name == default.target_name]
    first = (on_default or checks)[0]
    peers = [check.options for check in checks if check.target_name == first.target_name]
    shared = {
        "target": first.target_name,
        "skip_classes": sorted(
            set.intersection(*({*each.skip_classes} if each.skip_classes else set() for each in peers))
        ),
        "timeout": max(each.timeout or 0 for each in peers) or None,
        "pool_sample": max(each.pool_sample or 0 for each in peers) or None,
    }
    return Selection(reading, None, overrides.model_copy(update=shared))


def make_plan(
    selection: Selection,
    with_load: bool = True,
    read_fixture: FixtureReader = outside_pytest,
    name_option: OptionNamer = as_keyword,
) -> Plan:
    """Without load, the plan is a probe's."""
    reading = selection.reading
    findings = for_run(selection, with_load)
    if reading.block.fixtures and read_fixture is outside_pytest:
        findings.warnings.append(Problem(("fixtures",), "are set up only under pytest, so this run has none"))

    def described(problems: list[Problem]) -> list[str]:
        callers = [name_option(replace(each, loc=each.loc[1:])) for each in problems if each.within((CALLER,))]
        return reading.described(each for each in problems if not each.within((CALLER,))) + list(dict.fromkeys(callers))

    if errors := findings.errors + (list(unbuilt(selection)) if with_load else []):
        raise ProfileError(described(errors))
    sides = selection.sides if with_load else [selection]
    *baseline, plan = (_plan_for(side, with_load, read_fixture) for side in sides)
    turns = Turns(baseline[0], *pacing.turns_of(selection.options)) if baseline else None
    return replace(plan, turns=turns, warnings=tuple(described(findings.warnings)))


def _plan_for(selection: Selection, with_load: bool, read_fixture: FixtureReader) -> Plan:
    reading, options, overrides = selection.reading, selection.options, selection.overrides
    assert selection.target is not None  # a missing target is an error by now
    url = _url(selection.target, read_fixture)
    target = _target(selection, selection.target, url)
    headers = (
        {"Authorization": basic_authorization(url.credentials)} if url.credentials else {}
    ) | reading.block.headers
    classes = _classes(selection, headers, with_load)
    secrets = secrets_of(reading, classes, url.credentials)
    if command := target.command:
        secrets = secrets.including(command_secrets(command.argv + command.stop_argv, dict(command.env)))
    safety = reading.block.safety
    hosts = overrides.allow_hosts or safety.allow_hosts
    plan = Plan(
        profile=reading.name,
        description=reading.block.description,
        target=target,
        classes=classes,
        skipped=tuple(sorted({each.name or "" for each in reading.block.classes} - {each.name for each in classes})),
        headers=tuple(headers.items()),
        layers=tuple(CacheLayer(each.name, each.header or "", each.hit) for each in reading.block.cache_headers),
        allowance=Allowance(
            tuple(hosts) if hosts else None,
            hosts_are_the_profiles=bool(hosts) and not overrides.allow_hosts,
            safe_peak_rps=overrides.safe_peak_rps or safety.safe_peak_rps,
        ),
        generator_mbps=safety.generator_mbps,
        seed=options.seed or 0,
        published_profile=published_profile(reading),
        secrets=secrets,
    )
    plan = replace(
        plan, timeout_s=options.timeout or plan.timeout_s, pool_sample=options.pool_sample or plan.pool_sample
    )
    return _with_load(plan, selection) if with_load else plan


def _with_load(plan: Plan, selection: Selection) -> Plan:
    options = selection.options
    segments = pacing.segments(options, selection.classes)
    connections = options.connections or (selection.target and selection.target.connections) or "reuse"
    pools = {name: entries["fingerprint"] for name, entries in plan.published_profile.get("pools", {}).items()}
    asked = [
        (each.name, each.share, each.method, each.prefix, pools.get(each.pool) or each.paths[:1], each.suffixes,
         each.rsc and each.rsc.hashes)
        for each in plan.classes
    ]  # fmt: skip
    steps = [segment for segment in segments if segment.role != "warmup"]
    kind: Any = options.kind or "load"
    search = search_of(options, steps) if kind == "knee" else None
    paced: list[object] = [astuple(segment)[:5] for segment in segments]
    random_rsc = [not each.rsc.hashes for each in plan.classes if each.rsc]
    return replace(
        plan,
        kind=kind,
        check=selection.check if selection.reading.block.checks else None,
        segments=segments,
        search=search,
        tolerance=plan.tolerance if options.tolerance is None else options.tolerance,
        follow_ups=follow_ups_of(options),
        series_file=selection.overrides.server_metrics,
        series_label=selection.overrides.server_metrics_label,
        slo=Slo(**(options.slo.model_dump(exclude_none=True) if options.slo else {})),
        expectations=tuple(expectations(options.expect)),
        min_knee_rps=(options.expect and options.expect.min_knee_rps) or (search.start_rps if search else None),
        abort_delay_s=pacing.abort_delay(options, steps[0]),
        concurrency=options.concurrency,
        workers=options.workers,
        reuses_connections=connections == "reuse",
        poisson=options.arrivals == "poisson",
        workload=fingerprint(
            [asked, paced if kind == "load" else [kind, paced], options.arrivals or "even", connections]
        ),
        pools={name: fingerprint(rest) for name, _, *rest, _ in asked},
        rsc_mode=("random" if random_rsc[0] else "repeat") if random_rsc else None,
    )


def _url(block: TargetBlock, read_fixture: FixtureReader) -> Url:
    if block.base_url:
        return parse_base_url(block.base_url)
    if block.unix_socket and not block.fixture:
        return parse_base_url("http://localhost")
    if not block.fixture:
        return Url("http", "127.0.0.1", 0, "", "", None)  # a command's port is picked when it starts
    value = read_fixture(block.fixture)
    try:
        return parse_base_url(str(getattr(value, "url", value)))
    except ValueError as error:
        raise UsageError(f"The fixture {block.fixture} must give a URL, or an object with .url: it {error}.") from None


def _target(selection: Selection, block: TargetBlock, url: Url) -> Target:
    folder = selection.reading.document.folder
    command = bypass = None
    if block.command:
        argv, stop = (
            tuple(argument.replace("{python}", sys.executable) for argument in arguments)
            for arguments in (block.command, block.stop or ())
        )
        command = Command(argv, stop, tuple(block.env.items()), str(folder / (block.cwd or "")))
    elif block.bypass:
        host, address, port = parse_bypass(block.bypass)
        if url.host not in (host, address):
            raise UsageError(f"bypass names {host}, so it would never apply to {url.host}; name that host.")
        bypass = (address, port or url.port) if host == url.host else None
    certificate = [block.client_cert] if isinstance(block.client_cert, str) else block.client_cert or []
    waits = bool(command or block.ready_path)
    return Target(
        scheme=url.scheme,
        host=url.host,
        port=url.port,
        prefix=encode_path(url.path.rstrip("/")),
        name=selection.target_name,
        command=command,
        host_header=block.host_header,
        bypass=bypass,
        unix_socket=_socket_path(selection, block),
        http2=block.http2 if selection.overrides.http2 is None else selection.overrides.http2,
        insecure=block.insecure if selection.overrides.insecure is None else selection.overrides.insecure,
        ca_file=str(folder / block.ca_file) if block.ca_file else None,
        client_cert=tuple(str(folder / name) for name in certificate),
        ready_path=encode_path(block.ready_path) if block.ready_path else None,
        ready_timeout_s=block.ready_timeout or (DEFAULT_READY_TIMEOUT_S if waits else 0.0),
    )


def _socket_path(selection: Selection, block: TargetBlock) -> str | None:
    if given := selection.overrides.unix_socket:
        if block.command:
            raise UsageError("unix_socket does not apply to a command, which is reached on its {port}; remove it.")
        return os.path.abspath(given)
    return str(selection.reading.document.folder / block.unix_socket) if block.unix_socket else None


def _classes(selection: Selection, common: dict[str, str], with_load: bool) -> tuple[RequestClass, ...]:
    reading = selection.reading
    blocks = [each for each in selection.classes if each.kind not in PATHLESS_KINDS]
    rates = pacing.rates_at_peak(blocks, pacing.asked_peak(selection.options)) if with_load else [1.0] * len(blocks)
    used = {name for each in blocks for name in (each.pool, each.path_suffix_pool) if name}
    pools = {name: tuple(reading.pools[name]) for name in used}
    return tuple(
        RequestClass(
            name=each.name or "",
            label=each.label or each.name or "",
            share=rate / sum(rates),
            pool=each.pool or f"class {each.name}",
            paths=pools[each.pool] if each.pool else (each.path or "/",),
            prefix=encode_path(each.path_prefix.rstrip("/")),
            suffixes=pools[each.path_suffix_pool] if each.path_suffix_pool else (),
            method=each.method.upper(),
            headers=(*common.items(), *each.headers.items()),
            body=reading.body,
            follow_redirects=each.follow_redirects,
            needs_credentials=each.kind == "authed"
            and _CREDENTIAL_HEADERS.isdisjoint(map(str.lower, common | each.headers)),
            rsc=_rsc(selection, each) if each.kind == "rsc" else None,
            max_p95_ms=each.max_p95_ms,
            max_failed_rate=each.max_failed_rate,
        )
        for each, rate in zip(blocks, rates, strict=True)
    )


def _rsc(selection: Selection, each: ClassBlock) -> Rsc:
    block = selection.reading.block.rsc
    repeat = (selection.options.rsc_mode or block.mode) == "repeat"
    hashes = tuple(map(encode_path, block.hashes or DEFAULT_RSC_HASHES))
    return Rsc(block.param, hashes if repeat else (), each.rsc_state_path)
