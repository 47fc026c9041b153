import json
import signal
import stat
import subprocess
import time
from collections import Counter
from fnmatch import fnmatchcase
from urllib.parse import parse_qsl

import pytest

from tests.support.profiles import CLI, outside_pytest, profile, result_of, save
from tests.support.server import answer

AUTHED = {"name": "api", "kind": "authed", "path": "/me"}
LOGIN = {"name": "login", "kind": "login"}


class Provider:
    """Signs in anyone whose password is pw-right."""

    def __init__(self, server, life_s=60.0, says_life=False, delay_s=0.0, cookie=None):
        self.forms, self._tokens = [], {}
        self._life_s, self._says_life, self._delay_s, self._cookie = life_s, says_life, delay_s, cookie
        server.routes |= {"/token": self._token, "/me": self._me}

    def _token(self, request):
        form = json.loads(request.body) if request.body.startswith(b"{") else dict(parse_qsl(request.body.decode()))
        self.forms.append(form)
        if form.get("password") != "pw-right" and "refresh_token" not in form:
            return [self._delay_s, answer(401)]
        token = f"tok-{len(self.forms)}-secret"
        self._tokens[token] = time.monotonic() + self._delay_s + self._life_s
        if self._cookie:
            return [answer(302, location="/home", set_cookie=f"{self._cookie}={token}; Path=/")]
        body = {"access_token": token, "refresh_token": f"re-{token}"} | {"expires_in": self._life_s * self._says_life}
        return [self._delay_s, answer(body=json.dumps(body).encode())]

    def _me(self, request):
        token = request.headers.get("authorization", "")[7:] or request.headers.get("cookie", "").partition("=")[2]
        return [answer(200 if self._tokens.get(token, 0) > time.monotonic() else 401)]


@pytest.fixture
def run(server, tmp_path, monkeypatch):
    def signed_in(classes, accounts="ada,pw-right\nbob,pw-right\n", auth=None, **options):
        (tmp_path / "users.csv").write_text(accounts)
        monkeypatch.setenv("CROWDSIM_AUTH_USERS", str(tmp_path / "users.csv"))
        data = profile(server.url, classes=classes, auth={"token_url": "/token"} | (auth or {}))
        return result_of(data, **({"rate": 100, "duration": 0.5} | options))

    return signed_in


def test_a_rejected_token_is_renewed_once_however_many_requests_met_it(server, run, out):
    provider = Provider(server, life_s=0.5, delay_s=0.05)
    result = run([AUTHED], rate=300, duration=1.5)
    assert (result.verdict, result.failed) == ("pass", 0)
    assert 6 <= len(provider.forms) <= 8
    assert result.requests == len(server.requests) - 2  # the first two sign-ins come before the run
    assert "Only 2 accounts" in " ".join(result.caveats)
    assert not any(b"secret" in path.read_bytes() or b"pw-right" in path.read_bytes() for path in out.rglob("*.*"))


def test_a_token_that_gives_its_life_is_refreshed_before_that_ends(server, run):
    provider = Provider(server, life_s=0.8, says_life=True)
    result = run([AUTHED], auth={"client_id": "shop", "scope": "read"}, duration=1.5)
    assert result.requests - result.arrivals == len(provider.forms) - 2  # so no request was sent twice
    assert provider.forms[0] == {
        "grant_type": "password",
        "client_id": "shop",
        "username": "ada",
        "password": "pw-right",
        "scope": "read",
    }
    assert {form["grant_type"] for form in provider.forms[2:]} == {"refresh_token"}


def test_a_token_that_never_works_does_not_cause_a_storm_of_sign_ins(server, run):
    provider = Provider(server, life_s=-1)
    assert run([AUTHED], duration=1.5, abort_delay=9).failure_mode.cause == "401"
    assert len(provider.forms) <= 8


@pytest.mark.parametrize("workers", [1, 4])
def test_a_wrong_password_is_tried_only_once(server, run, workers):
    provider = Provider(server, delay_s=0.1)
    result = run(
        [LOGIN], "bob,pw-wrong\n" + "".join(f"user{n},pw-right\n" for n in range(7)), workers=workers, abort_delay=9
    )
    assert Counter(form["username"] for form in provider.forms)["bob"] == 1
    assert (result.failed, result.arrivals) == (1, 50)


def test_when_nobody_can_sign_in_no_load_is_sent(server, run):
    Provider(server)
    result = run([AUTHED], "ada,pw-wrong\n")
    assert (result.verdict, [each.path for each in server.requests]) == ("fail", ["/token"])
    assert "HTTP 401" in result.reason


def test_a_login_without_a_token_fails_under_its_own_name(server, run):
    server.routes["/token"] = [answer(body=b"{}", set_cookie="sessionid=1")]
    result = run([LOGIN], abort_delay=9)
    assert (result.verdict, result.errors["no_token"], len(server.requests)) == ("fail", 2, 2)


