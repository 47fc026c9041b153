import pytest

from tests.support.profiles import profile, save

QUICK = {"rate": 50, "duration": 0.4}


@pytest.fixture
def cook(pytester, server):
    checks = {"first": QUICK | {"tags": ["smoke"]}, "second": QUICK, "long": {"rate": 20, "duration": 60}}
    save(pytester.path, profile(server.url, checks=checks))
    pytester.makepyfile("def test_no_capacity_check(): assert False")

    def run(line, *arguments):
        pytester.makeini(f"[pytest]\ncrowdsim_recipes =\n  gate: {line}")
        return pytester.runpytest_subprocess("--crowdsim-recipe", "gate", *arguments, timeout=40)

    return run


@pytest.mark.parametrize(("line", "passed"), [("tags=smoke limit=1m", 1), ("kind=load name=fir*,second", 2)])
def test_a_recipe_runs_what_it_selects_and_ends_with_a_table(cook, line, passed):
    done = cook(line)
    done.assert_outcomes(passed=passed)
    done.stdout.fnmatch_lines(["*recipe gate*", "*::first*passed*pass*", "Recipe gate passed*"])


@pytest.mark.parametrize(("line", "said"), [("tags=none", "selected no"), ("name=long limit=3s", "ran out of time")])
def test_a_recipe_without_evidence_is_not_green(cook, line, said):
    done = cook(line)
    assert (done.ret, said in done.stdout.str()) == (pytest.ExitCode.TESTS_FAILED, True)


@pytest.mark.parametrize("line", ["tag=smoke", "kind=lode", "limit=soon", "tags=,", "tags=smoke,typo"])
def test_a_recipe_that_cannot_be_read_sends_nothing(cook, server, line):
    assert (cook(line).ret, server.connections) == (pytest.ExitCode.USAGE_ERROR, 0)


def test_a_parallel_recipe_overlaps_only_different_targets(cook, pytester, server, serve, out):
    other = serve()
    checks = {"first": {"rate": 20, "duration": 4}}
    (pytester.mkdir("other") / "x").touch()
    save(pytester.path / "other", profile(other.url, checks=checks))
    save(pytester.path, profile(server.url, checks={name: {"rate": 20, "duration": 2} for name in ("first", "second")}))
    cook("name=first,second parallel").assert_outcomes(passed=3)
    ours, theirs = ([request.at for request in each.requests[-80:]] for each in (server, other))
    assert ours[-1] - ours[0] > 3.8
    assert max(ours[0], theirs[0]) < min(ours[-1], theirs[-1])
    assert sum("parallel recipe" in path.read_text() for path in out.glob("*/summary.json")) == 3


def test_a_recipe_is_not_green_for_a_test_without_a_run_or_when_narrowed(cook, pytester):
    pytester.makepyfile(test_idle="def test_idle(crowdsim): pass")
    assert cook("name=test_idle").ret == pytest.ExitCode.TESTS_FAILED
    assert "left out 1" in cook("name=first,second", "-k", "first").stdout.str()


@pytest.mark.parametrize("arguments", [("name=first,second parallel", "-k", "first"), ("name=first,typo parallel",)])
def test_a_parallel_recipe_that_lost_a_check_is_not_green(cook, arguments):
    assert cook(*arguments, "-n2").ret != pytest.ExitCode.OK
