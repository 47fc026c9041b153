"""Requests with bodies, placeholders and checks, over real sockets."""

import gzip
import json
from email import message_from_bytes
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from pytest_crowdsim.model.errors import UsageError
from tests.support.profiles import plan_of, profile, result_of
from tests.support.server import answer

AWKWARD = 'a/b?c=d&e "f"\r\nX-Evil: 1; é\\'


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sending(server, request, data=None, **options):
    keys = profile(server.url, classes=[{"name": "it", "path": "/", **request}], data=data)
    return result_of(keys, **({"rate": 50, "duration": 0.2} | options))


def test_a_value_is_escaped_for_where_it_lands(server, tmp_path, out):
    (tmp_path / "rows.jsonl").write_text(json.dumps({"v": AWKWARD, "n": 7, "code": "12"}))
    request = {
        "path": "/items/{v}?a={v}",
        "query": {"b": ["x {v}", 2]},
        "headers": {"X-Value": "{v}"},
        "cookies": {"c": "{v}"},
        "json": {"whole": "{v}", "part": "<{v}>", "n": "{n}", "code": "{code:number}", "kept": "{{v}}", "_id": None},
    }
    assert sending(server, request, {"rows": "rows.jsonl"}).verdict == "pass"
    seen = server.requests[0]
    url = urlsplit(seen.path)
    assert (seen.method, [unquote(each) for each in url.path.split("/")]) == ("POST", ["", "items", AWKWARD])
    assert parse_qs(url.query) == {"a": [AWKWARD], "b": [f"x {AWKWARD}", "2"]}
    assert ("x-evil" in seen.headers, unquote(seen.headers["x-value"])) == (False, AWKWARD)
    assert (";" in seen.headers["cookie"], unquote(seen.headers["cookie"])) == (False, f"c={AWKWARD}")
    body = {"whole": AWKWARD, "part": f"<{AWKWARD}>", "n": 7, "code": 12, "kept": "{v}", "_id": None}
    assert json.loads(seen.body) == body
    assert not any(b"Evil" in path.read_bytes() for path in out.rglob("*.*"))


def test_forms_uploads_and_files_arrive_whole(server, tmp_path):
    (tmp_path / "logo.png").write_bytes(picture := bytes(range(256)) * 300)
    (tmp_path / "order.json").write_text('{"query": "{ user {id} }", "tag": "{tag}"}', "utf-8-sig")
    classes = [
        {"name": "form", "path": "/form", "form": {"a b": "1&2", "on": True}},
        {"name": "upload", "path": "/upload", "form": {"title": "{tag}"}, "files": {"logo": "@logo.png"}},
        {"name": "file", "path": "/file", "method": "put", "body": "@order.json"},
    ]
    assert result_of(profile(server.url, classes=classes), rate=15, duration=0.2).verdict == "pass"
    seen = {each.path: each for each in server.requests}
    assert parse_qs(seen["/form"].body.decode()) == {"a b": ["1&2"], "on": ["true"]}
    upload = seen["/upload"]
    _, logo = message_from_bytes(
        f"Content-Type: {upload.headers['content-type']}\r\n\r\n".encode() + upload.body
    ).get_payload()
    assert (logo.get_filename(), logo.get_content_type(), logo.get_payload(decode=True)) == (
        "logo.png",
        "image/png",
        picture,
    )
    assert (seen["/file"].method, json.loads(seen["/file"].body)["query"]) == ("PUT", "{ user {id} }")


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("arrivals", ["even", "poisson"])
def test_rows_are_used_once_and_in_order_across_classes_steps_and_workers(server, tmp_path, workers, arrivals):
    (tmp_path / "rows.csv").write_text("id\n" + "".join(f"{number}\n" for number in range(300)))
    classes = [{"name": "a", "path": "/{id}", "weight": 2}, {"name": "b", "path": "/{id}"}, {"name": "c", "path": "/"}]
    data = profile(server.url, classes=classes, data={"rows": {"file": "rows.csv", "order": "once"}})
    result = result_of(
        data, start=100, peak=200, steps=2, step_dur=0.4, hold=0, warmup=0.2, workers=workers, arrivals=arrivals
    )
    used = sorted(int(each.path[1:]) for each in server.requests if each.path != "/")
    assert len(used) == len(set(used)) > 60
    assert used[-1] - len(used) < 1 + result.dropped + 20 * (result.verdict != "pass")


