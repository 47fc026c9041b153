"""Threads that cannot keep a process alive, which the standard pool's do when a call never returns."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any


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


class LeavableExecutor(ThreadPoolExecutor):
    """For a call's own `asyncio.to_thread`."""

    def __init__(self, most: int) -> None:
        super().__init__(most)
        self._leavable = Threads(most)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()

        def job() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*arguments, **keywords))
                except BaseException as error:
                    future.set_exception(error)

        self._leavable.run(job)
        return future
