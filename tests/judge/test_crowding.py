import pytest

from pytest_crowdsim.judge.load import judge_load
from pytest_crowdsim.judge.rulings import Evidence
from pytest_crowdsim.judge.steps import judge_step
from pytest_crowdsim.model.histogram import Histogram
from pytest_crowdsim.model.slices import StepRecord, Tally, Usage
from tests.support.profiles import plan_of, profile

SATURATED = {"machine_busy_s": 19.5, "machine_total_s": 20}


@pytest.mark.parametrize(
    ("usage", "status", "state"),
    [
        (Usage(cpu_s=6, **SATURATED), 200, "discard"),
        (Usage(cpu_s=4, **SATURATED), 200, "crossed"),
        (Usage(cpu_s=6, **SATURATED), 500, "crossed"),  # crowding explains slowness, not errors
        (Usage(bytes_in=115_000_000), 200, "discard"),
        (Usage(bytes_in=100_000_000), 200, "crossed"),
    ],
)
def test_slowness_that_we_may_have_caused_is_a_discard(usage, status, state):
    plan = plan_of(profile(slo={"max_p95_ms": 100}, safety={"generator_mbps": 100}), rate=100, duration=10)
    lenient = plan_of(profile(safety={"generator_mbps": 100}), rate=100, duration=10, expect={"max_p95_ms": 100})
    tally = Tally(Histogram.of([500_000] * 1000), Histogram.of([500_000] * 1000))
    tally.statuses[status] = 1000
    tally.failures[status] = 1000 * (status == 500)
    record = StepRecord(plan.steps[0], 10, [tally], usage=usage)
    verdict = "discard" if state == "discard" else "fail"
    assert judge_step(plan, record, None).state == state
    assert judge_load(lenient, Evidence([record])).verdict == verdict