def test_a_feeder_that_is_too_short_is_an_error_before_any_load(tmp_path):
    (tmp_path / "rows.csv").write_text("id\n1\n2\n")
    data = profile(path="/{id}", data={"rows": {"file": "rows.csv", "order": "once"}})
    assert plan_of(data, rate=2, duration=1).feeders
    with pytest.raises(UsageError, match="has 2 rows to use once, and this run needs 3"):
        plan_of(data, rate=3, duration=1)
    with pytest.raises(UsageError, match="cannot say how many"):
        plan_of(data, kind="knee")


def test_built_in_values_are_new_each_time(server):
    sending(server, {"json": ["{tag}", "{uuid}", "{serial}"]}, workers=2)
    assert [len({*values}) for values in zip(*(json.loads(each.body) for each in server.requests), strict=True)] == [
        10
    ] * 3


BODY = json.dumps({"ok": True, "items": [{"id": 1, "tags": ["new"]}], "note": "thank you", "none": None}).encode()
PACKED = gzip.compress(BODY)
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Encoding: gzip\r\nX-Kind: json\r\n\r\n"
FRAMINGS = {
    "whole": [answer(body=BODY, x_kind="json")],
    "split": [answer(body=BODY, x_kind="json")[:-9], 0.005, BODY[-9:]],
    "chunked gzip": [
        CHUNKED + b"5\r\n" + PACKED[:5],
        0.005,
        b"\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(PACKED) - 5, PACKED[5:]),
    ],
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_a_check_reads_the_decompressed_body_and_names_its_failures(server, framing):
    server.routes["/"] = FRAMINGS[framing]
    holding = [
        {"status": [200, 201]},
        {"json": "ok", "equals": True},
        {"json": "$.items[0].tags", "contains": "new"},
        {"json": "error", "absent": True},
        {"text": "thank you"},
        {"header": "X-Kind", "matches": "^js"},
    ]
    breaking = {
        "status": {"status": 201},
        "json ok": {"json": "ok", "equals": 1},
        "json none": {"json": "none"},
        "polite": {"name": "polite", "text": "please"},
        "header X-Other": {"header": "X-Other"},
    }
    classes = [{"name": name, "path": "/", "check": check} for name, check in {"good": holding, **breaking}.items()]
    result = result_of(profile(server.url, classes=classes), rate=60, duration=0.2, abort_delay=9)
    assert (result.verdict, result.statuses, result.per_class["good"].ok) == ("fail", {"200": 12}, 2)
    assert result.errors == {f"check:{name}": 2 for name in breaking}


def test_an_expected_error_status_is_no_failure(server):
    assert sending(server, {"path": "/missing", "check": {"status": 404}}).verdict == "pass"
    assert sending(server, {"path": "/broken", "check": {"status": 404}}).failure_mode.cause == "500"


def test_a_body_that_explodes_fails_its_check_and_not_the_generator(server):
    server.routes["/"] = [answer(body=gzip.compress(bytes(20 * 2**20)), content_encoding="gzip")]
    assert sending(server, {"check": {"text": "x"}}, rate=5).errors == {"unreadable": 1}


@pytest.mark.parametrize(
    ("request_keys", "said"),
    [
        ({"json": {"a": "{tga}"}}, r"json.a: nothing fills \{tga\}; did you mean tag"),
        ({"json": {"a": {"tag": None}}}, "with quotes"),
        ({"json": {"a": "{serial:int}"}}, "no such form"),
        ({"json": {}, "form": {"a": 1}}, "form: cannot stand beside json"),
        ({"body": "@gone.json"}, "gone.json: there is no such file"),
        ({"check": {"jsno": "a"}}, "did you mean json"),
        ({"check": {"name": "empty"}}, "needs a status"),
        ({"check": {"json": "items[*].id"}}, "not a JSON path"),
        ({"kind": "authed"}, "needs credentials"),
        ({"kind": "login"}, "needs auth.token_url"),
        ({"kind": "signup", "signup": {"url": "/join", "email_pattern": "me@example.test"}}, "would repeat"),
    ],
)
def test_a_request_that_cannot_be_made_is_an_error_with_its_place(request_keys, said):
    with pytest.raises(UsageError, match=said):
        plan_of(profile(classes=[{"name": "it", "path": "/", **request_keys}]))


def test_braces_in_a_path_are_text_where_nothing_could_fill_them():
    assert plan_of(profile(path="/graph?q={user}")).classes[0].paths == ("/graph?q=%7Buser%7D",)
