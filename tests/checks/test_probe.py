import pytest

from tests.support.profiles import profile, result_of
from tests.support.server import CLOSE, answer


def probe(server, paths, extra=None, **options):
    classes = [{"name": "a", "pool": "p"} | (extra or {}), {"name": "b", "pool": "p"} | (extra or {})]
    data = profile(server.url, classes=classes, pools={"p": paths}, cache_headers=[{"header": "X-Cache"}])
    return result_of(data, with_load=False, **options)


def test_the_sample_is_spread_over_the_pool_and_paced(server, out):
    server.routes["/100"] = [answer(x_cache="HIT", set_cookie="session=private-value")]
    result = probe(server, [f"/{n}" for n in range(101)])
    assert [request.path for request in server.requests] == ["/0", "/25", "/50", "/75", "/100"]
    assert server.requests[-1].at - server.requests[0].at >= 0.2
    assert (result.verdict, result.cache) == ("pass", {"X-Cache": "hit"})
    assert "private-value" not in (out / result.run_id / "probe.json").read_text()


@pytest.mark.parametrize(("paths", "verdict"), [(["/", "/missing"], "pass"), (["/", "/missing", "/broken"], "fail")])
def test_it_fails_only_when_over_half_is_unserved(server, paths, verdict):
    result = probe(server, paths)
    assert (result.verdict, bool(result.warnings)) == (verdict, verdict == "pass")


@pytest.mark.parametrize(("kind", "verdict"), [("authed", "pass"), ("plain", "fail")])
def test_401_is_served_only_where_credentials_were_held_back(server, kind, verdict):
    server.routes["/me"] = [answer(401)]
    assert probe(server, ["/me"], {"kind": kind}).verdict == verdict


def test_it_never_writes(server):
    result = probe(server, ["/order"], {"method": "POST"})
    assert [(request.method, request.path) for request in server.requests] == [("GET", "/")]
    assert "could change something" in result.warnings[0]


def test_a_pool_stops_at_its_second_timeout(server):
    result = probe(server, ["/", *["/hang"] * 4], timeout=0.2)
    assert (result.verdict, len(server.requests)) == ("fail", 3)


def test_no_answer_after_one_retry_is_unreachable(server):
    server.routes["/"] = [CLOSE]
    assert (probe(server, ["/", "/b"]).verdict, len(server.requests)) == ("unreachable", 2)


def test_proxy_variables_are_ignored(server, serve, monkeypatch):
    proxy = serve()
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    assert (probe(server, ["/"]).verdict, proxy.connections) == ("pass", 0)
