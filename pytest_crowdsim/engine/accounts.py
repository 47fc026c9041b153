"""One worker's accounts, and the tokens or cookies that they hold.

Each account belongs to one worker. Until its password has worked, it has one sign-in out at a time, and one refusal
retires it: so we can never lock it. An account has one renewal out at a time, and others wait for that one.
"""

import base64
import json
import math
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter, time

from ..model.plan import Auth, RequestClass
from .cookies import Jar
from .filling import Values
from .flows import CUT, Flow, Flows, Steps, wake
from .recorder import Cell
from .replies import MOST_READ, Reply, Unreadable
from .schedule import Share
from .scripts import Credentials, Script, record, unsent

REFUSALS = (400, 401, 403, 422, 423)
REST_S = 1.0  # after a sign-in that failed for another reason
LEAST_AGE_S = 0.25  # a token that is rejected sooner has not expired, and another would fare no better
_SESSION_COOKIE = re.compile(r"(?!.*[cx]srf).*(sess|sid|auth|token|jwt|log|identity)", re.IGNORECASE)
_USABLE = re.compile(r"[!-~]+")


class Account:
    def __init__(self, username: str, password: str, spread: float) -> None:
        self.values: Values = {"username": username, "password": password}
        self.renews_after = 0.6 + 0.25 * spread  # of a token's life; accounts differ, so they do not renew together
        self.credentials: Credentials | None = None
        self.issued_at = self.rests_until = 0.0
        self.renew_at = math.inf
        self.least_age_s = LEAST_AGE_S
        self.proven = self.retired = self.renewing = False
        self.pending = 0  # sign-ins

    @property
    def on_trial(self) -> bool:
        return self.pending > 0 and not self.proven


