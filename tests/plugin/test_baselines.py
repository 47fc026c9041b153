import json

import pytest

from tests.support.profiles import profile, save
from tests.support.server import answer

BOTH = ("--crowdsim-save", "main", "--crowdsim-compare", "main", "-k", "steady")


def test_a_baseline_is_built_up_and_then_fails_the_test_that_regressed(pytester, server):
    save(pytester.path, profile(server.url, checks={"steady": {"rate": 100, "duration": 0.5, "tolerance": "100%"}}))
    server.routes["/"] = [0.03, answer()]
    for _ in range(3):
        done = pytester.runpytest(*BOTH)
        done.assert_outcomes(skipped=1)
        assert done.ret == 1
    pytester.runpytest(*BOTH).assert_outcomes(passed=1)
    server.routes["/"] = [0.9, answer()]
    done = pytester.runpytest(*BOTH)
    done.assert_outcomes(failed=1)
    done.stdout.fnmatch_lines(["*Worse than baseline main: p95 changed by +*"])
    saved = json.loads((pytester.path / "crowdsim-baselines" / "main.json").read_text())
    assert [len(runs) for runs in saved["checks"].values()] == [4]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [("mian", "", "no baseline"), ("main", "<<<<<<< HEAD", "merge conflict"), ("../main", "", "cannot name")],
)
def test_a_baseline_that_cannot_be_used_stops_the_session_before_any_load(pytester, server, name, text, said):
    save(pytester.path, profile(server.url))
    (pytester.mkdir("crowdsim-baselines") / "main.json").write_text(text)
    done = pytester.runpytest("--crowdsim-compare", name)
    assert (done.ret, server.connections) == (pytest.ExitCode.USAGE_ERROR, 0)
    assert said in done.stderr.str()


def test_a_comparison_item_sets_up_and_probes_both_targets(pytester, server):
    pytester.makeconftest(f"import pytest\n@pytest.fixture\ndef old(): return '{server.url}/gone'")
    server.routes["/gone/"] = [answer(404)]
    targets = {"list": {"old": {"fixture": "old"}, "new": {"base_url": server.url}}}
    check = {"kind": "compare", "baseline": "old", "candidate": "new", "rate": 50}
    save(pytester.path, profile(None, targets=targets, checks={"ab": check}))
    done = pytester.runpytest()
    done.assert_outcomes(passed=1, failed=1)
    assert [request.path for request in server.requests] == ["/", "/gone/"]
