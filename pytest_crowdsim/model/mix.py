"""The order in which classes take their turns: in exact proportion, with no chance in it.

A class with share s has its k-th turn at position (k + 1/2) / s. Sorting every class's positions gives the order.
Positions are integers whose remainder is the class, so a block of turns is a sort of ranges, all done in C.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

_UNIT = 1 << 24  # positions per arrival


class Mix:
    def __init__(self, shares: Sequence[float]) -> None:
        self._classes = len(shares)
        gaps = {index: round(_UNIT / share) for index, share in enumerate(shares) if share > 1e-15}
        self._turns = [(gap // 2 * self._classes + index, gap * self._classes) for index, gap in gaps.items()]

    def blocks(self, arrivals: int, skipping: int = 0) -> Iterator[list[int]]:
        """Class indexes, about `arrivals` at a time, without end."""
        low = self._position(skipping)
        while True:
            high = low + self._position(arrivals)
            ranges = (range(low + (first - low) % gap, high, gap) for first, gap in self._turns)
            yield [position % self._classes for position in sorted(chain.from_iterable(ranges))]
            low = high

    def counts(self, arrivals: int, skipping: int = 0) -> Counter[int]:
        """Each class's turns among the first `arrivals` that `blocks` gives, without listing them all."""
        skipped = skipping + max(0, arrivals - 2 * self._classes - ((skipping + arrivals) >> 20) - 1)
        counts = self._before(skipped)
        counts.subtract(self._before(skipping))
        rest = chain.from_iterable(self.blocks(self._classes, skipped))
        counts.update(next(rest) for _ in range(arrivals - counts.total()))
        return counts

    def _before(self, arrivals: int) -> Counter[int]:
        below = self._position(arrivals)
        return Counter({first % self._classes: max(0, -((first - below) // gap)) for first, gap in self._turns})

    def _position(self, arrivals: int) -> int:
        return arrivals * _UNIT * self._classes