class Accounts:
    def __init__(self, auth: Auth, share: Share, script: Callable[[RequestClass], Script], flows: Flows) -> None:
        self._auth, self._flows = auth, flows
        self._sign_in = script(auth.sign_in)
        self._refresh, self._logout = (each and script(each) for each in (auth.refresh, auth.logout))
        self._most_holders = max(1, share.of(auth.sessions))
        mine = auth.accounts[share.worker :: share.workers]
        self._turns = deque(Account(*pair, number * 0.618 % 1) for number, pair in enumerate(mine))
        self._holders: deque[Account] = deque()  # those that requests are sent for
        self._waiting: list[Flow] = []  # for any sign-in to end
        self._busy = 0

    def login(self, script: Script | None, due: float, cell: Cell) -> Steps[None]:
        """An arrival that measures one sign-in. With no script, it opens a session before the run."""
        while (account := self._next_account()) is None and self._busy:
            yield self._waiting
        if account is None:
            return record(cell, due, unsent(cell, due, "no_account"), "no_account")
        waited_s, ends = max(0.0, perf_counter() - due), script and self._logout
        reply, fault, session = yield from self._obtain(script or self._sign_in, account, cell, keep=not ends)
        if ends and session:
            cell.tally.events["aside"] += 1
            request = ends.request(0, session[1], credentials=session[0])
            left = yield from ends.exchange(request, perf_counter(), cell)
            if not left.dropped and ends.inspector.fault(left, {}) not in (None, CUT):
                fault = "logout"
        reply.own_s += waited_s
        return record(cell, due, reply, fault)

    def authorised(
        self, send: Callable[[float, Credentials], Steps[Reply]], due: float, cell: Cell, account: Account | None = None
    ) -> Steps[tuple[Reply, Account | None]]:
        """Sends with a token, and once more with a new one if that is rejected. Waiting for one is our own delay."""
        start = due
        if account is None or account.credentials is None:
            account = self._next_holder(cell)
        if account is None:
            account = yield from self._any_holder(cell)
            start = perf_counter()
        if account is None or (used := account.credentials) is None:
            return unsent(cell, due, CUT if self._flows.stopped else "sign_in"), None
        reply = yield from send(start, used)
        if _rejected(reply) and (yield from self._replaced(account, used, cell)) and account.credentials:
            cell.tally.events["aside"] += 1
            reply = yield from send(start := perf_counter(), account.credentials)
            account.least_age_s = 2 * account.least_age_s if _rejected(reply) else LEAST_AGE_S
        reply.own_s += start - due
        return reply, account

    def _next_account(self) -> Account | None:
        turns = self._turns
        for _ in range(len(turns)):
            account = turns.popleft()
            if not account.retired:
                turns.append(account)
                if not account.on_trial:
                    return account
        return None

    def _next_holder(self, cell: Cell) -> Account | None:
        holders, now = self._holders, perf_counter()
        for _ in range(len(holders)):
            holders.rotate(-1)
            account = holders[-1]
            if now >= account.renew_at:
                self._renew(account, cell)
            if account.credentials:
                return account
        return None

    def _any_holder(self, cell: Cell) -> Steps[Account | None]:
        if not any(each.renewing for each in self._holders) and (spare := self._next_account()):
            self._hold(spare)
            self._renew(spare, cell)
        while not (account := next((each for each in self._holders if each.credentials), None)):
            if not any(each.renewing or each.on_trial for each in self._holders or self._turns):
                break
            yield self._waiting
        return account

    def _replaced(self, account: Account, used: Credentials, cell: Cell) -> Steps[bool]:
        if account.credentials is used:
            if perf_counter() - account.issued_at < account.least_age_s:
                return False
            account.credentials, account.renew_at = None, 0.0
            self._renew(account, cell)
        while account.credentials is None and account.renewing:
            yield self._waiting
        return True

    def _renew(self, account: Account, cell: Cell) -> None:
        def renewal() -> Steps[None]:
            for script in filter(None, (account.values.get("refresh_token") and self._refresh, self._sign_in)):
                cell.tally.events["aside"] += 1
                if (yield from self._obtain(script, account, cell, keep=True))[2]:  # type: ignore[arg-type]
                    break
            account.renewing = False
            wake(self._waiting)

        now = perf_counter()
        if not (account.renewing or account.on_trial or account.retired or now < account.rests_until):
            account.renewing = True
            self._flows.spawn(renewal(), now)

    def _obtain(
        self, script: Script, account: Account, cell: Cell, keep: bool
    ) -> Steps[tuple[Reply, int | str | None, tuple[Credentials, Values] | None]]:
        """The reply, its fault, and the session that it opened."""
        jar, values = Jar(), dict(account.values)
        account.pending += 1
        self._busy += 1
        reply = yield from script.exchange(script.request(0, values), perf_counter(), cell, jar, reads=MOST_READ)
        account.pending -= 1
        self._busy -= 1
        fault = script.inspector.fault(reply, values)
        credentials = None if fault or reply.dropped else self._credentials(reply, jar, values)
        if credentials:
            account.proven = True
            if keep:
                self._keep(account, credentials, values, self._life_s(reply, credentials))
        elif reply.head and script is not self._refresh:
            fault = fault or "no_token"
            # A form may answer a wrong password with 200.
            account.retired |= fault in REFUSALS or (reply.head.status < 400 and not account.proven)
        if not credentials and script is not self._refresh:
            account.rests_until = perf_counter() + REST_S
        wake(self._waiting)
        return reply, fault, credentials and (credentials, values)

    def _hold(self, account: Account) -> None:
        holders = self._holders = deque(each for each in self._holders if each.credentials or not each.retired)
        if len(holders) < self._most_holders and account not in holders:
            holders.append(account)

    def _keep(self, account: Account, credentials: Credentials, values: Values, life_s: float) -> None:
        self._hold(account)
        account.credentials, account.values, account.issued_at = credentials, values, perf_counter()
        account.renew_at = account.issued_at + max(LEAST_AGE_S, life_s * account.renews_after)

    def _credentials(self, reply: Reply, jar: Jar, values: Values) -> Credentials | None:
        auth = self._auth
        values.setdefault("refresh_token", "")
        with suppress(Unreadable):
            if isinstance(refresh := reply.at(auth.refresh_path), str):
                values["refresh_token"] = refresh
            if not auth.cookie and isinstance(token := reply.at(auth.token_path), str) and _USABLE.fullmatch(token):
                return auth.header, f"{auth.scheme} {token}".strip()
        guessed = auth.guesses_cookie and any(map(_SESSION_COOKIE.match, jar.names))
        return ("Cookie", jar.header()) if guessed or auth.cookie in jar.names else None

    def _life_s(self, reply: Reply, credentials: Credentials) -> float:
        for path in ((*self._auth.token_path[:-1], "expires_in"), ("expires_in",)):
            with suppress(TypeError, ValueError, Unreadable):
                return float(reply.at(path)) or math.inf
        with suppress(LookupError, TypeError, ValueError):  # a JWT says it itself
            claims = json.loads(base64.urlsafe_b64decode(credentials[1].split(".")[1] + "=="))
            life_s = float(claims["exp"] - claims.get("iat", time()))
            return life_s if life_s > 0 else math.inf
        return math.inf


def _rejected(reply: Reply) -> bool:
    """By a 401, or by a redirect to a sign-in page."""
    return reply.head is not None and (reply.head.status == 401 or reply.error == "redirect")
