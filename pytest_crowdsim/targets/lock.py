"""Two runs never overlap on one machine: each would be part of the other's measurement."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from ..model.errors import MissingPrerequisite

LOCK_VARIABLE = "CROWDSIM_LOCK"


def lock_path() -> Path:
    # Not TMPDIR: CI jobs on one machine often have one each.
    folder = "/tmp" if os.access("/tmp", os.W_OK) else tempfile.gettempdir()
    return Path(os.environ.get(LOCK_VARIABLE) or Path(folder, "crowdsim-run.lock"))


def machine_lock(only: str = "") -> BaseFileLock:
    """`only` names one target, for runs that a parallel recipe lets overlap."""
    return FileLock(f"{lock_path()}{only and f'.{only}'}", mode=0o666, thread_local=False)


@contextlib.asynccontextmanager
async def machine_to_ourselves(
    while_waiting: Callable[[], None], give_up: Callable[[], bool], only: str = ""
) -> AsyncIterator[None]:
    lock = machine_lock(only)
    while not lock.is_locked and not give_up():
        try:
            lock.acquire(blocking=False)
        except Timeout:
            while_waiting()
            await asyncio.sleep(0.05)
        except OSError as error:
            fix = f"remove it, or set {LOCK_VARIABLE} to a file that every run here can write"
            raise MissingPrerequisite(
                f"The run lock {lock_path()} cannot be opened ({error.strerror}); {fix}."
            ) from None
    try:
        yield
    finally:
        lock.release()
