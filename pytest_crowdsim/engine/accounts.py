"""One worker's accounts, and the tokens or cookies that they hold.

Each account belongs to one worker. Until its password has worked, it has one sign-in out at a time, and one refusal
retires it: so we do not lock it. An account has one renewal out at a time, and others wait for that one. An arrival
that waits too long is dropped like any other that is late, and never sent in a burst.
"""

import math
from collections import deque
from collections.abc import Callable
from time import perf_counter

from ..model.plan import Auth, RequestClass
from .client import LATEST_START_S
from .cookies import Jar
from .credentials import credentials_in, life_s
from .filling import Values
from .flows import CUT, Flow, Flows, Steps, wake
from .recorder import Cell
from .replies import MOST_READ, Reply, dropped
from .schedule import Share
from .scripts import Credentials, Script, record, unsent

REFUSALS = (400, 401, 403, 422, 423)
MOST_DOUBTS = 2  # other 4xx answers to a password that has never worked
REST_S = 1.0  # after a sign-in that failed for another reason
LEAST_AGE_S = 0.25  # a token that is rejected sooner has not expired, and another would fare no better
LEAST_LEARNT_LIFE_S = 1.0

Session = tuple[Credentials, Values]


class Account:
    def __init__(self, username: str, password: str, spread: float) -> None:
        self.values: Values = {"username": username, "password": password}
        self.renews_after = 0.6 + 0.25 * spread  # of a token's life; accounts differ, so they do not renew together
        self.credentials: Credentials | None = None
        self.issued_at = self.rests_until = 0.0
        self.renew_at = math.inf
        self.least_age_s = LEAST_AGE_S
        self.proven = self.has_served = self.retired = self.renewing = False
        self.pending = self.doubts = 0  # sign-ins that are out, and that may have been refusals

    @property
    def on_trial(self) -> bool:
        return self.pending > 0 and not self.proven


