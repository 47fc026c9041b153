"""What an arrival of a scripted class does."""

from collections.abc import Mapping

from ..model.plan import RequestClass, Target
from .accounts import Account, Accounts
from .client import Client
from .cookies import Jar
from .filling import Numbers, Values, supplier
from .flows import Flows, Steps
from .messages import Setup
from .recorder import Cell
from .replies import Reply
from .scripts import Credentials, Script, record


class Visitor:
    """What lasts from one request of a session to the next."""

    __slots__ = ("account", "jar", "values")

    def __init__(self, values: Values, jar: Jar | None) -> None:
        self.values, self.jar = values, jar
        self.account: Account | None = None


class Actions:
    def __init__(self, setup: Setup, clients: Mapping[Target | None, Client], flows: Flows) -> None:
        plan, share = setup.permit.plan, setup.share

        def script(spec: RequestClass) -> Script:
            return Script(spec, setup.target, setup.run_id, plan.reuses_connections, clients[spec.elsewhere])

        self.scripts = [script(spec) for spec in plan.classes]
        self.signups: list[str] = []  # since the last pulse
        self._supplies = [supplier(spec.names, plan.feeders, setup.tag) for spec in plan.classes]
        self.accounts = Accounts(plan.auth, share, script, flows) if plan.auth else None

    def arrival(self, index: int, due: float, cell: Cell, draw: int, numbers: Numbers) -> Steps[None]:
        script = self.scripts[index]
        if script.spec.kind == "login" and self.accounts:
            return (yield from self.accounts.login(script, due, cell))
        reply, fault = yield from self.attempt(index, due, cell, draw, numbers)
        return record(cell, due, reply, fault)

    def attempt(
        self, index: int, due: float, cell: Cell, draw: int, numbers: Numbers
    ) -> Steps[tuple[Reply, int | str | None]]:
        script, visitor = self.scripts[index], Visitor(self._supplies[index](draw, numbers), None)
        reply = yield from self.request(script, visitor, due, cell, draw)
        return reply, script.inspector.fault(reply, visitor.values)

    def request(
        self, script: Script, visitor: Visitor, due: float, cell: Cell, draw: int, path: str | None = None
    ) -> Steps[Reply]:
        if script.spec.kind == "authed" and self.accounts:
            return self._authorised(self.accounts, script, visitor, due, cell, draw)
        request = script.request(draw, visitor.values, path, visitor.jar)
        if script.spec.kind == "signup":
            self.signups.append(str(visitor.values["email"]))
        return script.exchange(request, due, cell, visitor.jar)

    def _authorised(
        self, accounts: Accounts, script: Script, visitor: Visitor, due: float, cell: Cell, draw: int
    ) -> Steps[Reply]:
        def send(start: float, credentials: Credentials) -> Steps[Reply]:
            return script.exchange(
                script.request(draw, visitor.values, None, visitor.jar, credentials), start, cell, visitor.jar
            )

        reply, visitor.account = yield from accounts.authorised(send, due, cell, visitor.account)
        return reply
