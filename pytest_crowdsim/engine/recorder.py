"""Samples -> slices. The load path only appends to lists; they are folded in a batch at each pulse."""

import math
from collections import Counter
from collections.abc import Sequence

from ..model.histogram import Histogram
from ..model.plan import Plan, Segment
from ..model.slices import PARTS, Place, Slice, Tally
from .marks import JUDGED, STATUS_MASK, hit_bit, seen_bit


class Cell:
    """Samples of one place that have not been reported yet."""

    __slots__ = ("answers", "latencies_s", "net_latencies_s", "place", "tally")

    def __init__(self, place: Place) -> None:
        self.place = place
        self.latencies_s: list[float] = []
        self.net_latencies_s: list[float] = []
        self.answers: list[int] = []
        self.tally = Tally()  # the rare outcomes go straight here


class Cells(dict[int, Cell]):
    """Those of one time, by class. Each is made when it is first needed."""

    def __init__(self, when: tuple[int, int, int]) -> None:
        self.last_due = 0.0
        self._when = when

    def __missing__(self, class_index: int) -> Cell:
        cell = self[class_index] = Cell(Place(*self._when, class_index))
        return cell


class Recorder:
    def __init__(self, plan: Plan) -> None:
        self._layers = range(len(plan.layers))
        self._cells: dict[tuple[int, int, int], Cells] = {}

    def cells(self, segment: int, part: int, second: int, last_due: float) -> Cells:
        when = (segment, part, second)
        if when not in self._cells:
            self._cells[when] = Cells(when)
        cells = self._cells[when]
        cells.last_due = max(cells.last_due, last_due)
        return cells

    def flush(self, settled: float) -> list[Slice]:
        """What is new. No arrival due before `settled` is still open, so those cells can go."""
        slices = []
        for when, cells in list(self._cells.items()):
            slices += [
                self._fold(cell) for cell in cells.values() if cell.latencies_s or cell.tally.drops or cell.tally.events
            ]
            if cells.last_due < settled:
                del self._cells[when]
        return slices

    def _fold(self, cell: Cell) -> Slice:
        tally, cell.tally = cell.tally, Tally()
        tally.latency = Histogram.of_seconds(cell.latencies_s)
        tally.net_latency = Histogram.of_seconds(cell.net_latencies_s)
        for answer, times in Counter(cell.answers).items():
            status = answer & STATUS_MASK
            tally.statuses[status] += times
            if status >= 400 and not answer & JUDGED:
                tally.failures[status] += times
            for layer in self._layers:
                if answer & seen_bit(layer):
                    tally.cache_seen[layer] += times
                    tally.cache_hits[layer] += times if answer & hit_bit(layer) else 0
        cell.latencies_s, cell.net_latencies_s, cell.answers = [], [], []
        return Slice(cell.place, tally)


class Calendar:
    """The cells for a request that no schedule foresaw, such as a session's second."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self.begin(0.0, ())

    def begin(self, epoch: float, segments: Sequence[Segment]) -> None:
        self._epoch, self._segments = epoch, segments
        self._from = self._until = 0.0

    def at(self, due: float) -> Cells:
        if not self._from <= due < self._until:
            at_s = due - self._epoch
            segment = next((each for each in self._segments if at_s < each.end_s), self._segments[-1])
            part_s = segment.duration_s / PARTS
            # The sessions that outlast the last step belong to it, in a part of their own.
            part, second = min(PARTS, max(0, int((at_s - segment.start_s) / part_s))), math.floor(at_s)
            until_s = second + 1 if part == PARTS else min(second + 1, segment.start_s + (part + 1) * part_s)
            from_s = max(second, segment.start_s + part * part_s)
            self._from, self._until = self._epoch + from_s, self._epoch + until_s
            self._cells = self._recorder.cells(segment.index, part, second, max(due, self._until))
        return self._cells

    def apart(self, segment: int, now: float, part: int = PARTS) -> Cells:
        """For what ends now, and belongs to a step that may be long over."""
        return self._recorder.cells(segment, part, math.floor(now - self._epoch), now)
