import asyncio
import json
import sys
from itertools import count

import pytest
from h2.errors import ErrorCodes

from pytest_crowdsim import MissingPrerequisite, UsageError, load
from tests.support.certificates import server_context
from tests.support.http2_server import Http2Server, fine, replying
from tests.support.profiles import profile, result_of

QUICK = {"rate": 100, "duration": 0.4, "abort_delay": 60}


@pytest.fixture
def h2(serve):
    server = serve(kind=Http2Server)
    server.routes.clear()
    return server


def run(server, *names, method="GET", **options):
    classes = [{"name": name, "path": f"/{name}", "method": method} for name in names]
    data = profile({"base_url": server.url, "http2": True}, classes=classes, cache_headers=[{"header": "X-Cache"}])
    return result_of(data, **QUICK | options)


def test_tls_bypass_redirects_and_layers_work_as_over_http1(serve, tmp_path):
    server = serve(kind=Http2Server, tls=server_context(tmp_path, protocols=["h2"]))
    server.routes = {"/": replying(302, location="/home", set_cookie="id=1"), "/home": replying(x_cache="HIT")}
    target = {"base_url": f"https://shop.localhost:{server.port}", "bypass": "shop.localhost=127.0.0.1", "http2": True}
    keys = {"safety": {"allow_hosts": ["shop.localhost"]}, "cache_headers": [{"header": "X-Cache"}]}
    assert result_of(profile(target, **keys), **QUICK).verdict == "unreachable"
    trusted = profile(target | {"ca_file": str(tmp_path / "ca.pem")}, **keys)
    result = result_of(trusted, **QUICK)
    assert (result.ok, result.requests, len(server.requests), result.cache) == (40, 80, 80, {"X-Cache": 1})
    assert (result.wire.protocol, result.wire.connections_opened) == ("HTTP/2", 1)
    last = server.requests[-1].headers
    assert (last[":authority"], last["cookie"]) == (f"shop.localhost:{server.port}", "id=1")
    assert result_of(trusted, with_load=False).cache == {"X-Cache": "hit"}


@pytest.mark.parametrize("secure", [False, True])
def test_a_server_that_will_not_speak_it_is_an_error(serve, tmp_path, secure):
    server = serve(tls=server_context(tmp_path) if secure else None)
    with pytest.raises(UsageError, match="does not speak HTTP/2"):
        result_of(profile({"base_url": server.url, "http2": True, "insecure": True}), **QUICK)
    assert not [request for request in server.requests if request.method == "GET"]


def test_a_missing_extra_names_its_install_command(monkeypatch):
    for name in [name for name in sys.modules if ".engine.http2" in name]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "hpack", None)
    with pytest.raises(MissingPrerequisite, match=r"pip install '.*\[http2\]'"):
        result_of(profile({"base_url": "http://127.0.0.1:9", "http2": True}))


def test_the_servers_stream_limit_opens_more_connections_and_holds_nothing_back(h2):
    h2.most_streams, h2.routes["/slow"] = 5, replying(after_s=0.3)
    result = run(h2, "slow")
    assert (result.verdict, result.ok) == ("pass", 40)
    assert result.wire.connections_opened >= 6


def test_each_oddity_and_fault_has_its_own_outcome(h2):
    async def odd(connection, stream):
        connection.send_headers(stream, [(":status", "103")])
        connection.send_headers(stream, [(":status", "200"), ("x-cache", "miss")])
        connection.send_headers(stream, [("x-cache", "hit")], end_stream=True)

    async def reset(connection, stream):
        connection.reset_stream(stream, ErrorCodes.INTERNAL_ERROR)

    async def refused(connection, stream):
        connection.reset_stream(stream, ErrorCodes.REFUSED_STREAM)

    h2.routes |= {"/odd": odd, "/reset": reset, "/refused": refused, "/truncated": replying(content_length="99")}
    h2.routes["/timeout"] = lambda *_: asyncio.sleep(9)
    result = run(h2, "odd", "reset", "refused", "truncated", "timeout", duration=0.5, timeout=0.5)
    assert {name: each.errors for name, each in result.per_class.items()} == {
        name: {} if name == "odd" else {name: 10} for name in result.per_class
    }
    assert result.cache == {"X-Cache": 0}
    assert [request.path for request in h2.requests].count("/reset") == 10


def test_a_write_goes_again_only_if_the_server_says_it_did_nothing(h2):
    turns = count()

    async def sometimes(connection, stream):
        if next(turns) % 5 == 4:
            connection.reset_stream(stream, ErrorCodes.REFUSED_STREAM)
        else:
            await fine(connection, stream)

    h2.routes["/pay"] = sometimes
    result = run(h2, "pay", method="POST")
    assert (result.ok, len(h2.requests)) == (40, 40 + result.resent)
    assert result.resent >= 9


def test_a_large_upload_keeps_to_flow_control(h2):
    body, headers = {"text": "x" * 200_000}, {"X-Large": "y" * 30_000}
    done = load(h2.url, http2=True, json=body, headers=headers, rate=20, duration=0.5, allow_hosts=["127.0.0.1"])
    assert done.statuses == {"200": 10}
    assert all(json.loads(each.body) == body and len(each.headers["x-large"]) == 30_000 for each in h2.requests)


def test_a_connection_that_has_gone_silent_is_given_up(h2):
    h2.routes["/lost"] = lambda *call: (
        asyncio.sleep(9) if h2.connections <= 2 else fine(*call)
    )  # the first only connects
    result = run(h2, "lost", rate=20, duration=1, timeout=0.12)
    assert result.errors["timeout"] <= 4
    assert result.ok >= 16


def test_a_check_reads_a_padded_body_and_a_header(h2):
    h2.routes["/it"] = replying(body=b'{"id": 7}', x_kind="order")
    checks = {"right": [{"json": "id", "equals": 7}, {"header": "X-Kind"}], "wrong": {"json": "id", "equals": 8}}
    classes = [{"name": name, "path": "/it", "json": {"tag": "{tag}"}, "check": each} for name, each in checks.items()]
    result = result_of(profile({"base_url": h2.url, "http2": True}, classes=classes), **QUICK)
    assert (result.per_class["right"].ok, result.errors) == (20, {"check:json id": 20})
    assert len({bytes(request.body) for request in h2.requests}) == 40