@pytest.mark.parametrize(("name", "auth"), [("sessionid", {}), ("k", {"cookie": "k"})])
def test_a_session_may_live_in_a_cookie(server, run, name, auth):
    Provider(server, cookie=name)
    result = run([AUTHED, LOGIN], auth=auth | {"body": "json"})
    assert (result.verdict, result.statuses) == ("pass", {"200": 25, "302": 25})


def test_each_login_can_be_signed_out_at_another_origin(server, serve, run):
    elsewhere = serve()
    Provider(elsewhere)
    auth = {"token_url": f"{elsewhere.url}/token", "logout": True, "logout_url": f"{elsewhere.url}/out"}
    result = run([LOGIN], auth=auth)
    assert (result.verdict, result.fan_out, server.requests) == ("pass", 2, [])
    assert len({each.headers["authorization"] for each in elsewhere.requests if each.path == "/out"}) == 50


def test_the_token_host_is_gated_even_for_a_command(server, run, tmp_path):
    assert run([LOGIN], auth={"token_url": "http://id.example.test/token"}).verdict == "gate"
    data = profile({"command": "never {port}"}, classes=[LOGIN], auth={"token_url": server.url}, safety=None)
    assert (result_of(data).verdict, server.connections) == ("gate", 0)


@pytest.mark.parametrize(
    ("status", "verdict", "warnings"),
    [(401, "pass", 0), (403, "pass", 0), (302, "pass", 1), (200, "fail", 0), (404, "fail", 0)],
)
def test_the_probe_asks_without_the_token(server, status, verdict, warnings):
    server.routes["/me"] = [answer(status, location="/")]
    result = result_of(profile(server.url, classes=[AUTHED], auth={"token": "fixed"}), with_load=False)
    assert (result.verdict, len(result.warnings)) == (verdict, warnings)
    assert [each.headers.get("authorization") for each in server.requests] == [None]


def test_a_fixed_token_needs_no_accounts(server):
    result_of(profile(server.url, classes=[AUTHED], auth={"token": "fixed"}), rate=5, duration=0.2)
    assert [each.headers["authorization"] for each in server.requests] == ["Bearer fixed"]


def test_every_signup_is_listed_even_after_ctrl_c(server, tmp_path, out):
    signup = {"url": "/join/{tag}", "email_pattern": "t+{tag}@example.test", "body": {"user": {"email": "{email}"}}}
    path = save(tmp_path, profile(server.url, classes=[{"name": "join", "kind": "signup", "signup": signup}]))
    command = [*CLI, "load", path, "--rate", "100", "--duration", "30", "--workers", "2"]
    with subprocess.Popen(command, env=outside_pytest(), stdout=subprocess.PIPE, text=True) as child:
        server.wait_for(30)
        child.send_signal(signal.SIGINT)
        assert "it is private" in child.communicate(timeout=20)[0]
    (manifest,) = out.glob("*/signups.json")
    listed, sent = (
        json.loads(manifest.read_text()),
        [json.loads(each.body)["user"]["email"] for each in server.requests],
    )
    assert len(set(sent)) == len(sent)
    assert set(sent) <= set(listed["accounts"])
    assert all(fnmatchcase(email, listed["globs"][0]) for email in sent)
    assert stat.S_IMODE(manifest.stat().st_mode) == 0o600


def test_a_cookie_that_comes_with_a_refusal_proves_nothing(server, run):
    server.routes["/token"] = [answer(body=b"Wrong password", set_cookie="PHPSESSID=1")]
    server.routes["/me"] = [answer(302, location="/users/sign_in")]
    result = run([AUTHED | {"weight": 9}, LOGIN], abort_delay=9)
    assert (result.verdict, result.ok) == ("fail", 0)
    assert sum(each.path == "/token" for each in server.requests) == 2


def test_arrivals_that_waited_for_a_token_are_not_sent_in_a_burst(server, run):
    Provider(server, life_s=0.4, delay_s=0.8)
    result = run([AUTHED], "ada,pw-right\n", duration=1.5)
    times = [each.at for each in server.requests]
    assert max(sum(at <= other < at + 0.1 for other in times) for at in times) < 30
    assert (result.verdict, "waiting for a sign-in" in result.reason) == ("discard", True)


def test_a_slow_renewal_is_not_the_targets_latency(server, run):
    Provider(server, life_s=2, says_life=True, delay_s=0.4)
    assert run([AUTHED], "ada,pw-right\n", rate=5, duration=2, slo={"max_p95_ms": 200}).verdict == "pass"


def test_a_write_that_is_redirected_away_is_not_sent_again(server, run):
    Provider(server)
    server.routes["/me"] = [answer(303, location="http://pay.example.test/")]
    run([AUTHED | {"json": "{tag}"}], abort_delay=9)
    assert set(Counter(each.body for each in server.requests if each.path == "/me").values()) == {1}
