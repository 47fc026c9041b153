"""Records the CPU and memory of a command's process tree while it is under load."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from ..model.series import Series

EVERY_S = 0.5
MOST_SAMPLES = 2000


@contextmanager
def vitals(parent_pid: Callable[[], int | None], expected_s: float) -> Iterator[tuple[Series, Series]]:
    cpu, memory = Series("The command's CPU", "% of a core"), Series("The command's memory", "MB")
    done = threading.Event()

    def record() -> None:
        then, (before, _) = time.monotonic(), _read(parent_pid())
        while not done.wait(max(EVERY_S, expected_s / MOST_SAMPLES)):
            now, (used, resident) = time.monotonic(), _read(parent_pid())
            if used:
                spent_s = sum(seconds - before.get(pid, 0.0) for pid, seconds in used.items())
                cpu.samples.append((time.time() - (now - then) / 2, round(100 * max(0.0, spent_s) / (now - then), 1)))
                memory.samples.append((time.time(), round(resident / 1e6, 1)))
            then, before = now, used

    thread = threading.Thread(target=record, daemon=True)
    thread.start()
    try:
        yield cpu, memory
    finally:
        done.set()
        thread.join()


def _read(parent_pid: int | None) -> tuple[dict[int, float], int]:
    """Each descendant's CPU seconds, and their resident bytes together."""
    used, resident = {}, 0
    with suppress(psutil.Error):
        for process in psutil.Process(parent_pid).children(recursive=True):
            with suppress(psutil.Error), process.oneshot():
                resident += process.memory_info().rss
                used[process.pid] = sum(process.cpu_times()[:2])
    return used, resident
