"""Everything that one run sends: its classes, the data that fills them, and how it signs in."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..model import arrivals, words
from ..model.plan import Auth, Plan, RequestClass, Target
from ..model.scripts import Feeder
from ..model.urls import SIGNS_OUT
from . import pacing
from .journeys import paths_of
from .placeholders import Placeholders
from .problems import Problem
from .requests import Requester
from .rules import PATHLESS_KINDS
from .selection import Selection
from .signin import auth_of, sign_in_request, token_header
from .traffic_schema import AuthBlock, ClassBlock

_CREDENTIALS = ("authorization", "cookie")
_LEAVING = re.compile(rf"{SIGNS_OUT.pattern}|sign[-_]?up|regist|password", re.IGNORECASE)


class Traffic:
    """Without load it is a probe's, which signs nobody in."""

    def __init__(self, selection: Selection, target: Target, headers: Mapping[str, str], with_load: bool) -> None:
        self._selection, self._with_load = selection, with_load
        self._names = Placeholders(selection.reading)
        self._requester = Requester(selection, target, headers, self._names)
        self._block = selection.reading.block.auth or AuthBlock()
        blocks = [each for each in selection.classes if with_load or each.kind not in PATHLESS_KINDS]
        if selection.is_journey and not with_load and not (selection.journey and selection.journey.pages):
            blocks = blocks[:1]  # the later steps of a script need what the earlier ones leave
        rates = pacing.rates_at_peak(blocks, pacing.asked_peak(selection.options)) if with_load else [1.0] * len(blocks)
        self.classes = tuple(self._class(each, rate / sum(rates)) for each, rate in zip(blocks, rates, strict=True))
        self.auth = self._auth() if with_load else None
        self.feeders: tuple[Feeder, ...] = tuple(self._names.used.values())
        logins = sum(each.share for each in self.classes if each.kind == "login")
        self.fan_out = selection.fan_out * (1 + logins if self.auth and self.auth.logout else 1)
        self.problems = list(dict.fromkeys(self._names.problems))

    def _class(self, block: ClassBlock, share: float) -> RequestClass:
        selection, auth = self._selection, self._block
        if block.kind == "login":
            return sign_in_request(self._requester, auth, block, share)
        spec = self._requester.request(block, selection.loc_of(block), share)
        # A step that looks at its answer, or that signs out or up, may well mean to land on the sign-in page.
        may_land = block.check or spec.extracts or block.signup or _LEAVING.search(block.path or "")
        in_session = bool(
            selection.journey and not may_land and (selection.journey.pages or block is not selection.classes[0])
        )
        spec = replace(
            spec, is_signed_in=in_session or (block.kind == "authed" and not _LEAVING.search(block.path or ""))
        )
        if selection.journey and selection.journey.pages:
            return replace(spec, pool=spec.name, paths=paths_of(selection.journey, spec.name))
        if selection.journey:
            spec = replace(spec, probed=spec.probed and block is selection.classes[0])
        if block.kind == "authed" and auth.token and self._with_load:
            name, scheme = token_header(auth)
            return replace(spec, credentials=(name, f"{scheme} {auth.token}".strip()))
        if block.kind == "authed" and self._with_load and not auth.token_url:
            own = [name for name in (*block.headers, *selection.reading.block.headers) if name.lower() in _CREDENTIALS]
            if not (own or block.cookies):
                fix = "give auth a token or a token_url, or leave it out with skip_classes"
                self._names.problems.append(Problem(selection.loc_of(block), f"{block.name} needs credentials; {fix}"))
        return spec

    def _auth(self) -> Auth | None:
        block, kinds = self._block, {each.kind for each in self.classes}
        if block.token and block.token_url and kinds & {"login", "authed"}:
            self._names.problems.append(
                Problem(("auth", "token"), "cannot stand beside token_url; keep one of the two")
            )
        if "login" in kinds and not block.token_url:
            said = "a login class needs auth.token_url; add it, or leave the class out with skip_classes"
            self._names.problems.append(Problem(("auth",), said))
        signs_in = block.token_url and not block.token and kinds & {"login", "authed"}
        return auth_of(self._requester, block, "authed" in kinds) if signs_in else None


def exhausted_feeders(plan: Plan) -> Iterator[Problem]:
    for feeder in (each for each in plan.feeders if each.order == "once"):
        asked = plan.follow_ups
        if plan.search or asked.recalibrate_floor_rps or asked.certify_hold_s or asked.retry_discards:
            said = "uses each row once, and a search or a follow-up run cannot say how many it needs"
            yield Problem(("data", feeder.name), f"{said}; use a plain ramp, another order, or {{tag}}")
            continue
        segments = list(plan.segments)
        if plan.turns:
            turn = replace(segments.pop(), duration_s=plan.turns.turn_s)
            segments += [
                replace(turn, sent_before=at * arrivals.evenly(turn)) for at in range(2 * plan.turns.most_blocks)
            ]
        users = [index for index, each in enumerate(plan.classes) if plan.journey or each.uses(feeder)]
        needed = sum(
            turns[index] for turns in (arrivals.class_turns(plan, each) for each in segments) for index in users
        )
        if needed > len(feeder.rows):
            said = f"has {words.counted(len(feeder.rows), 'row')} to use once, and this run needs {needed:,}"
            yield Problem(("data", feeder.name), f"{said}; add rows, or lower the rate or the duration")
