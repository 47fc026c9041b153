"""Threads that cannot keep a process alive, which the standard pool's do when a call never returns."""

import threading
from collections.abc import Callable
from queue import SimpleQueue


class Threads:
    def __init__(self, most: int) -> None:
        self._most, self._started = most, 0
        self._free = threading.Semaphore(0)
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def run(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)
        if not self._free.acquire(blocking=False) and self._started < self._most:
            self._started += 1
            threading.Thread(target=self._work, name="crowdsim-call", daemon=True).start()

    def close(self) -> None:
        for _ in range(self._started):
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            job()
            self._free.release()
