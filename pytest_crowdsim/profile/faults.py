"""A chaos check's faults and a profile's proxies, as they were written -> what is planned."""

import re
import sys
from collections.abc import Iterator

from ..model import words
from ..model.faults import FAULTS, Fault, Layer, ProxyRoute
from ..model.held import Held
from ..model.plan import Segment
from .addresses import parse_upstream
from .calls import object_fault
from .fault_schema import FaultBlock, Opaque
from .problems import Problem
from .schema import ProfileBlock
from .selection import Selection

_TYPES: dict[Layer, tuple[str, ...]] = {
    "client": ("latency", "abort", "drop"),
    "proxy": ("latency", "jitter", "bandwidth", "reset", "black_hole", "down"),
    "process": ("pause", "kill", "restart"),
}
_AMOUNTS = {"latency": "ms", "jitter": "ms", "bandwidth": "kbps"}
_PLACEHOLDER = re.compile(r"\{proxy\.(\w+)")


def routes(profile: ProfileBlock) -> dict[str, ProxyRoute]:
    return {
        name: ProxyRoute(name, *parse_upstream(each.upstream or ""), each.listen or 0)
        for name, each in profile.proxies.items()
    }


def planned_faults(selection: Selection, steps: list[Segment]) -> tuple[Fault, ...]:
    return tuple(_fault(selection, each, steps[FAULTS]) for each in selection.options.faults or ())


def proxy_problems(selection: Selection) -> Iterator[Problem]:
    profile, target = selection.reading.block, selection.target
    for name, each in profile.proxies.items():
        try:
            parse_upstream(each.upstream or "")
        except ValueError as error:
            if not any(problem.within(("proxies", name)) for problem in selection.reading.problems):
                yield Problem(("proxies", name), str(error))
    for text in (*(target.command or ()), *target.env.values()) if target else ():
        for name in set(_PLACEHOLDER.findall(text)) - profile.proxies.keys():
            yield Problem(
                selection.target_loc or (), f"there is no proxy named {name}; {words.suggestion(name, profile.proxies)}"
            )


def fault_problems(selection: Selection) -> Iterator[Problem]:
    options = selection.options
    if not options.rate:
        yield Problem(selection.place("kind"), "a chaos check needs a rate that the healthy target can take")
    if not options.faults:
        yield Problem(selection.place("kind"), "a chaos check needs faults, such as [{type: pause, for: 3s}]")
    if options.expect and options.expect.min_knee_rps:
        yield Problem(selection.place("expect", "min_knee_rps"), "needs a ramp or a search; remove it")
    for index, each in enumerate(options.faults or ()):
        if said := _wrong_keys(each) or _cannot_apply(selection, each) or _clash(each, (options.faults or [])[:index]):
            yield Problem((*selection.place("faults"), index), said)


def _layer(block: FaultBlock) -> Layer:
    if block.type is None:
        return "own"
    return "proxy" if block.proxy else "process" if block.type in _TYPES["process"] else "client"


def _wrong_keys(block: FaultBlock) -> str | None:
    layer, given = _layer(block), {key for key, value in block if value is not None} - {"name", "at", "for_", "type"}
    if layer == "own":
        if given == {"context"}:
            return object_fault(block.context) if isinstance(block.context, str) else None
        return (
            None
            if given == {"start", "stop"} and block.start and block.stop
            else "needs a type, or start and stop, or a context"
        )
    if block.type not in _TYPES[layer]:
        return (
            f"{block.type} does not go through a proxy; remove proxy" if block.proxy else f"{block.type} needs a proxy"
        )
    needed = {_AMOUNTS[block.type]} if block.type in _AMOUNTS else set()
    if missing := needed - given:
        return f"{block.type} needs {missing.pop()}"
    extra = given - needed - {{"proxy": "proxy", "client": "probability"}.get(layer)}
    if block.type == "restart" and block.for_:
        return "restart takes no time of its own; for an outage, use kill"
    return f"{min(extra)} does not apply to this fault; remove it" if extra else None


def _cannot_apply(selection: Selection, block: FaultBlock) -> str | None:
    layer, target, proxies = _layer(block), selection.target, selection.reading.block.proxies
    duration_s = selection.options.duration
    if duration_s and (block.at >= duration_s or block.at + (block.for_ or 0) > duration_s * (1 + 1e-9)):
        return f"outlasts the fault phase of {words.duration(duration_s)}; raise duration, or leave it out"
    if isinstance(block.proxy, str) and block.proxy not in proxies:
        return f"there is no proxy named {block.proxy}; {words.suggestion(block.proxy, proxies)}"
    if isinstance(block.proxy, Opaque) and not hasattr(block.proxy.value, "impose"):
        return "proxy must be a name under proxies, or what the crowdsim_proxy fixture gives"
    if layer == "process" and target and (not target.command or target.stop):
        return f"{block.type} needs a command target with no stop; for anything else, give start and stop commands"
    if layer == "client" and (selection.is_journey or any(each.kind == "login" for each in selection.classes)):
        return "cannot disturb a journey or a login class; put a proxy in front of the target"
    return None


def _clash(block: FaultBlock, earlier: list[FaultBlock]) -> str | None:
    def end(fault: FaultBlock) -> float:
        return fault.at + (0 if fault.type == "restart" else fault.for_ or float("inf"))

    for each in earlier:
        if _layer(each) == _layer(block) == "process" and max(each.at, block.at) <= min(end(each), end(block)):
            return f"meets the {each.type} of the same command; leave time between them, with at and for"
    return None


def _fault(selection: Selection, block: FaultBlock, phase: Segment) -> Fault:
    layer, folder = _layer(block), str(selection.reading.document.folder)
    proxy = routes(selection.reading.block)[block.proxy] if isinstance(block.proxy, str) else _held(block.proxy, folder)
    start, stop = (
        tuple(word.replace("{python}", sys.executable) for word in each or ()) for each in (block.start, block.stop)
    )
    amount = words.ms(block.ms) if block.ms else f"{block.kbps:g} kbit/s" if block.kbps else ""
    whose = {
        "client": f"on {words.share(1 if block.probability is None else block.probability)} of our requests",
        "proxy": f"at {block.proxy if isinstance(block.proxy, str) else 'the proxy'}",
        "process": "of the command",
        "own": "your own fault",
    }
    start_s = phase.start_s + block.at
    return Fault(
        layer=layer,
        type=block.type or "own",
        name=block.name
        or " ".join(filter(None, ((block.type or "").replace("_", " "), amount and f"of {amount}", whose[layer]))),
        start_s=start_s,
        end_s=start_s if block.type == "restart" else start_s + block.for_ if block.for_ else phase.end_s,
        amount=block.ms or block.kbps or 0.0,
        probability=1.0 if block.probability is None else block.probability,
        proxy=proxy,
        commands=(start, stop, folder) if start else None,
        context=_held(block.context, folder),
    )


def _held(given: str | Opaque | None, folder: str) -> Held | None:
    return None if given is None else Held.of(given.value if isinstance(given, Opaque) else given, folder)
