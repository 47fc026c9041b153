"""Turns the schedule into arrivals, a batch ahead: bytes for a plain class, and a flow for anything more."""

from collections.abc import Iterator, Mapping

from ..model.plan import Segment, Target
from ..model.slices import SESSIONS
from .actions import Actions
from .client import Client
from .disturbing import Disturber
from .filling import Numbers
from .flows import Flow, Flows, Steps
from .lane import Arrival
from .messages import Go, Setup
from .recorder import Calendar, Cells, Recorder
from .requests import Requests
from .schedule import Numbering, batches
from .sessions import Sessions


class Preparer:
    def __init__(
        self,
        setup: Setup,
        clients: Mapping[Target | None, Client],
        recorder: Recorder,
        flows: Flows,
    ) -> None:
        plan = self._plan = setup.permit.plan
        self._share, self._client, self._recorder, self._flows = setup.share, clients[None], recorder, flows
        requests = [Requests(each, setup.target, setup.run_id, plan.reuses_connections) for each in plan.classes]
        self._plain = [not (plan.journey or each.scripted) for each in plan.classes]
        self._makers, self._moduli = zip(
            *(
                each.maker(len(requests)) if plain else (bytes, 1)
                for each, plain in zip(requests, self._plain, strict=True)
            ),
            strict=True,
        )
        self._numbering = Numbering(plan) if plan.scripted else None
        self._calendar = Calendar(recorder)
        self._actions = Actions(setup, clients, flows)
        self._disturber = Disturber(plan, self._actions, self._calendar) if plan.faults else None
        self._epoch = 0.0
        self._sessions = plan.journey and Sessions(setup, plan.journey, self._actions, flows, self._calendar)

    @property
    def open_sessions(self) -> int:
        return self._sessions.open if self._sessions else 0

    def take_signups(self) -> list[str]:
        signups, self._actions.signups = self._actions.signups, []
        return signups

    def arrivals(self, order: Go) -> Iterator[list[Arrival]]:
        makers, moduli = self._makers, self._moduli
        self._epoch = order.epoch
        self._calendar.begin(order.epoch, order.segments)
        for segment in order.segments:
            start = order.epoch + segment.start_s
            self._client.opening.rate_rps = segment.rate_rps * self._plan.fan_out / self._share.workers
            numbering = None if segment.signs_in else self._numbering
            for batch in batches(self._plan, segment, self._share, numbering):
                cells = self._recorder.cells(segment.index, batch.part, batch.second, start + batch.due_s[-1])
                drawn = zip(batch.due_s, batch.classes, batch.draws, strict=True)
                if self._numbering:
                    numbers = batch.numbers or [()] * len(batch.due_s)
                    yield [
                        self._arrival(segment, start + due_s, cells, index, draw, its_numbers)
                        for (due_s, index, draw), its_numbers in zip(drawn, numbers, strict=True)
                    ]
                else:
                    yield [
                        (start + due_s, cells[index], makers[index](draw % moduli[index]), None)
                        for due_s, index, draw in drawn
                    ]

    def _arrival(self, segment: Segment, due: float, cells: Cells, index: int, draw: int, numbers: Numbers) -> Arrival:
        steps: Steps[None]
        if self._disturber and (faults := self._disturber.drawn(due - self._epoch, draw)):
            steps = self._disturber.arrival(faults, segment.index, index, due, draw, numbers)
            return due, cells[index], b"", Flow(self._flows, steps, due, measured=False)
        if self._plain[index]:
            return due, cells[index], self._makers[index](draw % self._moduli[index]), None
        if segment.signs_in and self._actions.accounts:
            steps = self._actions.accounts.login(None, due, cells[index])
        elif not self._sessions:
            steps = self._actions.arrival(index, due, cells[index], draw, numbers)
        elif segment.only_class is None:
            index, steps = SESSIONS, self._sessions.arrival(segment.index, due, draw, numbers)
        else:
            steps = self._sessions.first_request(due, draw, numbers)
        return due, cells[index], b"", Flow(self._flows, steps, due)
