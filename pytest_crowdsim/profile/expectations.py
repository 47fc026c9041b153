"""A check's `expect` as a flat list, and whether the plan can give evidence for it."""

from collections.abc import Iterator, Sequence

from ..model import arrivals, words
from ..model.mix import Mix
from ..model.plan import Expectation, Segment
from .options import ClassExpect, Expect
from .problems import Loc, Problem
from .selection import Selection


def expectations(expect: Expect | None) -> Iterator[Expectation]:
    scopes: dict[str | None, ClassExpect] = {None: expect, **expect.classes} if expect else {}  # type: ignore[dict-item]
    for class_name, scope in scopes.items():
        for key in ClassExpect.model_fields:
            limits = getattr(scope, key)
            for layer, limit in limits.items() if isinstance(limits, dict) else [(None, limits)]:
                if limit is not None:
                    yield Expectation(key, limit, class_name, layer)
    if expect and expect.min_concurrent_users:
        yield Expectation("min_concurrent_users", expect.min_concurrent_users)


def unsupported(
    selection: Selection,
    steps: Sequence[Segment],
    shares: Sequence[float],
    expect: Expect | None,
    where: tuple[str, ...] = ("expect",),
) -> Iterator[Problem]:
    names = [each.name or "" for each in selection.classes]
    mix = Mix(shares)
    poisson, seed = selection.options.arrivals == "poisson", selection.options.seed or 0
    planned = [mix.counts(round(arrivals.planned(step, poisson, seed) * selection.fan_out)) for step in steps]
    for loc, each in selection.weightless.items():
        if each.max_p95_ms is not None or each.max_failed_rate is not None:
            fix = "give it a weight, or leave it out with skip_classes"
            yield Problem(loc, f"{each.name} has a limit of its own but a weight of 0; {fix}")
    for index, each in enumerate(selection.classes):
        has_limit = each.max_p95_ms is not None or each.max_failed_rate is not None
        if has_limit and not any(counts[index] for counts in planned):
            loc = selection.loc_of(each)
            fix = "raise its weight, the rate or the duration"
            yield Problem(loc, f"{each.name} has a limit of its own but is too rare to be sent at all; {fix}")

    last = steps[-1]
    layers = [layer.name for layer in selection.reading.block.cache_headers]
    for wanted in expectations(expect):
        place = _place(selection, wanted, where)
        if wanted.class_name is not None and wanted.class_name not in names:
            fix = words.suggestion(wanted.class_name, names)
            yield Problem(place, f"this run sends no class named {wanted.class_name}; {fix}")
            continue
        class_index = None if wanted.class_name is None else names.index(wanted.class_name)
        samples = planned[-1].total() if class_index is None else planned[-1][class_index]
        needed = wanted.samples_needed
        if wanted.key == "min_rps" and class_index is None:
            samples = round(samples / selection.fan_out)  # of a journey, it counts sessions
        if wanted.layer is not None and wanted.layer not in layers:
            yield Problem(place, f"names no layer under cache_headers; {words.suggestion(wanted.layer, layers)}")
        elif samples < needed:
            said = f"needs {words.counted(needed, 'sample')}, and the last step sends {samples}"
            yield Problem(place, f"{said}; raise the rate or the duration")
        elif wanted.key == "min_rps" and wanted.limit > samples / last.duration_s * (1 + 1e-9):
            asked = words.rps(samples / last.duration_s)
            yield Problem(place, f"is above the {asked} that the last step sends; lower it, or raise the rate")
    if expect and expect.min_knee_rps and expect.min_knee_rps > last.rate_rps:
        said = f"is above the peak of {words.rps(last.rate_rps)}, so no step could show it"
        yield Problem(
            selection.place("expect", "min_knee_rps"), f"{said}; lower it, or raise the peak and any rate_rps"
        )


def _place(selection: Selection, wanted: Expectation, where: tuple[str, ...]) -> Loc:
    scope = () if wanted.class_name is None else ("classes", wanted.class_name)
    return selection.place(*where, *scope, wanted.key, *filter(None, [wanted.layer]))
