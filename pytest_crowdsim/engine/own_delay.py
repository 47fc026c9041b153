"""The generator's own delay, so that it is never held against the target.

There are two kinds.

A stall: the loop did not run when it should have, so answers lay unread. Stalls add up in `stalled_s`, and a
request is excused whatever was added while it was out.

A late start. It also excuses the requests that follow for a while: late requests leave in a bunch, and the queue
which that makes at the target can delay a later request by as much as the latest of them was late.
"""

from collections import deque

STALL_TOLERANCE_S = 0.001
LATENESS_MEMORY = 10  # pulses


class OwnDelay:
    __slots__ = ("_alive_at", "_earlier", "_latest_s", "expected_by", "late_s", "stalled_s")

    def __init__(self, now: float) -> None:
        self.stalled_s = 0.0
        self.late_s = 0.0
        self.expected_by = now + STALL_TOLERANCE_S
        self._alive_at = now
        self._latest_s = 0.0
        self._earlier: deque[float] = deque(maxlen=LATENESS_MEMORY)

    def notice(self, now: float) -> None:
        """Call before reading `stalled_s`. All the time since the loop last ran counts, as no one saw it."""
        if now > self.expected_by:
            self.stalled_s += now - self._alive_at
            self.expect(now, now)

    def expect(self, now: float, wake_at: float) -> None:
        self._alive_at, self.expected_by = now, wake_at + STALL_TOLERANCE_S

    def resume(self, now: float) -> None:
        """After a rest, which was no stall, and which has outlasted any queue that late starts made."""
        self.expect(now, now)
        self._earlier.clear()
        self._latest_s = self.late_s = 0.0

    def start(self, late_s: float) -> float:
        """For a request that starts now. Its excuse at any later time is this value plus `stalled_s`."""
        if late_s > self._latest_s:
            self._latest_s = late_s
            if late_s > self.late_s:
                self.late_s = late_s
        return self.late_s - self.stalled_s

    def forget_oldest(self) -> None:
        self._earlier.append(self._latest_s)
        self._latest_s, self.late_s = 0.0, max(self._earlier)
