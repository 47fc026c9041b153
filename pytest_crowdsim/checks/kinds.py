"""Runs the kind of check that a plan asks for, in a thread and on an event loop of its own.

The caller's loop may be serving the target, and the brake must work even when that blocks it.
"""

import asyncio
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import replace

from ..engine.calls.watchdog import main_thread_recoverable
from ..model.plan import Plan
from .frame import Finished, Setting
from .sequence import whole_check


def start_check(plan: Plan, setting: Setting, probed: bool = False) -> Future[Finished]:
    thread = ThreadPoolExecutor(1, "crowdsim")
    running = thread.submit(asyncio.run, whole_check(plan, setting, probed))
    thread.shutdown(wait=False)
    return running


def run_check(plan: Plan, setting: Setting, probed: bool = False) -> Finished:
    running = start_check(plan, setting, probed)
    try:
        while not wait([running], timeout=0.2).done:
            pass  # signal handlers run only in this thread, and only when it wakes
    except BaseException:
        setting.stop.ask("its caller, such as a test's timeout")
        wait([running])
        raise
    return running.result()


async def await_check(plan: Plan, setting: Setting) -> Finished:
    with main_thread_recoverable() if plan.target.calls else nullcontext():
        running = asyncio.wrap_future(start_check(plan, replace(setting, callers_loop=asyncio.get_running_loop())))
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            setting.stop.ask("the cancellation of its task")
            await asyncio.wait([running])
            raise
