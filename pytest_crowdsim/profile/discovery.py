"""The plan of `crowdsim discover`. It needs a target, and none of the classes that it may yet fill."""

from dataclasses import replace

from ..model.errors import UsageError
from ..model.plan import Discovery, Plan
from .options import Overrides
from .placeholders import Placeholders
from .planning import OptionNamer, make_plan, select
from .profile import Reading
from .requests import Requester
from .traffic_schema import ClassBlock

DEFAULT_LIMIT = 400


def discovery_plan(
    reading: Reading, overrides: Overrides, limit: int | None, verify: bool, name_option: OptionNamer
) -> Plan:
    if limit is not None and limit < 1:
        raise UsageError("--limit: must be 1 or more.")
    block, one_class = reading.block.discover, ClassBlock(name="page", path="/")
    reading.raise_for(problem for problem in reading.problems if problem.within(("discover",)) and not problem.warning)
    used = ("target", "targets", "headers", "safety")
    problems = [
        each
        for each in reading.problems
        if each.loc[:1] in [(key,) for key in used] and "safe_peak_rps" not in each.loc
    ]
    bare = replace(
        reading, block=reading.block.model_copy(update={"classes": [one_class], "checks": None}), problems=problems
    )
    selection = select(bare, overrides)
    plan = make_plan(selection, with_load=False, name_option=name_option)
    names = Placeholders(bare)
    sitemap = Requester(selection, plan.target, dict(plan.headers), names).request(
        one_class, ("discover",), url=(block.sitemap, ("discover", "sitemap"))
    )
    reading.raise_for(names.problems)
    return replace(
        plan, kind="discover", discovery=Discovery(sitemap, block.strip_prefix_regex, limit or DEFAULT_LIMIT, verify)
    )
