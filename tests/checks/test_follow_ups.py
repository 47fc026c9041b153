import json
import time
from pathlib import Path

import pytest

from pytest_crowdsim.archive.store import Archive, output_folder
from pytest_crowdsim.checks import sequence
from pytest_crowdsim.checks.frame import Setting
from pytest_crowdsim.checks.kinds import run_check
from pytest_crowdsim.safety import Policy
from tests.support.model import Fate, queue, simulate
from tests.support.profiles import SERVER_COMMAND, plan_of, profile, result_of
from tests.support.server import answer

RAMP = {"start": 80, "peak": 160, "steps": 2, "step_dur": 3, "hold": 0, "slo": {"max_p95_ms": 300}}


@pytest.fixture
def modelled(server, monkeypatch):
    """Runs a whole check, gates and archive included, with each run's load sent to the next of these models."""

    def check(models, policy=None, safe_peak_rps=None, **options):
        async def measure(site, _folder, _setting):
            return simulate(site.permit.plan, next(models))

        monkeypatch.setitem(sequence._KINDS, "load", sequence.Kind(measure, sequence.without_load))
        plan = plan_of(profile(server.url), safe_peak_rps=safe_peak_rps, **(RAMP | options))
        return run_check(plan, Setting(policy or Policy(), Archive(output_folder(Path.cwd())))).result

    return check


def queues(*capacities):
    return iter([queue(each) for each in capacities])


def others(result):
    return [(each.why, each.rates, each.verdict) for each in result.follow_ups]


def test_recalibrating_places_the_knee_and_leaves_the_check_failed(modelled, out):
    result = modelled(queues(30, 30, 30), recalibrate=True)
    assert others(result) == [("recalibrate", "40 to 80 req/s", "fail"), ("recalibrate", "20 to 40 req/s", "fail")]
    assert (result.verdict, result.knee.clean_rps, result.knee.crossed_rps) == ("fail", 20, 40)
    stored = [json.loads(path.read_text()) for path in sorted(out.glob("*/summary.json"))]
    assert [each["follows"] for each in stored] == [None, result.run_id, result.run_id]
    assert stored[0]["reason"] == result.reason


def test_an_easier_ramp_that_passes_does_not_make_the_check_pass(modelled):
    result = modelled(queues(30, 500), recalibrate=True)
    assert (result.verdict, others(result)) == ("fail", [("recalibrate", "40 to 80 req/s", "pass")])


@pytest.mark.parametrize(("floor", "runs"), [(None, 3), (30, 1), (41, 0)])
def test_it_halves_three_times_at_most_and_not_below_the_floor(modelled, floor, runs):
    assert len(modelled(queues(5, 5, 5, 5), recalibrate=True, recalibrate_floor=floor).follow_ups) == runs


@pytest.mark.parametrize("fate", [Fate(status=404), Fate(status=500), Fate(0.4)])
def test_only_a_failure_of_capacity_is_recalibrated(modelled, fate):
    result = modelled(iter([lambda *_: fate]), recalibrate=True)
    assert result.follow_ups == []
    assert "not one of capacity" in result.reason


@pytest.mark.parametrize(("held_capacity", "verdict", "knee"), [(100, "pass", 80), (70, "fail", None)])
def test_certifying_holds_the_knee_or_withdraws_it(modelled, held_capacity, verdict, knee):
    result = modelled(queues(100, held_capacity), certify=True, certify_hold=5, expect={"min_knee_rps": 80})
    assert (result.verdict, result.knee.clean_rps, result.knee.sustained) == (verdict, knee, bool(knee))
    assert others(result) == [("certify", "80 req/s", verdict)]


@pytest.mark.parametrize(("capacity", "options"), [(30, {}), (500, {"hold": 3})])
def test_a_refused_or_sustained_knee_is_not_certified(modelled, capacity, options):
    assert modelled(queues(capacity), certify=True, **options).follow_ups == []


def test_a_follow_up_does_not_inherit_the_override(modelled):
    result = modelled(queues(500), Policy(override_typed=True), safe_peak_rps=100, certify=True)
    assert (others(result), result.knee.sustained) == ([("certify", "160 req/s", "gate")], False)


def test_a_discard_is_repeated_and_a_fail_is_not(modelled):
    def paused(*_):
        return Fate(dropped=True)

    result = modelled(iter([paused, queue(30), queue(500)]), retry_discards=5)
    assert (result.verdict, others(result)) == ("fail", [("retry", "80 to 160 req/s", "discard")])
    result = modelled(iter([paused, paused, queue(500)]), retry_discards=1)
    assert (result.verdict, len(result.follow_ups)) == ("discard", 1)


def test_a_follow_up_waits_for_the_queue_that_the_run_before_left(server):
    free_at = 0.0

    def queued(request):
        nonlocal free_at
        first_run = request.headers["x-crowdsim-run"] == server.requests[0].headers["x-crowdsim-run"]
        free_at = max(free_at, time.monotonic()) + (0.1 if first_run else 0.001)
        return [free_at - time.monotonic(), answer()]

    server.routes["/"] = queued
    result = result_of(profile(server.url), recalibrate=True, **(RAMP | {"step_dur": 1, "peak": 100}))
    assert result.cut > 0
    assert others(result) == [("recalibrate", "40 to 50 req/s", "pass")]


def test_a_commands_cpu_and_memory_are_recorded():
    result = result_of(profile({"command": SERVER_COMMAND}), rate=500, duration=1.6)
    cpu, memory = result.server_metrics
    assert 0 < cpu.step_means[0] <= 110
    assert 5 < memory.step_means[0] < 200