class Accounts:
    def __init__(self, auth: Auth, share: Share, script: Callable[[RequestClass], Script], flows: Flows) -> None:
        self._auth, self._flows = auth, flows
        self._sign_in = script(auth.sign_in)
        self._refresh, self._logout = (script(each) if each else None for each in (auth.refresh, auth.logout))
        self._most_holders = max(1, share.of(auth.sessions))
        mine = auth.accounts[share.worker :: share.workers]
        self._turns = deque(Account(*pair, number * 0.618 % 1) for number, pair in enumerate(mine))
        self._holders: deque[Account] = deque()  # those that requests are sent for
        self._waiting: list[Flow] = []  # for any sign-in to end
        self._pending = 0
        self._rests_until = 0.0  # before one more account is tried in place of those that cannot sign in
        self._learnt_life_s = math.inf  # of tokens that do not say

    def login(self, script: Script | None, due: float, cell: Cell) -> Steps[None]:
        """An arrival that measures one sign-in. With no script, it opens a session before the run."""
        while (account := self._next_account()) is None and self._pending:
            yield self._waiting
            if perf_counter() - due > LATEST_START_S:
                return record(cell, due, dropped("accounts"), None)
        if account is None:
            return record(cell, due, unsent(cell, due, "no_account"), "no_account")
        waited_s, ends = max(0.0, perf_counter() - due), self._logout if script else None
        reply, fault, session = yield from self._obtain(script or self._sign_in, account, cell, keep=not ends)
        if ends and session:
            cell.tally.events["aside"] += 1
            left = yield from ends.exchange(ends.request(0, session[1], credentials=session[0]), perf_counter(), cell)
            if not left.dropped and ends.inspector.fault(left, {}) not in (None, CUT):
                fault = "logout"
        reply.own_s += waited_s
        return record(cell, due, reply, fault)

    def authorised(
        self, send: Callable[[float, Credentials], Steps[Reply]], due: float, cell: Cell, account: Account | None = None
    ) -> Steps[tuple[Reply, Account | None]]:
        """Sends with a token, and once more with a new one if that is rejected. Waiting for one is our own delay."""
        start = due
        if account is None or account.credentials is None or due >= account.renew_at:
            account = self._refreshed(account, cell) or self._next_holder(cell)
        if account is None:
            account = yield from self._any_holder(cell)
            start = perf_counter()
        if account is None or (used := account.credentials) is None:
            return unsent(cell, due, CUT if self._flows.stopped else "sign_in"), None
        if start - due > LATEST_START_S:
            return dropped("accounts"), None
        reply = yield from send(start, used)
        if reply.rejects_credentials and (yield from self._replaced(account, used, cell)) and account.credentials:
            cell.tally.events["aside"] += 1
            reply = yield from send(start := perf_counter(), account.credentials)
            account.least_age_s = 2 * account.least_age_s if reply.rejects_credentials else LEAST_AGE_S
        account.has_served |= reply.head is not None and not reply.rejects_credentials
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

    def _refreshed(self, account: Account | None, cell: Cell) -> Account | None:
        """The account, if it has a token. One that is getting old is renewed behind the scenes."""
        if account and perf_counter() >= account.renew_at:
            self._renew(account, cell)
        return account if account and account.credentials else None

    def _next_holder(self, cell: Cell) -> Account | None:
        holders = self._holders
        for _ in range(len(holders)):
            holders.rotate(-1)
            if account := self._refreshed(holders[-1], cell):
                return account
        return None

    def _any_holder(self, cell: Cell) -> Steps[Account | None]:
        renewing = any(each.renewing for each in self._holders)
        if not renewing and perf_counter() >= self._rests_until and (spare := self._next_account()):
            self._hold(spare)
            self._renew(spare, cell)
        while not (account := next((each for each in self._holders if each.credentials), None)):
            if not any(each.renewing or each.on_trial for each in self._holders):
                break
            yield self._waiting
        return account

    def _replaced(self, account: Account, used: Credentials, cell: Cell) -> Steps[bool]:
        if account.credentials is used:
            age_s = perf_counter() - account.issued_at
            if used[0] == "Cookie" and not account.has_served:  # that cookie came with a refusal
                account.credentials, account.retired = None, True
                return False
            if age_s < account.least_age_s:
                return False
            if account.has_served and age_s >= LEAST_LEARNT_LIFE_S:
                self._learnt_life_s = age_s
            account.credentials, account.renew_at = None, 0.0
            self._renew(account, cell)
        while account.credentials is None and account.renewing:
            yield self._waiting
        return True

    def _renew(self, account: Account, cell: Cell) -> None:
        def renewal() -> Steps[None]:
            refresh = self._refresh if account.values.get("refresh_token") else None
            for script in filter(None, (refresh, self._sign_in)):
                cell.tally.events["aside"] += 1
                if (yield from self._obtain(script, account, cell, keep=True))[2]:
                    break
            account.renewing = False
            wake(self._waiting)

        now = perf_counter()
        if not (account.renewing or account.on_trial or account.retired or now < account.rests_until):
            account.renewing = True
            self._flows.spawn(renewal(), now, measured=False)

    def _obtain(
        self, script: Script, account: Account, cell: Cell, keep: bool
    ) -> Steps[tuple[Reply, int | str | None, Session | None]]:
        """The reply, its fault, and the session that it opened."""
        jar, values = Jar(), dict(account.values)
        account.pending += 1
        self._pending += 1
        reply = yield from script.exchange(script.request(0, values), perf_counter(), cell, jar, reads=MOST_READ)
        account.pending -= 1
        self._pending -= 1
        fault = script.inspector.fault(reply, values)
        credentials = None if fault or reply.dropped else credentials_in(self._auth, reply, jar, values)
        if credentials:
            account.proven = True
            if keep and not account.retired:
                self._keep(account, (credentials, values), life_s(self._auth, reply, credentials))
        elif script is not self._refresh:
            fault = fault or ("no_token" if reply.head else None)
            self._rest(account, reply.head.status if reply.head else None)
        wake(self._waiting)
        return reply, fault, (credentials, values) if credentials else None

    def _rest(self, account: Account, status: int | None) -> None:
        now = perf_counter()
        account.rests_until, self._rests_until = now + REST_S, now + REST_S / 4
        if status and status < 500 and not account.proven:  # a form may answer a wrong password with 200
            account.doubts += MOST_DOUBTS if status < 400 else 1
        account.retired |= status in REFUSALS or account.doubts >= MOST_DOUBTS

    def _hold(self, account: Account) -> None:
        if account in self._holders:
            return
        if len(self._holders) >= self._most_holders:
            self._holders = deque(each for each in self._holders if each.credentials or each.renewing)
        if len(self._holders) < self._most_holders:
            self._holders.append(account)

    def _keep(self, account: Account, session: Session, declared_life_s: float | None) -> None:
        self._hold(account)
        (account.credentials, account.values), account.issued_at = session, perf_counter()
        self._learnt_life_s *= 1 + 0.05 / self._most_holders  # one revoked token must not set the pace for good
        lasts_s = (declared_life_s or self._learnt_life_s) * account.renews_after
        account.renew_at = account.issued_at + max(LEAST_AGE_S, lasts_s)
