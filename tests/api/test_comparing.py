"""A search and a comparison over real sockets, kept short."""

import time

import pytest

import pytest_crowdsim as crowdsim
from tests.support.profiles import profile
from tests.support.server import answer

ALLOWED = {"allow_hosts": ["127.0.0.1"], "safe_peak_rps": 1000}


def test_a_search_reports_the_step_that_it_held(server):
    free_at = 0.0

    def queued(_request):
        nonlocal free_at
        free_at = max(free_at, time.monotonic()) + 1 / 70
        return [free_at - time.monotonic(), answer()]

    server.routes["/"] = queued
    run = crowdsim.find_knee(server.url, start=50, peak=200, precision="20%", hold=2, **ALLOWED)
    assert 50 <= run.knee.clean_rps <= 72 < run.knee.crossed_rps
    assert run.rps == pytest.approx(run.knee.clean_rps, rel=0.03)
    assert "Rates tried" in run.report.read_text()


def test_two_urls_are_compared_path_and_all(server):
    server.routes |= {"/old": [0.01, answer()], "/new": [0.04, answer()]}
    run = crowdsim.compare(f"{server.url}/old", f"{server.url}/new", rate=100, duration=7.2, enforce=False, **ALLOWED)
    assert (run.verdict, run.comparison.p95.outcome) == ("fail", "worse")
    assert run.comparison.p95.low < run.comparison.p95.change < run.comparison.p95.high
    assert (run.path / "baseline-slices.jsonl").read_text()


def test_both_sides_go_through_the_gates_before_either_is_contacted(server):
    with pytest.raises(pytest.fail.Exception, match="localhost is not in allow_hosts"):
        crowdsim.compare(f"http://localhost:{server.port}", server.url, rate=50, **ALLOWED)
    assert server.connections == 0


def test_two_finished_runs_give_changes_and_no_verdict(server):
    server.routes["/"] = [0.01, answer()]
    first = crowdsim.load(profile(server.url), rate=50, duration=0.5)
    server.routes["/"] = [0.1, answer()]
    second = crowdsim.load(profile(server.url), rate=50, duration=0.5)
    changes = crowdsim.compare(first, second)
    assert changes.p50.change == pytest.approx(second.p50_ms / first.p50_ms - 1)
    assert crowdsim.compare(first.path, "latest").p50 == changes.p50
    with pytest.raises(TypeError, match="no verdict"):
        bool(changes)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"kind": "compare", "rate": 10}, "needs a baseline"),
        ({"kind": "compare", "baseline": "a", "candidate": "a"}, "needs a rate"),
        ({"kind": "compare", "baseline": "b", "candidate": "a", "rate": 10}, "baseline: .* no target named b"),
        ({"kind": "compare", "baseline": "a", "candidate": "a", "rate": 1}, "raise it to 6m"),
        ({"check": "ab", "target": "a"}, "nothing would be compared"),
        ({"kind": "knee", "rate": 10}, "rate: belongs to kind load or compare"),
        ({"kind": "knee", "hold": 0}, "only a rate that it held"),
        ({"kind": "knee", "precision": "0.1%"}, "0.5% or more"),
        ({"precision": "5%"}, "belongs to kind knee"),
        ({"certify_hold": 5}, "without certify"),
    ],
)
def test_options_that_do_not_fit_the_kind_are_errors(options, said):
    targets = {"default": "a", "list": {name: {"base_url": "http://127.0.0.1:9"} for name in "az"}}
    checks = {"ab": {"kind": "compare", "baseline": "a", "candidate": "z", "rate": 50}}
    data = profile(None, targets=targets, checks=checks)
    with pytest.raises(crowdsim.UsageError, match=said):
        crowdsim.load(data, **options)
